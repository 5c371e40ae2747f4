/* The coordinator of the transactional ids that hash to one partition of __transaction_state, as a
 * pure state machine for one thread at a time. coord/shard.h has the rules for its shell.
 *
 * A transaction ends in three steps: the decision is committed to the log, the shell writes a
 * marker to each partition, and the id is free again. Until then, calls get
 * CONCURRENT_TRANSACTIONS; txn_wait spares the client that answer.
 *
 * A serial is an offset in the coordinator's log. It orders a producer's transactions even where
 * they share an epoch, so that a partition can tell a late write or marker from a present one.
 *
 * Errors are those of the newest version of each request. */
#pragma once

#include "base/error.h"
#include "config/transactions.h"
#include "coord/shard.h"
#include "txn/limits.h"
#include "wire/errors.h"
#include "wire/gen/transactions.h"

#define TXN_STATE_TOPIC "__transaction_state"

enum {
    TXN_NO_PRODUCER = -1,
    TXN_EPOCH_LAST = INT16_MAX - 1, /* That a producer gets: the one above it is for fencing it. */
    TXN_WAIT_MS = 1000,
};

typedef struct txn_shard txn_shard;

txn_shard *txn_shard_new(const config_transactions *options);
void txn_shard_free(txn_shard *shard);
/* Gives the shard the log's next record, until it starts. Unknown kinds of record are skipped. An
 * error means that this one is damaged or too new. */
TM_MUST_USE tm_rc txn_shard_replay(txn_shard *shard, tm_bytes key, tm_bytes value, tm_error *err);
void txn_shard_start(txn_shard *shard, coord_time time, int64_t log_end);

/* One record for each id that has changed. The first will have the offset `log_end`. */
coord_output txn_shard_take_output(txn_shard *shard, int64_t log_end);
int64_t txn_shard_next_due_ms(const txn_shard *shard);
void txn_shard_tick(txn_shard *shard, coord_time time);

/* ---- A producer's calls ---- */

typedef struct {
    tm_str id;
    coord_producer producer; /* As it knows itself; TXN_NO_PRODUCER at its first call. */
    coord_time time;
    /* An unused producer id. Needed by txn_init, and by txn_end at TXN_EPOCH_LAST. */
    int64_t spare_producer_id;
} txn_call;

/* Aborts what an earlier producer with this id has left open, and fences it. */
wire_error txn_init(txn_shard *shard, const txn_call *call, int32_t timeout_ms,
                    coord_producer *out);
/* All or none. The caller has checked that they exist. */
wire_error txn_add(txn_shard *shard, const txn_call *call, const wire_txn_topic *topics,
                   int32_t topic_count);
/* TRANSACTION_ABORTABLE if the partition has not been added. */
wire_error txn_verify(const txn_shard *shard, const txn_call *call, tm_str topic,
                      int32_t partition);
/* With `bumps_epoch`, which is transaction.version 2, the producer goes on as `out`. */
wire_error txn_end(txn_shard *shard, const txn_call *call, bool commit, bool bumps_epoch,
                   coord_producer *out);

/* After CONCURRENT_TRANSACTIONS. True if the output will ask for the call to be made again: when
 * the id is free, or TXN_WAIT_MS after the call arrived. */
TM_MUST_USE bool txn_wait(txn_shard *shard, const coord_caller *caller, tm_str id);

/* Markers given out so far have at most this serial; those of open transactions will have more. */
int64_t txn_shard_serial(const txn_shard *shard);

/* ---- Markers ---- */

/* Borrowed until the shard next changes. */
typedef struct {
    tm_str id;
    coord_producer producer;
    bool commit, timed_out;
    int64_t serial;
    const wire_txn_topic *topics;
    int32_t topic_count;
} txn_decision;

/* Gives each decision once, when its record is below the high watermark. */
TM_MUST_USE bool txn_shard_next_decision(txn_shard *shard, int64_t high_watermark,
                                         txn_decision *out);
/* Once for each of a decision's partitions, when its marker is committed or it is gone. */
void txn_shard_marked(txn_shard *shard, coord_time time, tm_str id, tm_str topic,
                      int32_t partition);

/* ---- Reading. A result is made of `arena` and the shard's own memory. ---- */

wire_described_transaction txn_describe(const txn_shard *shard, tm_str id, tm_arena *arena);
bool txn_is_state_name(tm_str name);
/* Applies every filter but the pattern. */
wire_list_transactions_response txn_list(const txn_shard *shard, coord_time time,
                                         const wire_list_transactions_request *request,
                                         tm_arena *arena);
