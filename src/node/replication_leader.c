#include "node/replication.h"

/* A follower that starts over takes the epoch of the last deleted record, which every later leader
 * has. One that only begins at `start` may yet be given up, and would leave it with no marker. */
static int32_t epoch_before(const log_partition *log, int64_t start) {
    int32_t epoch = log_marker_at(log, start - 1).epoch;
    log_markers oldest = log_markers_after(log, -1, start);
    return epoch < 0 && oldest.count > 0 ? oldest.items[0].epoch : epoch;
}

/* Whether the follower's log is a prefix of ours that we can continue; if not, says how to cut it.
 * The cut is by epoch and never to the HW, which may lag behind what was acknowledged (R4). */
static bool matches(node_partition *p, meta_log_end theirs, wire_replica_data_partition *reply) {
    int64_t start = log_copy_start(p->log);
    meta_log_end shared = log_epoch_end(p->log, theirs.epoch);
    if (tm_min(theirs.offset, shared.offset) < start || (shared.epoch < 0 && start > 0)) {
        reply->action = REPLICATION_RESTART;
        reply->cut_epoch = epoch_before(p->log, start);
        reply->cut_offset = start;
        return false;
    }
    if (shared.epoch == theirs.epoch && theirs.offset <= shared.offset) return true;
    reply->action = REPLICATION_CUT;
    reply->cut_epoch = shared.epoch;
    reply->cut_offset = shared.offset;
    return false;
}

static void add_markers(const node_partition *p, int32_t after_epoch, int64_t end, tm_arena *arena,
                        wire_replica_data_partition *reply) {
    log_markers markers = log_markers_after(p->log, after_epoch, end);
    if (markers.count == 0) return;
    reply->markers = WIRE_NEW(arena, wire_replica_data_marker, markers.count);
    TM_EACH (marker, markers.items, markers.count) {
        reply->markers[reply->markers_count++] =
            (wire_replica_data_marker){marker->epoch, marker->start};
    }
}

/* Those that the HW waits for are never held back. */
static bool may_wait(const replica_leader *leader, int32_t broker) {
    meta_slots counted = leader->state.isr | (leader->pending ? leader->proposal.isr : 0);
    return !meta_slots_have(counted, meta_partition_slot(&leader->state, broker));
}

static bool is_throttled(const replica_leader *leader, int32_t broker) {
    return leader->options.throttled && may_wait(leader, broker);
}

/* Books that many bytes. If they must wait, sees to it that the follower is served again. */
static bool has_turn(node_partition *p, tm_loop *loop, throttle_ticket *ticket, size_t bytes) {
    int64_t now_ms = tm_loop_now_ms(loop);
    int64_t due_ms = throttle_book(&p->node->leader_throttle, ticket, (int64_t)bytes, now_ms);
    if (due_ms <= now_ms) {
        ticket->credit -= (int64_t)bytes;
        return true;
    }
    p->feeds_due_ms = tm_min(p->feeds_due_ms, due_ms);
    partition_wake_at(p, due_ms);
    return false;
}

/* Followers sync the same rounds as the leader, and so as seldom. */
static int64_t end_on_offer(const node_partition *p, int32_t broker) {
    const replica_round *round = &p->leader->round;
    bool withholds =
        partition_syncs_each_write(p) && round->withholds && !may_wait(p->leader, broker);
    return withholds ? round->end : log_end(p->log).offset;
}

/* False, with nothing added, if a throttle holds them back for now. */
static bool add_records(node_partition *p, tm_loop *loop, replication_request *request, int64_t end,
                        size_t bytes_max, tm_arena *arena, wire_replica_data_partition *reply) {
    meta_log_end theirs = {request->fetch.end_epoch, request->fetch.end_offset};
    throttle_ticket *ticket = &request->ticket;
    bool throttled = theirs.offset < end && is_throttled(p->leader, request->broker);
    if (request->fetch.bytes_max > 0)
        bytes_max = tm_min_size(bytes_max, (size_t)request->fetch.bytes_max);
    if (throttled) {
        if (!has_turn(p, loop, ticket, 0)) return false;
        int64_t turn = throttle_turn_bytes(&p->node->leader_throttle, (int64_t)bytes_max);
        bytes_max = tm_min_size(bytes_max, (size_t)(ticket->credit > 0 ? ticket->credit : turn));
    }
    log_slice slice = {.next_offset = theirs.offset};
    tm_error err;
    log_read_request read = {theirs.offset, end, bytes_max, true, tm_loop_wall_ms(loop)};
    if (theirs.offset < end && log_read(p->log, read, &slice, &err) != TM_OK) {
        /* The reply stays empty, and the follower asks again after a while. */
        partition_disk_failed(p, loop, &err);
        if (err.code == TM_CORRUPT) partition_check_batch(p, loop, theirs.offset);
        return true;
    }
    if (throttled && !has_turn(p, loop, ticket, slice.region.size)) {
        tm_file_unref(slice.region.file);
        return false;
    }
    reply->records.region = slice.region;
    p->traffic.replication_bytes_out += (int64_t)slice.region.size;
    reply->compacted = log_has_gaps(p->log);
    add_markers(p, theirs.epoch, slice.next_offset, arena, reply);
    return true;
}

