#include "node/partition_import.h"

#include "node/keeper.h"
#include "node/partition_state.h"

static wire_batch header_at(const node_import *import, size_t at) {
    wire_batch batch;
    tm_bytes rest = {import->batches + at, import->size - at};
    TM_ASSERT(wire_batch_parse(rest, &batch) == WIRE_BATCH_OK);
    return batch;
}

static bool is_stored(node_partition *p, const wire_batch *batch) {
    int64_t start = log_start_offset(p->log);
    if (batch->base_offset < start)
        return batch->record_count == 0 && wire_batch_end_offset(batch) <= start;
    log_read_request request = {batch->base_offset, log_end(p->log).offset, 1, true};
    log_slice slice = {0};
    uint8_t bytes[WIRE_BATCH_HEADER_BYTES];
    wire_batch stored;
    tm_error err;
    bool is_same = log_read(p->log, request, &slice, &err) == TM_OK && slice.region.size > 0 &&
                   tm_file_read(slice.region.file, slice.region.position, bytes, sizeof bytes,
                                &err) == TM_OK &&
                   wire_batch_parse((tm_bytes){bytes, sizeof bytes}, &stored) == WIRE_BATCH_OK &&
                   stored.base_offset == batch->base_offset && stored.crc == batch->crc;
    tm_file_unref(slice.region.file);
    return is_same;
}

static tm_rc store(node_partition *p, const node_import *import, size_t from, int64_t now_ms,
                   tm_error *err) {
    meta_log_end end = log_end(p->log);
    for (size_t at = from; at < import->size;) {
        wire_batch batch = header_at(import, at);
        if (batch.base_offset > end.offset) TM_TRY(log_allow_gaps(p->log, err));
        wire_batch_stamp(import->batches + at, &batch, batch.base_offset, end.epoch);
        end.offset = wire_batch_end_offset(&batch);
        at += batch.size;
    }
    int64_t bad_offset;
    return log_append_replicated(p->log, (tm_bytes){import->batches + from, import->size - from},
                                 (log_markers){0}, now_ms, &bad_offset, err);
}

static wire_error append_new(node_partition *p, tm_loop *loop, const node_import *import,
                             replica_time time, int64_t *end) {
    int64_t stored_end = log_end(p->log).offset;
    size_t at = 0;
    for (*end = import->offset; at < import->size && *end < stored_end;) {
        wire_batch batch = header_at(import, at);
        *end = wire_batch_end_offset(&batch);
        if (*end > stored_end || !is_stored(p, &batch)) return WIRE_OFFSET_OUT_OF_RANGE;
        at += batch.size;
    }
    if (*end > stored_end) return WIRE_OFFSET_OUT_OF_RANGE;
    if (at == import->size) return WIRE_NONE;
    if (!log_dir_admit(p->dir, import->size - at)) {
        keeper_check_space(p->node->keeper);
        return WIRE_KAFKA_STORAGE_ERROR;
    }
    tm_error err;
    tm_rc rc = store(p, import, at, tm_loop_wall_ms(loop), &err);
    *end = log_end(p->log).offset;
    if (*end > stored_end) { /* Even a failure may keep some. */
        replica_appended(p->leader, *end, time.now_ms);
        partition_announce(p, NODE_APPENDED);
    }
    if (rc == TM_OK) return WIRE_NONE;
    partition_disk_failed(p, loop, &err);
    return WIRE_KAFKA_STORAGE_ERROR;
}

static wire_error raise_start(node_partition *p, int64_t offset) {
    if (offset > p->high_watermark) return WIRE_OFFSET_NOT_AVAILABLE;
    partition_raise_start(p, offset);
    return WIRE_NONE;
}

static wire_error import_and_wait(node_partition *p, node_write *write, const node_import *import,
                                  replica_time time) {
    write->waiter.acks = REPLICA_ACKS_ALL;
    wire_error error = replica_admit(p->leader, &write->waiter.acks, time);
    if (error == WIRE_NONE)
        error = append_new(p, write->group->loop, import, time, &write->waiter.end);
    if (error != WIRE_NONE) return error;
    if (import->size == 0) return raise_start(p, import->log_start_offset);
    return partition_await_write(p, write);
}

void node_partition_import(node_partition *p, node_write *write, const node_import *import) {
    node *n = p->node;
    tm_loop *loop = write->group->loop;
    partition_lock(p);
    replica_time time = node_time(n, loop);
    write->error = WIRE_NOT_LEADER_OR_FOLLOWER;
    if (p->role == PARTITION_LEADER && p->leader->phase == REPLICA_SERVING &&
        !node_doubts_metadata(n, time.now_ms) && !n->sealed && !n->failed) {
        write->error = import_and_wait(p, write, import, time);
        partition_settle(p, loop);
    }
    partition_unlock(p);
}
