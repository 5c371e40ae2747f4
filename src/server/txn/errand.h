/* What a transaction needs of another partition's leader, which may be this node: the coordinator
 * has markers written, and a leader asks the coordinator's leave before a transaction's first
 * write.
 *
 * An errand finds that leader, and tries again until it has a lasting answer or its deadline has
 * passed. Repeating one is harmless. All of it happens on one data loop. */
#pragma once

#include <uthash.h>

#include "node/lane.h"
#include "wire/gen/txn_errands.h"

typedef struct txn_service txn_service;
typedef struct txn_courier txn_courier;
typedef struct txn_chore txn_chore;

/* The kinds, which are sent by number. */
enum {
    TXN_ERRAND_COMMIT,
    TXN_ERRAND_ABORT,
    TXN_ERRAND_VERIFY, /* Is the partition in the producer's open transaction? */
    TXN_ERRAND_ADD,
};

static inline bool txn_errand_is_marker(const wire_txn_errand *message) {
    return message->kind == TXN_ERRAND_COMMIT || message->kind == TXN_ERRAND_ABORT;
}

/* `serial` comes with the coordinator's leave: see txn_shard_serial. */
typedef void txn_errand_done(void *context, wire_error error, int64_t serial);

typedef struct {
    /* Its text is borrowed. The ids of the errand, cluster and topic, and the leader epoch, are
     * filled in. */
    wire_txn_errand message;
    int64_t deadline_ms; /* Then it ends with COORDINATOR_NOT_AVAILABLE. */
    txn_errand_done *done;
    void *context;

    /* The rest is the courier's. */
    txn_courier *courier; /* NULL unless it is under way. */
    int32_t broker;       /* That has it, or META_NO_BROKER between tries. */
    int64_t backoff_ms;
    txn_chore *chore;
    tm_timer timer;
    UT_hash_handle hh;
} txn_errand;

txn_courier *txn_courier_new(txn_service *service, node_lane *lane);
void txn_courier_free(txn_courier *courier); /* After its errands. */

/* `done` runs once, in a later turn, and may free the errand. A marker for a partition that no
 * longer exists succeeds. */
void txn_errand_start(txn_errand *errand, txn_courier *courier);
void txn_errand_cancel(txn_errand *errand); /* Under way or not. It may yet take effect. */