static replication_outcome serve(node_partition *p, tm_loop *loop, replication_request *request,
                                 size_t bytes_max, bool send_marks, tm_arena *arena,
                                 wire_replica_data_partition *reply) {
    const wire_replica_fetch_partition *fetch = &request->fetch;
    meta_log_end theirs = {fetch->end_epoch, fetch->end_offset};
    if (p->log == NULL || p->leader_epoch > fetch->leader_epoch) return REPLICATION_OBSOLETE;
    if (p->role != PARTITION_LEADER || p->leader_epoch < fetch->leader_epoch)
        return REPLICATION_TOO_EARLY;
    if (meta_partition_slot(&p->leader->state, request->broker) < 0)
        return p->leader->state.shrunk ? REPLICATION_OBSOLETE : REPLICATION_TOO_EARLY;
    if (request->answered) return REPLICATION_QUIET;
    if (!matches(p, theirs, reply)) return REPLICATION_REPLY;

    int64_t now_ms = tm_loop_now_ms(loop);
    if (request->fresh) {
        request->fresh = false;
        if (!replica_fetched(p->leader, request->broker, fetch->broker_epoch, theirs, now_ms))
            return REPLICATION_OBSOLETE;
        int slot = meta_partition_slot(&p->leader->state, request->broker);
        p->leader->members[slot].log_start = fetch->log_start_offset;
        partition_settle(p, loop);
        if (fetch->corrupt) partition_check_batch(p, loop, theirs.offset);
    }
    reply->high_watermark = p->high_watermark;
    reply->log_start_offset = log_start_offset(p->log);
    int64_t end = end_on_offer(p, request->broker);
    if (meta_log_end_compare(theirs, (meta_log_end){log_end(p->log).epoch, end}) < 0) {
        if (!add_records(p, loop, request, end, bytes_max, arena, reply)) return REPLICATION_QUIET;
        reply->action = REPLICATION_APPEND;
        replica_served(p->leader, request->broker, end, now_ms);
        return REPLICATION_REPLY;
    }
    if (reply->high_watermark == request->sent_high_watermark &&
        reply->log_start_offset == request->sent_log_start)
        return REPLICATION_QUIET;
    return send_marks ? REPLICATION_REPLY : REPLICATION_MARKS;
}

replication_outcome replication_serve(node_partition *p, tm_loop *loop,
                                      replication_request *request, size_t bytes_max,
                                      bool send_marks, tm_arena *arena,
                                      wire_replica_data_partition *reply) {
    const wire_replica_fetch_partition *fetch = &request->fetch;
    *reply = wire_replica_data_partition_defaults;
    reply->topic_id = fetch->topic_id;
    reply->partition = fetch->partition;
    reply->leader_epoch = fetch->leader_epoch;
    reply->end_epoch = fetch->end_epoch;
    reply->end_offset = fetch->end_offset;
    partition_lock(p);
    replication_outcome outcome = serve(p, loop, request, bytes_max, send_marks, arena, reply);
    if (outcome != REPLICATION_QUIET)
        request->catching_up = reply->records.region.may_be_cold &&
                               may_wait(p->leader, request->broker) &&
                               !replica_below_minimum(p->leader);
    partition_unlock(p);
    if (outcome == REPLICATION_REPLY) {
        request->answered = reply->action != REPLICATION_NONE;
        request->sent_high_watermark = request->repeated ? -1 : reply->high_watermark;
        request->sent_log_start = reply->log_start_offset;
    }
    return outcome;
}
