/* What a shard holds, for the files of this folder alone. */
#pragma once

#include <uthash.h>

#include "base/timers.h"
#include "txn/partitions.h"
#include "txn/shard.h"

/* Stored by number. */
typedef enum {
    TXN_EMPTY,
    TXN_ONGOING,
    TXN_PREPARE_COMMIT,
    TXN_PREPARE_ABORT,
    TXN_COMPLETE_COMMIT,
    TXN_COMPLETE_ABORT,
    TXN_STATE_COUNT,
} txn_state;

/* One transactional id. */
typedef struct txn_entry {
    txn_shard *shard;
    tm_str id;
    txn_state state;
    coord_producer producer;
    int16_t last_epoch; /* Whose call raised the epoch, and may come again; or -1. */
    /* When the epochs run out, the id moves to a new producer id. Until then, as in Kafka, the
     * previous one is the present one. */
    int64_t previous_producer_id, next_producer_id;
    bool ended_with_bump, timed_out;
    int32_t timeout_ms;
    int64_t started_wall_ms, updated_wall_ms;
    txn_partitions partitions; /* Once decided, those that lack their marker. */

    size_t bytes;   /* Its share of the shard's. */
    tm_timer timer; /* Aborts an open transaction, or forgets an idle id. */
    struct txn_waiter *waiters;
    int64_t serial;                /* The end of its last record. */
    struct txn_entry *prev, *next; /* Among the changed. */
    struct txn_entry *decided_prev, *decided_next;
    UT_hash_handle hh;
} txn_entry;

struct txn_shard {
    config_transactions options;
    coord_time time; /* Of the call at hand. */
    int64_t log_end;
    txn_entry *entries;
    txn_entry *changed; /* Since the output was last taken. */
    txn_entry *decided; /* In order of serial, and not yet given to the shell. */
    size_t state_bytes;
    tm_timers timers;
    coord_output output;
};

static inline bool txn_is_decided(const txn_entry *e) {
    return e->state == TXN_PREPARE_COMMIT || e->state == TXN_PREPARE_ABORT;
}

/* shard.c */
txn_entry *txn_entry_find(const txn_shard *shard, tm_str id);
txn_entry *txn_entry_new(txn_shard *shard, tm_str id);
void txn_entry_free(txn_entry *e);
void txn_entry_recount(txn_entry *e);
/* Ends each change that the log must have. */
void txn_entry_changed(txn_entry *e);

/* ending.c */
void txn_decide(txn_entry *e, bool commit, bool bumps_epoch);
void txn_drop_waiters(txn_entry *e);

/* records.c */
void txn_write(const txn_entry *e);
void txn_erase(const txn_entry *e);
