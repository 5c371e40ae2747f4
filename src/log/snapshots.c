/* Which producer snapshots a log keeps, and rebuilding from them the producer state and the
 * indexes of aborts. A snapshot is named only once the aborts before it are synced. */
#include "log/snapshots.h"
#include "base/logger.h"

/* The newest may not be durable yet. */
enum { NEWEST_KEPT = 2 };

/* The first of each segment stays too, which bounds what a deep cut has to replay. */
void log_prune_snapshots(log_partition *log) {
    size_t kept = 0, previous_segment = SIZE_MAX;
    for (size_t i = 0; i < log->snapshots.count; i++) {
        int64_t each = log->snapshots.items[i];
        size_t segment =
            each >= log->segments.items[0]->base ? log_find_segment(log, each) : SIZE_MAX;
        if (segment != previous_segment || i + NEWEST_KEPT >= log->snapshots.count) {
            log->snapshots.items[kept++] = each;
        } else {
            log_folder_discard(log_folder_of(log), log_numbered(each, LOG_SNAPSHOT_SUFFIX).text);
        }
        previous_segment = segment;
    }
    log->snapshots.count = kept;
}

tm_rc log_load_snapshot(const log_partition *log, log_producers *producers, int64_t end,
                        int64_t now_ms, int64_t *from, tm_error *err) {
    *from = 0;
    for (size_t i = log->snapshots.count; i-- > 0;) {
        int64_t offset = log->snapshots.items[i];
        if (offset > end) continue;
        /* Without the batches after it, it would refuse a producer's next sequence. */
        if (offset < log->segments.items[0]->base) break;
        tm_buf bytes = {0};
        tm_rc rc = log_folder_read(log_folder_of(log),
                                   log_numbered(offset, LOG_SNAPSHOT_SUFFIX).text, &bytes, err);
        bool sound = rc == TM_OK && log_producers_decode(producers, tm_buf_bytes(&bytes), offset,
                                                         log->config.producers_max, now_ms);
        tm_buf_free(&bytes);
        if (sound) {
            *from = offset;
            break;
        }
        if (rc != TM_OK && rc != TM_NOT_FOUND && rc != TM_CORRUPT) return rc;
        TM_LOG_WARN("skipped a corrupt producer snapshot",
                    TM_STR("directory", log_folder_of(log)->path), TM_I64("offset", offset));
    }
    return TM_OK;
}

static tm_rc replay_segment(log_segment *segment, int64_t from, log_replay_step *step,
                            void *context, tm_error *err) {
    log_scan scan;
    TM_TRY(log_segment_seek(segment, log_before(from), &scan, err));
    for (; log_scan_peek(&scan); log_scan_advance(&scan)) {
        tm_bytes bytes = {0};
        if (wire_batch_is_control(&scan.batch) && !log_scan_load(&scan, &bytes)) break;
        step(context, segment, &scan.batch, bytes);
    }
    tm_rc rc = log_segment_end_scan(segment, &scan);
    if (rc != TM_CORRUPT) return rc;
    TM_LOG_ERROR("producer state was rebuilt around a corrupt batch",
                 TM_STR("cause", err->message));
    return TM_OK;
}

tm_rc log_replay(log_partition *log, int64_t from, const log_segment *last, log_replay_step *step,
                 void *context, tm_error *err) {
    for (size_t i = log_find_segment(log, from); i < log->segments.count; i++) {
        log_segment *segment = log->segments.items[i];
        if (segment->base <= last->base && segment->end > from && segment->size > 0)
            TM_TRY(replay_segment(segment, from, step, context, err));
    }
    return TM_OK;
}

typedef struct {
    log_partition *log;
    int64_t now_ms;
} rebuilding;

static void note_again(void *context, log_segment *segment, const wire_batch *batch,
                       tm_bytes bytes) {
    const rebuilding *work = context;
    log_note_producer(work->log, segment, batch, bytes, work->now_ms);
}

tm_rc log_rebuild_producers(log_partition *log, int64_t now_ms, tm_error *err) {
    int64_t from = 0;
    log_producers_clear(&log->producers);
    TM_TRY(log_load_snapshot(log, &log->producers, log_active(log)->end, now_ms, &from, err));
    while (log->endings.count > 0 &&
           log->endings.items[log->endings.count - 1].marker_offset >= from)
        log->endings.count--;
    TM_EACH (segment, log->segments.items, log->segments.count)
        TM_TRY(log_settle_aborts(log, *segment, from, err));
    return log_replay(log, from, log_active(log), note_again, &(rebuilding){log, now_ms}, err);
}
