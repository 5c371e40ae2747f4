#include "node/partition_state.h"

static wire_error check_leader(const node_partition *p, int32_t leader_epoch) {
    if (leader_epoch >= 0 && p->role != PARTITION_IDLE) {
        if (leader_epoch < p->leader_epoch) return WIRE_FENCED_LEADER_EPOCH;
        if (leader_epoch > p->leader_epoch) return WIRE_UNKNOWN_LEADER_EPOCH;
    }
    return p->role == PARTITION_LEADER ? WIRE_NONE : WIRE_NOT_LEADER_OR_FOLLOWER;
}

static wire_error read_failed(node_partition *p, tm_loop *loop, int64_t offset,
                              const tm_error *err) {
    partition_disk_failed(p, loop, err);
    if (err->code == TM_CORRUPT && offset >= 0) partition_check_batch(p, loop, offset);
    return WIRE_KAFKA_STORAGE_ERROR;
}

static meta_log_end epoch_end(const node_partition *p, int32_t epoch) {
    if (epoch < 0 || epoch > p->leader_epoch) return (meta_log_end){-1, -1};
    meta_log_end end = log_epoch_end(p->log, epoch);
    /* An epoch older than any in the log ended where the log begins. */
    return end.epoch < 0 ? (meta_log_end){epoch, end.offset} : end;
}

static wire_error read_records(node_partition *p, tm_loop *loop, const node_read_request *request,
                               node_read *out) {
    /* Below the minimum the HW cannot catch up, and what is under it must stay readable (R5). */
    if (!replica_high_watermark_current(p->leader) && !replica_below_minimum(p->leader))
        return WIRE_OFFSET_NOT_AVAILABLE;
    out->high_watermark = p->high_watermark;
    out->stable_offset = log_stable_offset(p->log, p->high_watermark);
    out->readable_end = request->committed_only ? out->stable_offset : p->high_watermark;
    out->log_start_offset = log_start_offset(p->log);
    if (request->offset < out->log_start_offset) return WIRE_OFFSET_OUT_OF_RANGE;
    if (request->last_epoch >= 0) {
        meta_log_end end = epoch_end(p, request->last_epoch);
        if (end.epoch < 0) return WIRE_OFFSET_OUT_OF_RANGE;
        if (end.epoch < request->last_epoch || end.offset < request->offset) {
            out->diverged = end;
            return WIRE_NONE;
        }
    }
    if (request->offset > log_end(p->log).offset) return WIRE_OFFSET_OUT_OF_RANGE;
    if (request->offset >= out->readable_end) return WIRE_NONE;

    log_slice slice;
    tm_error err;
    log_read_request read = {request->offset, out->readable_end, request->bytes_max,
                             request->at_least_one, tm_loop_wall_ms(loop)};
    if (log_read(p->log, read, &slice, &err) != TM_OK)
        return read_failed(p, loop, request->offset, &err);
    out->region = slice.region;
    if (request->committed_only && log_find_aborted(p->log, request->offset, slice.next_offset,
                                                    &out->aborted, &err) != TM_OK) {
        node_read_release(out);
        return read_failed(p, loop, -1, &err);
    }
    out->next_offset = slice.next_offset;
    return WIRE_NONE;
}

wire_error node_partition_read(node_partition *p, tm_loop *loop, const node_read_request *request,
                               node_read *out) {
    *out = (node_read){.next_offset = request->offset,
                       .high_watermark = -1,
                       .stable_offset = -1,
                       .readable_end = -1,
                       .log_start_offset = -1,
                       .diverged = {-1, -1}};
    partition_lock(p);
    wire_error error = check_leader(p, request->leader_epoch);
    if (error == WIRE_NONE) error = read_records(p, loop, request, out);
    partition_unlock(p);
    return error;
}

void node_read_release(node_read *read) {
    tm_file_unref(read->region.file);
    read->region = (tm_region){0};
    TM_VEC_FREE(&read->aborted);
}

