/* What a producer may ask, in each state of its transactional id. */
#include "base/limit.h"
#include "txn/state.h"

static bool has_room(const txn_shard *shard, size_t more_bytes) {
    return tm_limit_allows(LIMIT_TRANSACTION_BYTES, shard->options.shard_bytes_max,
                           shard->state_bytes + more_bytes, (tm_str){0});
}

static bool is_same(coord_producer a, coord_producer b) {
    return a.id == b.id && a.epoch == b.epoch;
}

static bool is_current(const txn_entry *e, coord_producer producer) {
    return is_same(producer, e->producer) && producer.epoch <= TXN_EPOCH_LAST;
}

/* Whether this producer held the id just before the last bump, and has not been replaced. */
static bool is_one_behind(const txn_entry *e, coord_producer producer) {
    int64_t id = e->producer.epoch == 0 ? e->previous_producer_id : e->producer.id;
    return e->last_epoch >= 0 && is_same(producer, (coord_producer){id, e->last_epoch});
}

/* A producer is told its next id with the decision, before the entry moves there. */
static coord_producer successor(const txn_entry *e) {
    if (e->next_producer_id == TXN_NO_PRODUCER) return e->producer;
    return (coord_producer){e->next_producer_id, 0};
}

static wire_error stranger_error(const txn_entry *e, coord_producer producer) {
    return producer.id == e->producer.id ? WIRE_PRODUCER_FENCED : WIRE_INVALID_PRODUCER_ID_MAPPING;
}

static wire_error find(const txn_shard *shard, const txn_call *call, txn_entry **out) {
    if (call->id.size == 0) return WIRE_INVALID_REQUEST;
    *out = txn_entry_find(shard, call->id);
    return *out != NULL ? WIRE_NONE : WIRE_INVALID_PRODUCER_ID_MAPPING;
}

/* ---- InitProducerId ---- */

static wire_error create(txn_shard *shard, const txn_call *call, txn_entry **out) {
    if (!tm_limit_allows(LIMIT_TRANSACTIONAL_IDS, shard->options.shard_ids_max,
                         HASH_COUNT(shard->entries) + 1, call->id) ||
        !has_room(shard, sizeof(txn_entry) + call->id.size)) {
        return WIRE_POLICY_VIOLATION;
    }
    *out = txn_entry_new(shard, call->id);
    (*out)->producer = (coord_producer){call->spare_producer_id, 0};
    /* A producer whose id has expired may repeat this call, like any other that renews itself. */
    bool is_newcomer = call->producer.id == TXN_NO_PRODUCER;
    (*out)->previous_producer_id = is_newcomer ? call->spare_producer_id : call->producer.id;
    (*out)->last_epoch = call->producer.epoch;
    return WIRE_NONE;
}

static wire_error renew(txn_entry *e, const txn_call *call) {
    bool is_newcomer = call->producer.id == TXN_NO_PRODUCER;
    bool is_behind = e->state != TXN_ONGOING && is_one_behind(e, call->producer);
    if (!is_newcomer && !is_behind && !is_same(call->producer, successor(e))) {
        return WIRE_PRODUCER_FENCED;
    }
    if (e->state == TXN_ONGOING) {
        txn_decide(e, false, true);
        is_behind = !is_newcomer;
    }
    if (txn_is_decided(e)) return WIRE_CONCURRENT_TRANSACTIONS;
    if (is_behind && e->producer.epoch <= TXN_EPOCH_LAST) return WIRE_NONE;
    if (e->producer.epoch >= TXN_EPOCH_LAST) {
        e->previous_producer_id = e->producer.id;
        e->producer = (coord_producer){call->spare_producer_id, 0};
    } else {
        e->producer.epoch++;
    }
    e->last_epoch = (int16_t)(is_newcomer ? -1 : call->producer.epoch);
    return WIRE_NONE;
}

wire_error txn_init(txn_shard *shard, const txn_call *call, int32_t timeout_ms,
                    coord_producer *out) {
    if (call->id.size == 0) return WIRE_INVALID_REQUEST;
    if (timeout_ms <= 0 || timeout_ms > shard->options.timeout_ms_max) {
        return WIRE_INVALID_TRANSACTION_TIMEOUT;
    }
    shard->time = call->time;
    txn_entry *e = txn_entry_find(shard, call->id);
    wire_error error = e == NULL ? create(shard, call, &e) : renew(e, call);
    if (error != WIRE_NONE) return error;
    e->state = TXN_EMPTY;
    e->ended_with_bump = false;
    e->timeout_ms = timeout_ms;
    e->started_wall_ms = -1;
    txn_entry_changed(e);
    *out = e->producer;
    return WIRE_NONE;
}

/* ---- Adding partitions ---- */

