#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/limit.h"
#include "node/keeper.h"
#include "node/partition_state.h"
#include "wire/txn_marker.h"

static TM_PRINTF(3, 4) wire_error
    refuse(node_write *write, wire_error error, const char *format, ...) {
    va_list args;
    va_start(args, format);
    (void)vsnprintf(write->reason, sizeof write->reason, format, args);
    va_end(args);
    return error;
}

bool node_partition_leads(node_partition *p, config_topic *config) {
    partition_lock(p);
    bool leads = p->role == PARTITION_LEADER;
    *config = p->config;
    partition_unlock(p);
    return leads;
}

static wire_error check_acks(node_partition *p, node_write *write, replica_time time) {
    const replica_leader *leader = p->leader;
    write->waiter.acks = write->acks;
    wire_error error = replica_admit(p->leader, &write->waiter.acks, time);
    if (error == WIRE_NONE) return error;
    if (error == WIRE_INVALID_REQUIRED_ACKS) {
        return refuse(write, error,
                      "acks is %d, but must be all, or from 0 to the replication factor, %d.",
                      write->acks, leader->state.replica_count);
    }
    return refuse(write, error,
                  "The write needs %" PRId64
                  " replicas in sync, but %d of %d are (min.insync.replicas is %d).",
                  tm_max(write->waiter.acks, leader->options.min_insync),
                  meta_slots_count(leader->healthy), leader->state.replica_count,
                  leader->options.min_insync);
}

static wire_error append(node_partition *p, node_write *write, uint8_t *bytes,
                         const wire_batch *batch, replica_time time) {
    tm_loop *loop = write->group->loop;
    tm_error err;
    /* A marker may use the reserve: until it is written, retention cannot make room. */
    if (!log_dir_admit(p->dir, batch->size) && !wire_batch_is_control(batch)) {
        keeper_check_space(p->node->keeper);
        return refuse(write, WIRE_KAFKA_STORAGE_ERROR, "The disk of broker %d is full.",
                      p->node->config->node_id);
    }
    write->base_offset = log_end(p->log).offset;
    node_raise_flag(&p->node->appended);
    if (log_append(p->log, bytes, batch->size, tm_loop_wall_ms(loop), &err) != TM_OK) {
        partition_disk_failed(p, loop, &err);
        return refuse(write, WIRE_KAFKA_STORAGE_ERROR, "Broker %d could not write to its disk.",
                      p->node->config->node_id);
    }
    p->traffic.bytes_in += (int64_t)batch->size;
    p->traffic.records_in += batch->record_count;
    write->timestamp = batch->max_timestamp;
    write->waiter.end = log_end(p->log).offset;
    replica_appended(p->leader, write->waiter.end, time.now_ms);
    partition_announce(p, NODE_APPENDED);
    return WIRE_NONE;
}

static wire_error check_transaction(const node_partition *p, int64_t producer_id,
                                    int16_t producer_epoch, node_txn_guard *guard) {
    if (p->role != PARTITION_LEADER || (guard->is_set && guard->leader_epoch != p->leader_epoch))
        return WIRE_NOT_LEADER_OR_FOLLOWER;
    log_producer_summary known;
    bool is_known = log_find_producer(p->log, producer_id, &known);
    bool is_open = is_known && known.transaction_start >= 0;
    if (is_known && producer_epoch < known.epoch) return WIRE_INVALID_PRODUCER_EPOCH;
    if (is_open && producer_epoch == known.epoch) return WIRE_NONE;
    if (!guard->is_set) {
        guard->leader_epoch = p->leader_epoch;
        return NODE_UNVERIFIED;
    }
    bool overtaken = is_known && known.marker_serial > guard->serial;
    return is_open || overtaken ? WIRE_INVALID_TXN_STATE : WIRE_NONE;
}

wire_error node_partition_check_transaction(node_partition *p, int64_t producer_id,
                                            int16_t producer_epoch, node_txn_guard *guard) {
    partition_lock(p);
    wire_error error = check_transaction(p, producer_id, producer_epoch, guard);
    partition_unlock(p);
    return error;
}

