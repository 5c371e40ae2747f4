/* Decides where a log is cut, and shows the cut in memory. cut_files.c makes it so on disk. */
#include <inttypes.h>

#include "base/logger.h"
#include "log/state.h"

static void drop_segments_from(log_partition *log, size_t first) {
    while (log->segments.count > first)
        log_segment_free(log->segments.items[--log->segments.count]);
}

void log_show_cut(log_partition *log, size_t last, int32_t epoch_max, int64_t now_ms) {
    drop_segments_from(log, last + 1);
    int64_t end = log_active(log)->end;
    log_journal_cut(&log->journal, epoch_max, end);
    while (log->snapshots.count > 0 && log->snapshots.items[log->snapshots.count - 1] > end) {
        log->snapshots.count--;
        log->cut.producers_are_stale = true; /* A snapshot does not say where markers lie. */
    }
    log->bytes = 0;
    TM_EACH (segment, log->segments.items, log->segments.count) log->bytes += (*segment)->size;
    log->start_offset = tm_min(log->start_offset, end);
    log->compacted_end = tm_min(log->compacted_end, end);
    log->durable_end = (meta_log_end){(int32_t)tm_min(log->durable_end.epoch, log_end(log).epoch),
                                      tm_min(log->durable_end.offset, end)};
    log->copy_start = log->copy_start_for = 0;
    log_reset_recent(log);
    log->cuts++;
    log->cut.pending = true;
    log->cut.now_ms = now_ms;
    log->cut.producers_are_stale |= log->producers.end > end;
}

tm_rc log_make_writable(log_partition *log, tm_error *err) {
    if (log->sync_failed) {
        return tm_fail(err, TM_SYNC_FAILED, "a sync of \"%s\" has failed",
                       log_folder_of(log)->path);
    }
    return log->cut.pending ? log_complete_cut(log, err) : TM_OK;
}

tm_rc log_undo_write(log_partition *log, int64_t now_ms, tm_error *err) {
    tm_error undoing;
    log_show_cut(log, log->segments.count - 1, INT32_MAX, now_ms);
    if (log_complete_cut(log, &undoing) == TM_SYNC_FAILED) *err = undoing;
    return err->code;
}

/* Ends the segment before the batch that holds the offset, or before a bad header on the way. */
static tm_rc shorten(log_segment *segment, int64_t offset, bool *met_damage, tm_error *err) {
    log_scan scan;
    if (offset >= segment->end) return TM_OK;
    TM_TRY(log_segment_seek(segment, log_before(offset), &scan, err));
    *met_damage = scan.problem != NULL && scan.at.offset < offset;
    if (log_segment_end_scan(segment, &scan) != TM_OK && *met_damage) {
        TM_LOG_ERROR("a cut met a corrupt batch", TM_STR("cause", err->message));
    }
    segment->end = scan.at.offset;
    segment->size = scan.at.position;
    log_index_cut(&segment->offsets, segment->end);
    log_index_cut(&segment->times, segment->end);
    return TM_OK;
}

static tm_rc cut(log_partition *log, int64_t offset, int32_t epoch, bool damaged, int64_t now_ms,
                 tm_error *err) {
    /* Below its first segment, a log knows nothing of where epochs start. */
    if (offset < log->segments.items[0]->base && !damaged) return log_reset(log, 0, -1, err);
    size_t last = log_find_segment(log, offset);
    bool met_damage = false;
    TM_TRY(shorten(log->segments.items[last], offset, &met_damage, err));
    log->damaged |= damaged || met_damage;
    log->cut.quarantines |= damaged || met_damage;
    log_show_cut(log, last, epoch, now_ms);
    return log_make_writable(log, err);
}

tm_rc log_truncate(log_partition *log, int64_t offset, int32_t epoch, int64_t now_ms,
                   tm_error *err) {
    meta_log_end end = log_end(log);
    if (offset >= end.offset && epoch >= end.epoch) return log_make_writable(log, err);
    return cut(log, tm_min(offset, log_epoch_end(log, epoch).offset), epoch, false, now_ms, err);
}

tm_rc log_quarantine(log_partition *log, int64_t offset, int64_t now_ms, tm_error *err) {
    return cut(log, offset, INT32_MAX, true, now_ms, err);
}

tm_rc log_reset(log_partition *log, int64_t offset, int32_t epoch, tm_error *err) {
    if (offset < 0 || offset > LOG_OFFSET_MAX)
        return tm_fail(err, TM_INVALID, "no log can start at offset %" PRId64, offset);
    /* First empty it where it stands, so that a crash leaves a prefix of the old log. */
    log_segment *first = log->segments.items[0];
    bool met_damage = false;
    if (!log->cut.resets) {
        TM_TRY(shorten(first, first->base, &met_damage, err));
        log_show_cut(log, 0, INT32_MAX, log->cut.now_ms);
        TM_TRY(log_make_writable(log, err));
    }
    drop_segments_from(log, 0);
    TM_VEC_PUSH(&log->segments, log_segment_new(&log->layout, offset));
    log_producers_clear(&log->producers);
    log->snapshots.count = log->endings.count = 0;
    log->start_offset = offset;
    log->compacted_end = 0;
    log->cut.resets = true;
    log_show_cut(log, 0, -1, log->cut.now_ms);
    if (epoch >= 0) log_journal_add(&log->journal, (log_marker){epoch, offset});
    return log_make_writable(log, err);
}

tm_rc log_clear_damage(log_partition *log, tm_error *err) {
    if (!log->damaged) return TM_OK;
    TM_TRY(log_make_writable(log, err));
    TM_TRY(log_folder_remove(log_folder_of(log), LOG_DAMAGED_FILE, err));
    TM_TRY(log_note_result(log, log_folder_sync(log_folder_of(log), err)));
    log->damaged = false;
    return TM_OK;
}
