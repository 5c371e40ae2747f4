/* What the files of this module share about a partition: a log, the role that the metadata gives
 * it, and those who wait on it. Unless a function says otherwise, its caller holds the lock, and
 * `loop` is the loop that it runs on. */
#pragma once

#include <uthash.h>

#include "base/logger.h"
#include "node/partition.h"
#include "node/state.h"
#include "node/usage.h"

typedef enum {
    PARTITION_IDLE,   /* The broker is not registered, or could not take up its role. */
    PARTITION_POLLED, /* An election is open (R23). */
    PARTITION_FOLLOWER,
    PARTITION_LEADER,
} partition_role;

struct node_partition {
    /* Fixed. */
    node *node;
    partition_key key;
    char *topic;
    log_dir *dir;

    /* The keeper frees a closed partition once nothing refers to it. */
    atomic_int references;
    atomic_bool closed;

    pthread_mutex_t mutex;
    log_partition *log; /* NULL once closed. */
    config_topic config;
    partition_role role;
    int32_t leader_epoch;
    int64_t broker_epoch; /* Under which it took the role. */
    int64_t high_watermark;
    replica_leader *leader; /* Only in that role. */
    node_watch *watches;
    node_traffic traffic;

    node_watch fetch;      /* Only as a follower: fires to tell the leader our log end. */
    bool report_due;       /* The leader or the controller waits for our log end. */
    bool received_corrupt; /* The leader's last reply failed its checks. */
    int64_t retry_ms;      /* After a disk error, nothing is tried again before then. */

    int64_t feeds_due_ms;         /* As a leader: when a throttled follower's turn comes. */
    bool fetch_throttled;         /* As a follower. */
    int64_t fetch_bytes_max;      /* The most that one turn books. */
    throttle_ticket fetch_ticket; /* Its credit is what the next fetch asks for, */
    bool fetch_is_near;           /* unless it had reached the HW, and so waits for no turn. */

    log_flush *flush; /* The one that is running for the sake of reports and acknowledgements. */
    tm_job flush_job;
    tm_loop *flush_loop;
    int64_t flush_due_ms;
    tm_loop *round_loop; /* Set while the timer runs. */
    tm_timer round_timer;
    int64_t bytes_written_behind; /* Of those that the log has appended. */

    int64_t corrupt_offset; /* Of a bad batch found while running, or -1. */
    int64_t corrupt_epoch;  /* The broker epoch that must end before the log may be cut there. */

    int64_t compaction_retry_ms; /* After one has failed. */

    int64_t due_ms; /* When the keeper looks at it next. */
    tm_task rearm;
    tm_timer timer;
    UT_hash_handle hh;
};

#define PARTITION_FIELDS(p) TM_STR("topic", (p)->topic), TM_I64("partition", (p)->key.index)

static inline void partition_lock(node_partition *p) {
    pthread_mutex_lock(&p->mutex);
}
static inline void partition_unlock(node_partition *p) {
    pthread_mutex_unlock(&p->mutex);
}
static inline log_name partition_name(const node_partition *p) {
    return (log_name){p->topic, p->key.topic, p->key.index};
}

/* Visits each of the node's partitions, on the keeper. The one at hand may be closed meanwhile. */
#define NODE_EACH_PARTITION(p, n)                                                                  \
    for (node_partition * (p) = (n)->partitions, *next_partition = NULL;                           \
         (p) != NULL && (next_partition = (p)->hh.next, true); (p) = next_partition)

/* partition.c. The first two are called on the keeper, without the lock. */
node_partition *partition_new(node *n, log_dir *dir, log_name name, log_partition *log,
                              int64_t high_watermark);
void partition_free(node_partition *p);
/* Does whatever the last event has made possible or due. Every event ends with it. */
void partition_settle(node_partition *p, tm_loop *loop);
void partition_wake_at(node_partition *p, int64_t due_ms);
void partition_send_proposal(node_partition *p);
/* Logs a failed disk operation, and ends the node if it was a sync. */
void partition_disk_failed(node_partition *p, tm_loop *loop, const tm_error *err);

/* watch.c */
void partition_announce(node_partition *p, unsigned event);

/* partition_write.c */
wire_error partition_await_write(node_partition *p, node_write *write); /* Its error for now. */
void partition_answer_writes(replica_waiter *answered);

/* partition_flush.c. Starts a flush if one is due. True if the whole log may be reported (R21). */
bool partition_flush_if_due(node_partition *p, tm_loop *loop);
void partition_time_round(node_partition *p, tm_loop *loop); /* Bounds a leader's wait for one. */
bool partition_syncs_each_write(const node_partition *p);

/* partition_start.c. For a leader, and an offset up to its HW. */
void partition_raise_start(node_partition *p, int64_t offset);

/* partition_damage.c */
void partition_check_batch(node_partition *p, tm_loop *loop, int64_t offset);
/* Cuts the log at a bad batch, once the broker is known to be suspect. False if that failed. */
bool partition_cut_damage(node_partition *p, tm_loop *loop, int64_t broker_epoch);