static bool is_ahead(int32_t sequence, int32_t expected) {
    return (((uint32_t)sequence - (uint32_t)expected) & INT32_MAX) < INT32_MAX / 2;
}

static wire_error append_once(node_partition *p, node_write *write, uint8_t *bytes,
                              const wire_batch *batch, replica_time time) {
    log_sequence_check check = log_check_sequence(p->log, (tm_bytes){bytes, batch->size},
                                                  tm_loop_wall_ms(write->group->loop));
    if (wire_batch_is_transactional(batch) && batch->base_sequence >= 0 &&
        check.verdict != LOG_SEQUENCE_DUPLICATE && check.verdict != LOG_SEQUENCE_OLD_EPOCH) {
        wire_error error =
            check_transaction(p, batch->producer_id, batch->producer_epoch, &write->guard);
        if (error == WIRE_INVALID_TXN_STATE) {
            return refuse(write, error,
                          "Producer %" PRId64 " has no transaction that this batch can join.",
                          batch->producer_id);
        }
        if (error != WIRE_NONE) return error;
    }
    switch (check.verdict) {
    case LOG_SEQUENCE_NEW:
        if (write->known_producer && check.unknown_producer && batch->base_sequence > 0) {
            return refuse(
                write, WIRE_NOT_LEADER_OR_FOLLOWER,
                "This producer's first batch was refused, and must come again before this one.");
        }
        if (write->starts_at_zero && check.unknown_producer && batch->base_sequence > 0) {
            return refuse(write, WIRE_OUT_OF_ORDER_SEQUENCE_NUMBER,
                          "Producer %" PRId64 " is new here, but sent sequence %d and not 0.",
                          batch->producer_id, batch->base_sequence);
        }
        return append(p, write, bytes, batch, time);
    case LOG_SEQUENCE_DUPLICATE:
        write->base_offset = check.base_offset;
        write->timestamp = check.timestamp;
        write->waiter.end = check.end_offset;
        return WIRE_NONE;
    case LOG_SEQUENCE_OUT_OF_ORDER:
        write->met_gap = is_ahead(batch->base_sequence, check.expected_sequence);
        if (write->met_gap && write->excuses_gap) {
            return refuse(write, WIRE_NOT_LEADER_OR_FOLLOWER,
                          "An earlier batch was refused, and must come again before this one.");
        }
        return refuse(write, WIRE_OUT_OF_ORDER_SEQUENCE_NUMBER,
                      "Producer %" PRId64 " sent sequence %d, but %d is next.", batch->producer_id,
                      batch->base_sequence, check.expected_sequence);
    case LOG_SEQUENCE_OLD_EPOCH:
        return refuse(write, WIRE_INVALID_PRODUCER_EPOCH,
                      "Producer %" PRId64 " sent epoch %d, but has reached epoch %d.",
                      batch->producer_id, batch->producer_epoch, check.current_epoch);
    case LOG_SEQUENCE_IN_TRANSACTION:
        return refuse(write, WIRE_INVALID_TXN_STATE,
                      "Producer %" PRId64
                      " has a transaction open, but its batch is not part of it.",
                      batch->producer_id);
    case LOG_SEQUENCE_TOO_MANY_PRODUCERS:
        tm_limit_hit(LIMIT_PRODUCERS, p->node->config->limits.partition_producers,
                     tm_str_of(p->topic));
        return refuse(write, WIRE_THROTTLING_QUOTA_EXCEEDED,
                      "The partition has reached max.producers.per.partition.");
    }
    TM_UNREACHABLE();
}

