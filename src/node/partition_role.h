/* Gives a partition the role that the metadata says. Called on the keeper, without the lock. */
#pragma once

#include "node/partition_state.h"

typedef struct {
    const meta_partition *state;
    replica_broker brokers[META_REPLICAS_MAX]; /* By slot. */
    config_topic config;
    int64_t lag_ms_max, fetch_bytes_max;
    bool internal;
    bool leader_throttled;          /* Whether that throttle applies to this replica. */
    meta_slots followers_throttled; /* The replicas that the other applies to. */
    int64_t broker_epoch;
    bool must_hand_over;   /* The broker is stopping, or its disk is full. */
    node_watcher *fetcher; /* Of the leader, if that is another broker. */
} partition_assignment;

/* False if the disk kept it from that role: try again later. */
TM_MUST_USE bool partition_assume(node_partition *p, const partition_assignment *assignment);
void partition_make_idle(node_partition *p);
/* Says again what a controller or leader that has lost its connection no longer knows. */
void partition_repeat_to_controller(node_partition *p);
void partition_repeat_to_leader(node_partition *p, const node_watcher *fetcher);
void partition_hand_over(node_partition *p, int32_t leader_epoch, int32_t successor);

log_config partition_log_config(const node *n, const config_topic *config);