void node_partition_count_sent(node_partition *p, size_t bytes, int64_t records) {
    partition_lock(p);
    p->traffic.bytes_out += (int64_t)bytes;
    p->traffic.records_out += records;
    partition_unlock(p);
}

static wire_error find_offset(node_partition *p, tm_loop *loop, int64_t timestamp,
                              bool committed_only, log_record_time *out) {
    bool current = replica_high_watermark_current(p->leader);
    int64_t end = committed_only ? log_stable_offset(p->log, p->high_watermark) : p->high_watermark;
    if (timestamp == NODE_EARLIEST_TIME) {
        out->offset = log_start_offset(p->log);
        out->epoch = log_marker_at(p->log, out->offset).epoch;
        return WIRE_NONE;
    }
    if (timestamp == NODE_LATEST_TIME) {
        if (!current) return WIRE_OFFSET_NOT_AVAILABLE;
        out->offset = end;
        out->epoch = p->leader_epoch;
        return WIRE_NONE;
    }
    tm_error err;
    tm_rc rc = timestamp == NODE_LARGEST_TIME ? log_find_largest_time(p->log, end, out, &err)
                                              : log_find_time(p->log, timestamp, end, out, &err);
    if (rc != TM_OK) return read_failed(p, loop, -1, &err);
    bool final = timestamp != NODE_LARGEST_TIME && out->offset >= 0;
    return current || final ? WIRE_NONE : WIRE_OFFSET_NOT_AVAILABLE;
}

wire_error node_partition_find_offset(node_partition *p, tm_loop *loop, int32_t leader_epoch,
                                      int64_t timestamp, bool committed_only,
                                      log_record_time *out) {
    *out = (log_record_time){-1, -1, -1};
    partition_lock(p);
    wire_error error = check_leader(p, leader_epoch);
    if (error == WIRE_NONE) error = find_offset(p, loop, timestamp, committed_only, out);
    partition_unlock(p);
    return error;
}

wire_error node_partition_find_epoch_end(node_partition *p, int32_t leader_epoch, int32_t epoch,
                                         meta_log_end *out) {
    partition_lock(p);
    wire_error error = check_leader(p, leader_epoch);
    if (error == WIRE_NONE) *out = epoch_end(p, epoch);
    partition_unlock(p);
    return error;
}

wire_error node_partition_visit_producers(node_partition *p, log_producer_visitor *visit,
                                          void *context) {
    partition_lock(p);
    bool has_role = p->log != NULL && p->role != PARTITION_IDLE;
    if (has_role) log_visit_producers(p->log, visit, context);
    partition_unlock(p);
    return has_role ? WIRE_NONE : WIRE_NOT_LEADER_OR_FOLLOWER;
}

bool node_partition_describe(node_partition *p, node_partition_status *out) {
    partition_lock(p);
    bool open = p->log != NULL;
    if (open) {
        *out = (node_partition_status){
            .leader_epoch = p->leader_epoch,
            .log_start_offset = log_start_offset(p->log),
            .high_watermark = p->high_watermark,
            .log_end_offset = log_end(p->log).offset,
            .stable_offset = log_stable_offset(p->log, p->high_watermark),
            .open_transactions = log_get_sizes(p->log).open_transactions,
            .leads = p->role == PARTITION_LEADER,
        };
    }
    if (open && out->leads) {
        out->settled = p->leader->established || replica_below_minimum(p->leader);
        out->state = p->leader->state;
        out->min_insync = p->leader->options.min_insync;
        out->required_acks = p->leader->options.required_acks;
        int64_t now_ms = tm_loop_now_ms(p->node->keeper_loop);
        for (int slot = 0; slot < out->state.replica_count; slot++) {
            out->positions[slot] = p->leader->members[slot].position;
            out->diagnoses[slot] = replica_diagnose(p->leader, slot, now_ms);
        }
        out->positions[p->leader->self] = out->log_end_offset;
    }
    partition_unlock(p);
    return open;
}