static wire_error append_marker(node_partition *p, node_write *write, const node_marker *marker,
                                replica_time time) {
    log_producer_summary known;
    if (log_find_producer(p->log, marker->producer_id, &known)) {
        if (marker->coordinator_epoch < known.coordinator_epoch)
            return WIRE_TRANSACTION_COORDINATOR_FENCED;
        if (marker->serial != 0 && marker->coordinator_epoch == known.coordinator_epoch &&
            marker->serial <= known.marker_serial) {
            write->base_offset = -1;
            write->waiter.end = log_end(p->log).offset;
            return WIRE_NONE;
        }
        if (marker->producer_epoch < known.epoch) return WIRE_INVALID_PRODUCER_EPOCH;
    }
    tm_buf bytes = {0};
    wire_txn_marker record = {marker->producer_id, marker->producer_epoch, marker->commit,
                              marker->coordinator_epoch};
    wire_batch batch = wire_txn_marker_build(&record, tm_loop_wall_ms(write->group->loop), &bytes);
    wire_error error = append(p, write, bytes.data, &batch, time);
    tm_buf_free(&bytes);
    if (error == WIRE_NONE && marker->serial != 0)
        log_set_marker_serial(p->log, marker->producer_id, marker->serial);
    return error;
}

wire_error partition_await_write(node_partition *p, node_write *write) {
    write->partition = node_partition_ref(p);
    write->waiting = true;
    write->group->unanswered++;
    replica_wait(p->leader, &write->waiter);
    return WIRE_REQUEST_TIMED_OUT;
}

/* Either a batch or a marker. */
typedef struct {
    bool is_marker;
    uint8_t *bytes;
    const wire_batch *batch;
    const node_marker *marker;
} payload;

static wire_error admit_and_append(node_partition *p, node_write *write, payload what,
                                   replica_time time) {
    wire_error error = WIRE_NONE;
    write->log_start_offset = log_start_offset(p->log);
    if (!what.is_marker) {
        error = check_acks(p, write, time);
        if (error == WIRE_NONE) error = append_once(p, write, what.bytes, what.batch, time);
    } else {
        write->waiter.acks = REPLICA_ACKS_HIGH_WATERMARK;
        if (write->acks != 0) error = replica_admit_to_high_watermark(p->leader, time);
        if (error == WIRE_NONE) error = append_marker(p, write, what.marker, time);
    }
    return error != WIRE_NONE || write->acks == 0 ? error : partition_await_write(p, write);
}

static bool write_unless_held(node_partition *p, node_write *write, payload what) {
    node *n = p->node;
    tm_loop *loop = write->group->loop;
    partition_lock(p);
    replica_time time = node_time(n, loop);
    bool leads = p->role == PARTITION_LEADER &&
                 (write->leader_epoch == NODE_ANY_EPOCH || write->leader_epoch == p->leader_epoch);
    bool held =
        leads && (p->leader->phase != REPLICA_SERVING || node_doubts_metadata(n, time.now_ms));
    if (!held && (!leads || n->sealed || n->failed)) {
        write->error = WIRE_NOT_LEADER_OR_FOLLOWER;
    } else if (!held) {
        write->error = admit_and_append(p, write, what, time);
        partition_settle(p, loop);
    }
    partition_unlock(p);
    return !held;
}

bool node_partition_write(node_partition *p, node_write *write, uint8_t *bytes,
                          const wire_batch *batch) {
    return write_unless_held(p, write, (payload){.bytes = bytes, .batch = batch});
}

bool node_partition_write_marker(node_partition *p, node_write *write, const node_marker *marker) {
    return write_unless_held(p, write, (payload){.is_marker = true, .marker = marker});
}

void partition_answer_writes(replica_waiter *answered) {
    for (replica_waiter *waiter = answered; waiter != NULL; waiter = waiter->next) {
        node_write *write = TM_CONTAINER_OF(waiter, node_write, waiter);
        node_write_group *group = write->group;
        write->error = waiter->result;
        write->waiting = false;
        /* The group outlives this call, since ending the write takes the lock that we hold. */
        if (--group->unanswered == 0) tm_loop_post(group->loop, &group->task);
    }
}

void node_write_end(node_write *write) {
    node_partition *p = write->partition;
    if (p == NULL) return;
    partition_lock(p);
    if (write->waiting) replica_stop_waiting(p->leader, &write->waiter);
    write->waiting = false;
    partition_unlock(p);
    write->partition = NULL;
    node_partition_unref(p);
}
