/* A transaction's way from its decision to its last marker, and the calls that wait for that. */
#include <utlist.h>

#include "txn/state.h"

typedef struct txn_waiter {
    txn_entry *entry;
    uint64_t token;
    tm_timer timer;
    struct txn_waiter *prev, *next;
} txn_waiter;

static void drop_waiter(txn_entry *e, txn_waiter *waiter) {
    tm_timers_stop(&e->shard->timers, &waiter->timer);
    DL_DELETE(e->waiters, waiter);
    free(waiter);
}

void txn_drop_waiters(txn_entry *e) {
    while (e->waiters != NULL) drop_waiter(e, e->waiters);
}

static void wake(txn_entry *e, txn_waiter *waiter) {
    TM_VEC_PUSH(&e->shard->output.replies, (coord_reply){.token = waiter->token});
    drop_waiter(e, waiter);
}

static void lose_patience(void *owner) {
    txn_waiter *waiter = owner;
    wake(waiter->entry, waiter);
}

bool txn_wait(txn_shard *shard, const coord_caller *caller, tm_str id) {
    txn_entry *e = txn_entry_find(shard, id);
    TM_ASSERT(e != NULL && txn_is_decided(e));
    int64_t deadline_ms = caller->arrived_ms + TXN_WAIT_MS;
    if (caller->time.now_ms >= deadline_ms) return false;
    txn_waiter *waiter = TM_NEW(txn_waiter);
    *waiter = (txn_waiter){e, caller->token};
    DL_APPEND(e->waiters, waiter);
    tm_timers_start(&shard->timers, &waiter->timer, deadline_ms, lose_patience, waiter);
    return true;
}

static void complete(txn_entry *e) {
    e->state = e->state == TXN_PREPARE_COMMIT ? TXN_COMPLETE_COMMIT : TXN_COMPLETE_ABORT;
    if (e->next_producer_id != TXN_NO_PRODUCER) {
        e->previous_producer_id = e->producer.id;
        e->producer = (coord_producer){e->next_producer_id, 0};
        e->next_producer_id = TXN_NO_PRODUCER;
    }
    txn_entry_changed(e);
    while (e->waiters != NULL) wake(e, e->waiters);
}

void txn_decide(txn_entry *e, bool commit, bool bumps_epoch) {
    e->state = commit ? TXN_PREPARE_COMMIT : TXN_PREPARE_ABORT;
    e->ended_with_bump = bumps_epoch;
    e->timed_out = false;
    if (bumps_epoch && e->producer.epoch <= TXN_EPOCH_LAST) e->last_epoch = e->producer.epoch++;
    if (e->partitions.count == 0) {
        complete(e);
    } else {
        txn_entry_changed(e);
    }
}

bool txn_shard_next_decision(txn_shard *shard, int64_t high_watermark, txn_decision *out) {
    while (shard->decided != NULL && shard->decided->serial <= high_watermark) {
        txn_entry *e = shard->decided;
        DL_DELETE2(shard->decided, e, decided_prev, decided_next);
        if (e->partitions.count == 0) { /* Only a log that Kafka wrote has such a record. */
            complete(e);
            continue;
        }
        *out = (txn_decision){.id = e->id,
                              .producer = e->producer,
                              .commit = e->state == TXN_PREPARE_COMMIT,
                              .timed_out = e->timed_out,
                              .serial = e->serial,
                              .topics = e->partitions.topics.items,
                              .topic_count = (int32_t)e->partitions.topics.count};
        return true;
    }
    return false;
}

void txn_shard_marked(txn_shard *shard, coord_time time, tm_str id, tm_str topic,
                      int32_t partition) {
    txn_entry *e = txn_entry_find(shard, id);
    TM_ASSERT(e != NULL && txn_is_decided(e));
    shard->time = time;
    txn_partitions_remove(&e->partitions, topic, partition);
    if (e->partitions.count == 0) complete(e);
}
