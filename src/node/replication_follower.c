#include "node/keeper.h"
#include "node/replication.h"

enum { NO_PROGRESS_RETRY_MS = 500 };

bool replication_ask(node_partition *p, const node_watcher *fetcher,
                     wire_replica_fetch_partition *fetch) {
    partition_lock(p);
    /* The log may have grown since the watch fired, and only what is safe may be reported. */
    bool asks = p->fetch.watcher == fetcher && p->report_due && !p->node->failed &&
                partition_flush_if_due(p, fetcher->loop);
    if (asks) {
        meta_log_end end = log_end(p->log);
        *fetch = (wire_replica_fetch_partition){
            .topic_id = p->key.topic,
            .partition = p->key.index,
            .broker_epoch = p->broker_epoch,
            .leader_epoch = p->leader_epoch,
            .end_epoch = end.epoch,
            .end_offset = end.offset,
            .log_start_offset = log_start_offset(p->log),
            .corrupt = p->received_corrupt,
        };
        if (p->fetch_throttled && !p->fetch_is_near)
            fetch->bytes_max = (int32_t)tm_max(1, p->fetch_ticket.credit);
        p->report_due = p->received_corrupt = false;
    }
    partition_unlock(p);
    return asks;
}

static tm_rc append(node_partition *p, tm_loop *loop, const wire_replica_data_partition *reply,
                    tm_arena *arena, tm_error *err) {
    tm_bytes batches = reply->records.bytes;
    if (batches.size > 0 && !log_dir_admit(p->dir, batches.size)) {
        keeper_check_space(p->node->keeper);
        return TM_OK;
    }
    log_markers markers = {0};
    log_marker *items =
        reply->markers_count > 0 ? TM_ARENA_NEW(arena, log_marker, reply->markers_count) : NULL;
    TM_EACH (marker, reply->markers, reply->markers_count)
        items[markers.count++] = (log_marker){marker->epoch, marker->start};
    markers.items = items;

    if (reply->compacted) TM_TRY(log_allow_gaps(p->log, err));
    int64_t bad_offset = -1;
    node_raise_flag(&p->node->appended);
    p->traffic.replication_bytes_in += (int64_t)batches.size;
    tm_rc rc =
        log_append_replicated(p->log, batches, markers, tm_loop_wall_ms(loop), &bad_offset, err);
    if (rc != TM_CORRUPT) return rc;
    TM_LOG_ERROR("the leader sent a corrupt batch", PARTITION_FIELDS(p),
                 TM_I64("offset", bad_offset), TM_STR("cause", err->message));
    p->received_corrupt = true;
    return TM_OK;
}

static tm_rc cut(node_partition *p, tm_loop *loop, const wire_replica_data_partition *reply,
                 tm_error *err) {
    int64_t old_end = log_end(p->log).offset;
    tm_rc rc = TM_OK;
    if (reply->cut_offset < 0)
        return tm_fail(err, TM_INVALID, "the leader asked for a cut at a negative offset");
    if (reply->action == REPLICATION_RESTART) {
        rc = log_reset(p->log, reply->cut_offset, reply->cut_epoch, err);
    } else if (reply->cut_offset < log_start_offset(p->log)) {
        rc = log_reset(p->log, 0, -1, err); /* Nothing that we hold is known to be shared. */
    } else {
        rc = log_truncate(p->log, reply->cut_offset, reply->cut_epoch, tm_loop_wall_ms(loop), err);
    }
    int64_t end = log_end(p->log).offset;
    if (end < p->high_watermark) {
        p->node->records_given_up += p->high_watermark - end;
        TM_LOG_WARN("gave up committed records that the new leader lacks", PARTITION_FIELDS(p),
                    TM_I64("from_offset", end), TM_I64("records", p->high_watermark - end));
    }
    if (end != old_end) {
        TM_LOG_INFO("cut the log to match the leader's", PARTITION_FIELDS(p),
                    TM_I64("leader_epoch", p->leader_epoch), TM_I64("old_end", old_end),
                    TM_I64("new_end", end));
    }
    p->high_watermark = tm_max(log_start_offset(p->log), tm_min(p->high_watermark, end));
    return rc;
}

/* Books the next fetch, guessing its size from the records that have just come. */
static void book_turn(node_partition *p, tm_loop *loop, const wire_replica_data_partition *reply) {
    node_throttle *throttle = &p->node->follower_throttle;
    int64_t bytes = (int64_t)reply->records.bytes.size, end = log_end(p->log).offset;
    int64_t behind = tm_max(0, tm_min(reply->high_watermark, end + INT32_MAX) - end);
    int64_t guess = behind * (bytes / tm_max(1, end - reply->end_offset) + 1);
    int64_t turn = throttle_turn_bytes(throttle, p->fetch_bytes_max);
    p->fetch_is_near = behind == 0;
    p->fetch_ticket.credit -= bytes;
    (void)throttle_book(throttle, &p->fetch_ticket, tm_min(guess, turn), tm_loop_now_ms(loop));
}

static void apply(node_partition *p, tm_loop *loop, const wire_replica_data_partition *reply,
                  tm_arena *arena) {
    meta_log_end before = log_end(p->log);
    if (reply->leader_epoch != p->leader_epoch ||
        meta_log_end_compare(before, (meta_log_end){reply->end_epoch, reply->end_offset}) != 0)
        return;

    tm_error err;
    tm_rc rc = TM_OK;
    int64_t start_before = log_start_offset(p->log);
    if (reply->action == REPLICATION_CUT || reply->action == REPLICATION_RESTART) {
        rc = cut(p, loop, reply, &err);
    } else {
        if (reply->action == REPLICATION_APPEND) rc = append(p, loop, reply, arena, &err);
        p->high_watermark =
            tm_max(p->high_watermark, tm_min(reply->high_watermark, log_end(p->log).offset));
        log_note_high_watermark(p->log, p->high_watermark);
        log_raise_start_offset(p->log, tm_min(reply->log_start_offset, p->high_watermark));
    }
    node_raise_flag(&p->node->checkpoint_wanted);
    if (log_start_offset(p->log) != start_before) node_raise_flag(&p->node->deletion_wanted);
    /* DeleteRecords waits to hear that the start has moved. */
    bool marks_only = reply->action == REPLICATION_NONE;
    if (marks_only && log_start_offset(p->log) == start_before) return;
    if (reply->action == REPLICATION_APPEND && p->fetch_throttled) book_turn(p, loop, reply);
    if (rc != TM_OK) {
        partition_disk_failed(p, loop, &err);
    } else if (!marks_only && meta_log_end_compare(before, log_end(p->log)) == 0) {
        p->retry_ms = tm_loop_now_ms(loop) + NO_PROGRESS_RETRY_MS;
    }
    p->report_due = true;
    partition_settle(p, loop);
}

void replication_apply(node_partition *p, const node_watcher *fetcher,
                       const wire_replica_data_partition *reply, tm_arena *arena) {
    partition_lock(p);
    if (p->fetch.watcher == fetcher && !p->node->failed) apply(p, fetcher->loop, reply, arena);
    partition_unlock(p);
}
