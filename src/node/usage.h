/* What a node holds and has moved, for those who watch it. Safe on any thread. */
#pragma once

#include "base/arena.h"
#include "node/node.h"

/* Since the process started, or the partition was created. */
typedef struct {
    int64_t bytes_in, records_in;   /* From producers. */
    int64_t bytes_out, records_out; /* To consumers. */
    int64_t replication_bytes_in, replication_bytes_out;
} node_traffic;

typedef struct {
    int32_t broker;
    int64_t records;
} node_follower_lag;

/* The node's replicas of one topic, added up. */
typedef struct {
    tm_str name;
    node_traffic traffic;
    int64_t size_bytes;
    int32_t replicas, leaders;
    int32_t under_replicated, under_min_isr; /* Of those that it leads, as are the lags. */
    node_follower_lag *lags;                 /* By follower. */
    size_t lag_count;
    int64_t stable_lag; /* Offsets from the last stable one up to the HW. */
} node_topic_usage;

typedef struct {
    const char *path;
    tm_fs_space space; /* Both are -1 if they cannot be read. */
} node_disk_usage;

typedef struct {
    node_topic_usage *topics; /* In order of name. */
    size_t topic_count;
    node_disk_usage *disks;
    size_t disk_count;
    int64_t records_given_up; /* Committed ones, cut because a new leader lacked them. */
} node_usage;

node_usage node_measure_usage(node *n, tm_arena *arena);
node_disk_usage *node_measure_disks(node *n, tm_arena *arena); /* One for each of log.dirs. */

typedef struct {
    tm_str topic;
    int32_t partition;
    const char *directory; /* As log.dirs has it. */
    int64_t bytes;
} node_replica_size;

typedef struct {
    node_replica_size *items; /* In the order of node_compare_replicas. */
    size_t count;
} node_replica_sizes;

node_replica_sizes node_measure_replicas(node *n, tm_arena *arena);
int node_compare_replicas(const void *left, const void *right); /* By topic, then partition. */

/* The newest image, as a new reference. */
const meta_image *node_current_image(node *n, int32_t *controller_id);