static wire_error find_for_write(const txn_shard *shard, const txn_call *call, txn_entry **out) {
    wire_error error = find(shard, call, out);
    if (error != WIRE_NONE) return error;
    const txn_entry *e = *out;
    if (txn_is_decided(e) && is_same(call->producer, successor(e))) {
        return WIRE_CONCURRENT_TRANSACTIONS;
    }
    return is_current(e, call->producer) ? WIRE_NONE : stranger_error(e, call->producer);
}

/* Stops at the limit, so that a request of any size costs little. */
static txn_partitions missing_from(const txn_entry *e, const wire_txn_topic *topics,
                                   int32_t topic_count) {
    txn_partitions missing = {0};
    TM_EACH (topic, topics, topic_count) {
        TM_EACH (index, topic->partitions, topic->partitions_count) {
            if (missing.count > TXN_PARTITIONS_MAX) return missing;
            if (txn_partitions_has(&e->partitions, topic->name, *index)) continue;
            txn_partitions_add(&missing, topic->name, *index);
        }
    }
    return missing;
}

static wire_error extend(txn_entry *e, const txn_partitions *more) {
    if (more->count == 0 && e->state == TXN_ONGOING) return WIRE_NONE;
    if (e->partitions.count + more->count > TXN_PARTITIONS_MAX ||
        !has_room(e->shard, more->bytes)) {
        return WIRE_POLICY_VIOLATION;
    }
    TM_EACH (topic, more->topics.items, more->topics.count) {
        TM_EACH (index, topic->partitions, topic->partitions_count) {
            txn_partitions_add(&e->partitions, topic->name, *index);
        }
    }
    if (e->state != TXN_ONGOING) e->started_wall_ms = e->shard->time.wall_ms;
    e->state = TXN_ONGOING;
    txn_entry_changed(e);
    return WIRE_NONE;
}

wire_error txn_add(txn_shard *shard, const txn_call *call, const wire_txn_topic *topics,
                   int32_t topic_count) {
    txn_entry *e = NULL;
    wire_error error = find_for_write(shard, call, &e);
    if (error != WIRE_NONE) return error;
    shard->time = call->time;
    txn_partitions missing = missing_from(e, topics, topic_count);
    error = extend(e, &missing);
    txn_partitions_free(&missing);
    return error;
}

wire_error txn_verify(const txn_shard *shard, const txn_call *call, tm_str topic,
                      int32_t partition) {
    txn_entry *e = NULL;
    wire_error error = find_for_write(shard, call, &e);
    if (error != WIRE_NONE) return error;
    return txn_partitions_has(&e->partitions, topic, partition) ? WIRE_NONE
                                                                : WIRE_TRANSACTION_ABORTABLE;
}

/* ---- EndTxn ---- */

static wire_error end_again(const txn_entry *e, bool commit) {
    bool committed = e->state == TXN_PREPARE_COMMIT || e->state == TXN_COMPLETE_COMMIT;
    if (e->state == TXN_EMPTY || commit != committed) return WIRE_INVALID_TXN_STATE;
    return txn_is_decided(e) ? WIRE_CONCURRENT_TRANSACTIONS : WIRE_NONE;
}

static wire_error end_in_epoch(txn_entry *e, const txn_call *call, bool commit) {
    if (!is_current(e, call->producer)) return stranger_error(e, call->producer);
    if (e->state != TXN_ONGOING) return end_again(e, commit);
    txn_decide(e, commit, false);
    return WIRE_NONE;
}

static wire_error end_with_bump(txn_entry *e, const txn_call *call, bool commit) {
    if (e->state != TXN_ONGOING && e->ended_with_bump && is_one_behind(e, call->producer)) {
        /* A time-out in the last epoch leaves none to go on with. */
        return successor(e).epoch <= TXN_EPOCH_LAST ? end_again(e, commit) : WIRE_PRODUCER_FENCED;
    }
    wire_error error = find_for_write(e->shard, call, &e);
    if (error != WIRE_NONE) return error;
    /* A producer cannot know whether a failed write began a transaction, so it may always abort. */
    if (e->state != TXN_ONGOING && commit) return WIRE_INVALID_TXN_STATE;
    if (e->state != TXN_ONGOING) e->started_wall_ms = call->time.wall_ms;
    if (e->producer.epoch == TXN_EPOCH_LAST) e->next_producer_id = call->spare_producer_id;
    txn_decide(e, commit, true);
    return WIRE_NONE;
}

wire_error txn_end(txn_shard *shard, const txn_call *call, bool commit, bool bumps_epoch,
                   coord_producer *out) {
    txn_entry *e = NULL;
    wire_error error = find(shard, call, &e);
    if (error != WIRE_NONE) return error;
    shard->time = call->time;
    error = bumps_epoch ? end_with_bump(e, call, commit) : end_in_epoch(e, call, commit);
    if (error == WIRE_NONE) *out = successor(e);
    return error;
}
