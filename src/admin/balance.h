/* Plans where replicas should lie, with few moves. It does no I/O, and the same input gives the
 * same plan. Only brokers that are open gain replicas, and a partition's racks never get less even.
 */
#pragma once

#include "base/arena.h"
#include "meta/partition.h"

typedef struct {
    int32_t id;
    const char *rack; /* NULL is a rack of its own. */
    enum {
        ADMIN_BROKER_OPEN,
        ADMIN_BROKER_CLOSED, /* What it has stays, unless a partition needs fewer replicas. */
        ADMIN_BROKER_LEAVING,
    } part;
} admin_balance_broker;

/* Brokers are named by their place in the plan's array. The first is the preferred leader. */
typedef struct {
    int16_t brokers[META_REPLICAS_MAX];
    int32_t count;
} admin_replica_set;

typedef struct {
    int32_t topic; /* From 0. */
    int32_t wanted_count;
    bool is_pinned; /* It counts as load, and does not change. */
    admin_replica_set before, after;
} admin_balance_partition;

typedef struct {
    const admin_balance_broker *brokers;
    int32_t broker_count;
    admin_balance_partition *partitions;
    size_t partition_count;
    int32_t topic_count;
    /* Without it, only partitions that are on a leaving broker or want another count change. */
    bool evens_out;
} admin_balance;

/* Sets each partition's `after`, and returns NULL. Or returns one that has too few open brokers. */
const admin_balance_partition *admin_balance_plan(const admin_balance *problem);

int32_t admin_replica_set_find(const admin_replica_set *set, int32_t broker); /* Or -1. */
