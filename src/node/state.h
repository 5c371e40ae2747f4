/* What the files of this module share about the node.
 *
 * Locks are taken in this order: a partition's, then the node's, then a watcher's or a loop's. */
#pragma once

#include "log/dir.h"
#include "node/lane.h"
#include "node/throttle.h"
#include "replica/leader.h"

typedef struct {
    tm_uuid topic;
    int32_t index;
} partition_key;
_Static_assert(sizeof(partition_key) == 20, "a key is hashed as bytes, so it has no padding");

/* From the control loop to the keeper and the lanes. */
typedef struct {
    const meta_image *image;
    int64_t broker_epoch;
    int32_t controller_id;
    int64_t current_ms; /* The image holds all that was committed before then. */
    bool new_session, stop, fenced_for_stop;
    TM_VEC(membership_hand_over) hand_overs;
} node_news;

/* From any loop to the control loop. */
typedef struct {
    int64_t broker_epoch; /* Of the proposals and answers. */
    TM_VEC(membership_proposal) proposals;
    TM_VEC(membership_answer) answers;
    bool recovered;
    int64_t clean_epoch;
    bool register_unclean, confirm; /* Asked once; the rest are states. */
    bool storage_full, ready, stopping, sealed, stopped;
} node_outbox;

/* Whether a broker fetches from this node. */
typedef struct {
    int32_t broker;
    int32_t feeds;
    int64_t lost_ms;
} node_follower_link;

struct node {
    const config_server *config; /* As it started. The keeper and the lanes see later changes. */
    const node_handler *handler;
    void *context;
    tm_fs *fs;
    tm_loop *control_loop, *keeper_loop;
    membership *membership;
    struct node_control *control;
    struct node_keeper *keeper;
    struct node_store *store;
    struct node_shutdown *shutdown;
    node_lane *lanes;
    size_t lane_count;
    node_throttle leader_throttle, follower_throttle;

    /* Read on the hot path, and seldom written. */
    _Atomic int64_t applied_index;     /* Of the image that the partitions reflect. */
    _Atomic int64_t partitions_closed; /* Tells the lanes when to let go of some. */
    _Atomic int64_t alive_ms, awake_since_ms, paused_until_ms, current_ms;
    atomic_bool sealed; /* It is stopping, and appends no more. */
    atomic_bool failed;
    _Atomic int64_t records_given_up;
    /* They spare an idle node its tours of the partitions. Whoever starts a tour lowers its flag.
     */
    atomic_bool checkpoint_wanted; /* Something that a checkpoint records may have changed. */
    atomic_bool deletion_wanted;   /* Some log may have segments below its start. */
    atomic_bool appended;          /* Some log has grown. */

    pthread_mutex_t mutex; /* Guards what follows. */
    node_news news;
    node_outbox outbox;
    TM_VEC(node_follower_link) follower_links;
    bool follower_links_changed;
    node_partition *partitions; /* Only the keeper changes it, so it reads without the lock. */
};

/* Reads first, so that busy loops do not fight over the flag's cache line. */
static inline void node_raise_flag(atomic_bool *flag) {
    if (!*flag) *flag = true;
}

node_partition *node_find_partition(const node *n, partition_key key);
void node_fail(node *n, const tm_error *err);

/* The time, noticing on the way whether the whole process has just been paused (R14, R37). */
replica_time node_time(node *n, tm_loop *loop);
/* After a pause this node may have been deposed without knowing it. */
bool node_doubts_metadata(const node *n, int64_t now_ms);
static inline int64_t node_silence_ms_max(const node *n) {
    return 2 * (int64_t)n->config->broker_session_timeout_ms;
}
/* How often an idle stream between follower and leader shows that it is alive. */
static inline int64_t node_keepalive_ms(const node *n) {
    return tm_max(1, tm_min(n->config->broker_session_timeout_ms / 2, 1000));
}

void lane_init(node_lane *lane, node *n, tm_loop *loop);
void lane_destroy(node_lane *lane);
void node_wake_lanes(node *n);
