/* This node's replica of one partition, as requests use it. Each call takes the partition's lock,
 * and gives Kafka's error for a replica that does not lead. */
#pragma once

#include "log/log.h"
#include "node/lane.h"
#include "replica/leader.h"

enum { NODE_ANY_EPOCH = -1 };

/* A reference keeps the object, not the replica: after deletion every call fails. */
node_partition *node_partition_ref(node_partition *p);
void node_partition_unref(node_partition *p);

/* ---- Writing ---- */

/* The writes of one request. `task` is posted when `unanswered` falls to zero. */
typedef struct {
    tm_loop *loop;
    tm_task task;
    atomic_int unanswered;
} node_write_group;

/* The coordinator's leave for a producer to begin a transaction here. Zeroed is "not asked". */
typedef struct {
    bool is_set;
    int32_t leader_epoch;
    int64_t serial; /* From the coordinator: markers of earlier transactions have at most this. */
} node_txn_guard;

#define NODE_UNVERIFIED WIRE_OPERATION_NOT_ATTEMPTED /* Never sent to a client. */

typedef struct {
    node_write_group *group;
    int32_t acks;
    int32_t leader_epoch; /* The only epoch to write in, or NODE_ANY_EPOCH. */
    bool known_producer;  /* Refuse a producer with no state here, unless it starts at zero. */
    bool starts_at_zero;  /* The same, but for good: OUT_OF_ORDER_SEQUENCE_NUMBER. */
    bool excuses_gap;     /* Have a batch that skips sequences retried, and set `met_gap`. */
    bool met_gap;
    node_txn_guard guard; /* As for node_partition_check_transaction. */

    /* The outcome; while the write waits, `error` is REQUEST_TIMED_OUT. */
    wire_error error;
    char reason[160]; /* For the client, or empty. */
    int64_t base_offset, timestamp, log_start_offset;

    /* The rest is the partition's. */
    node_partition *partition;
    replica_waiter waiter;
    bool waiting;
} node_write;

/* The topic's settings, if this replica leads. */
TM_MUST_USE bool node_partition_leads(node_partition *p, config_topic *config);
/* Appends a validated batch and starts the wait that its acks ask for. False if nothing was done
 * because writes are held for now: see node_hold. A transactional batch must be a duplicate or pass
 * node_partition_check_transaction. One with no sequence is a coordinator's, and is not checked. */
TM_MUST_USE bool node_partition_write(node_partition *p, node_write *write, uint8_t *bytes,
                                      const wire_batch *batch);
/* Ends the wait, if there was one. Only then may the outcome be read and the write freed. */
void node_write_end(node_write *write);

/* May this producer write transactionally? In this order:
 *   NOT_LEADER_OR_FOLLOWER  this is not the leader, or the guard is from another leader epoch;
 *   INVALID_PRODUCER_EPOCH  its epoch is below the log's, which markers raise too;
 *   NONE                    its transaction is open here, in this very epoch;
 *   NODE_UNVERIFIED         the guard is not set. It gets the leader epoch: ask the coordinator;
 *   INVALID_TXN_STATE       one is open in an older epoch, or a marker has overtaken the guard;
 *   NONE. */
TM_MUST_USE wire_error node_partition_check_transaction(node_partition *p, int64_t producer_id,
                                                        int16_t producer_epoch,
                                                        node_txn_guard *guard);

typedef struct {
    int64_t producer_id;
    int16_t producer_epoch;
    bool commit;
    int32_t coordinator_epoch;
    int64_t serial; /* Rises with each of the producer's transactions. An operator's is 0. */
} node_marker;

/* Like node_partition_write, but it waits for the HW, or with acks 0 leaves that to the caller:
 * write->waiter.end is the offset. A marker is appended even if no transaction is open, since it
 * fences. One whose serial this coordinator has already passed is a late repeat, and must not end
 * the next transaction: it succeeds with base_offset -1. */
TM_MUST_USE bool node_partition_write_marker(node_partition *p, node_write *write,
                                             const node_marker *marker);

enum { NODE_HIGH_WATERMARK = -1 };

/* Raises the log start to *offset, which NODE_HIGH_WATERMARK is replaced in. Gives the lowest log
 * start of the replicas in sync; repeat it to see that rise. OFFSET_NOT_AVAILABLE is as for reads.
 */
TM_MUST_USE wire_error node_partition_delete_records(node_partition *p, int64_t *offset,
                                                     int64_t *lowest_start);

/* ---- Reading, below the HW ---- */

typedef struct {
    int32_t leader_epoch; /* As the client knows it, or NODE_ANY_EPOCH. */
    int32_t last_epoch;   /* Of the last batch that the client read, or NODE_ANY_EPOCH. */
    int64_t offset;
    size_t bytes_max;
    bool at_least_one;
    bool committed_only;
} node_read_request;

typedef struct {
    tm_region region;
    log_aborted_list aborted; /* With committed_only: those that overlap the region. */
    int64_t next_offset, high_watermark, stable_offset, log_start_offset;
    int64_t readable_end;  /* The stable offset with committed_only, and otherwise the HW. */
    meta_log_end diverged; /* Where the client's log left ours, or epoch -1. */
} node_read;

/* OFFSET_NOT_AVAILABLE means that a new leader will know its HW in a moment. */
TM_MUST_USE wire_error node_partition_read(node_partition *p, tm_loop *loop,
                                           const node_read_request *request, node_read *out);
void node_read_release(node_read *read); /* Lets go of the region and of `aborted`. */
/* A reader found the batch at `offset` damaged. If it is, it is copied again from a follower. */
void node_partition_suspect(node_partition *p, tm_loop *loop, int64_t offset);

void node_partition_count_sent(node_partition *p, size_t bytes, int64_t records);

enum { NODE_LATEST_TIME = -1, NODE_EARLIEST_TIME = -2, NODE_LARGEST_TIME = -3 };

TM_MUST_USE wire_error node_partition_find_offset(node_partition *p, tm_loop *loop,
                                                  int32_t leader_epoch, int64_t timestamp,
                                                  bool committed_only, log_record_time *out);
/* Where the newest epoch up to `epoch` ends, as OffsetForLeaderEpoch tells it. */
TM_MUST_USE wire_error node_partition_find_epoch_end(node_partition *p, int32_t leader_epoch,
                                                     int32_t epoch, meta_log_end *out);

/* Visits the producers, under the lock. */
TM_MUST_USE wire_error node_partition_visit_producers(node_partition *p,
                                                      log_producer_visitor *visit, void *context);

/* ---- Watching it replicate ---- */

typedef struct {
    int32_t leader_epoch;
    int64_t log_start_offset, high_watermark, log_end_offset;
    int64_t stable_offset;
    int32_t open_transactions;
    bool leads;   /* Only then is the rest set. */
    bool settled; /* Its epoch is established, or too few replicas are in sync for that. */
    meta_partition state;
    int64_t positions[META_REPLICAS_MAX]; /* By slot; REPLICA_NO_POSITION if unknown. */
    replica_diagnosis diagnoses[META_REPLICAS_MAX];
    int32_t min_insync, required_acks;
} node_partition_status;

TM_MUST_USE bool node_partition_describe(node_partition *p, node_partition_status *out);
