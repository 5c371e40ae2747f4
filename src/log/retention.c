/* Deletes old segments: the oldest first, and each durably before the next, so that no crash leaves
 * a hole that would look like damage. */
#include "log/guard.h"

int64_t log_retained_start(const log_partition *log, log_retention limits, int64_t high_watermark,
                           int64_t now_ms) {
    int64_t start = log->start_offset, bytes = log->bytes;
    int64_t stable = log_stable_offset(log, high_watermark);
    TM_EACH (each, log->segments.items, log->segments.count) {
        const log_segment *segment = *each;
        bytes -= segment->size;
        bool too_old =
            limits.age_ms_max >= 0 && now_ms - log_segment_newest_ms(segment) > limits.age_ms_max;
        bool too_much = limits.bytes_max >= 0 && bytes >= limits.bytes_max;
        if (segment->end > start && (segment->end > stable || !(too_old || too_much))) break;
        start = tm_max(start, segment->end);
    }
    return start;
}

static bool oldest_is_deleted(const log_partition *log) {
    const log_segment *oldest = log->segments.items[0];
    return oldest->end <= log->start_offset && (oldest->size > 0 || log->segments.count > 1);
}

static bool file_is_due(const log_partition *log, int64_t now_ms) {
    return log->deleted.count > 0 && log->deleted.items[0].due_ms <= now_ms;
}

bool log_has_segments_to_delete(const log_partition *log, int64_t now_ms) {
    return oldest_is_deleted(log) || file_is_due(log, now_ms);
}

/* Freeing a large file takes long, so *held keeps it until the lock has been left. */
static tm_rc unlink_oldest(log_partition *log, int64_t delay_ms, int64_t now_ms, tm_file **held,
                           tm_error *err) {
    const log_folder *folder = log_folder_of(log);
    log_segment *oldest = log->segments.items[0];
    tm_error ignored;
    if (log_segment_open_file(oldest, &ignored) == TM_OK) *held = tm_file_ref(oldest->file);
    if (delay_ms > 0 && *held != NULL) {
        TM_TRY(log_folder_rename(folder, log_segment_name(oldest).text,
                                 log_numbered(oldest->base, LOG_DELETED_SUFFIX).text, err));
        TM_VEC_PUSH(
            &log->deleted,
            (log_deleted_file){oldest->base, now_ms + tm_min(delay_ms, INT64_MAX - now_ms)});
    } else {
        TM_TRY(log_folder_remove(folder, log_segment_name(oldest).text, err));
    }
    log_segment_discard_indexes(folder, oldest->base);
    log->bytes -= oldest->size;
    log_segment_free(oldest);
    TM_VEC_REMOVE(&log->segments, 0, 1);
    log_journal_forget_below(&log->journal, log->segments.items[0]->base);
    log_prune_snapshots(log);
    return TM_OK;
}

/* Sets *end to where the oldest segment ends, or to -1 if it stays. */
static tm_rc choose(log_visit *visit, int64_t *end, tm_error *err) {
    TM_TRY(log_visit_lock(visit, err));
    log_partition *log = visit->log;
    if (log->start_is_unwritten) log_write_start(log); /* The last deletion may have made room. */
    *end = oldest_is_deleted(log) ? log->segments.items[0]->end : -1;
    return log_visit_unlock(visit,
                            *end >= 0 && log->segments.count == 1 ? log_roll(log, err) : TM_OK);
}

/* Cutting it down must wait until no crash can bring its name back: it would pass for damage. */
static tm_rc retire_if_removed(log_visit *visit, tm_file *file, tm_rc removal, tm_error *err) {
    tm_rc rc = removal == TM_OK ? log_visit_sync_names(visit, err) : removal;
    (rc == TM_OK ? tm_file_retire : tm_file_unref)(file);
    return rc;
}

/* Only once no crash can bring the batches back, which would then pass for committed. */
static tm_rc discard_aborts(log_visit *visit, int64_t base, tm_error *err) {
    TM_TRY(log_visit_lock(visit, err));
    log_folder_discard(&visit->folder, log_numbered(base, LOG_ABORTS_SUFFIX).text);
    return log_visit_unlock(visit, TM_OK);
}

static tm_rc delete_segments(log_visit *visit, int64_t delay_ms, int64_t now_ms, int32_t *deleted,
                             tm_error *err) {
    for (;; ++*deleted) {
        int64_t end = -1;
        TM_TRY(choose(visit, &end, err));
        if (end < 0) return TM_OK;
        /* The producer state must outlive the batches, and the next segment's name the LEO. */
        TM_TRY(log_visit_checkpoint(visit, end, err));
        TM_TRY(log_visit_sync_names(visit, err));
        TM_TRY(log_visit_lock(visit, err));
        tm_file *held = NULL;
        int64_t base = visit->log->segments.items[0]->base;
        bool has_aborts = visit->log->segments.items[0]->aborts.exists;
        tm_rc rc = log_visit_unlock(visit, unlink_oldest(visit->log, delay_ms, now_ms, &held, err));
        TM_TRY(retire_if_removed(visit, held, rc, err));
        if (has_aborts) TM_TRY(discard_aborts(visit, base, err));
    }
}

static tm_rc remove_due_files(log_visit *visit, int64_t now_ms, tm_error *err) {
    for (;;) {
        TM_TRY(log_visit_lock(visit, err));
        log_partition *log = visit->log;
        if (!file_is_due(log, now_ms)) return log_visit_unlock(visit, TM_OK);
        log_file_name name = log_numbered(log->deleted.items[0].base, LOG_DELETED_SUFFIX);
        TM_VEC_REMOVE(&log->deleted, 0, 1);
        log_visit_unlock(visit, TM_OK);
        tm_file *held = NULL;
        TM_UNUSED tm_rc opened =
            log_folder_open(&visit->folder, name.text, TM_OPEN_EXISTING, &held, err);
        TM_TRY(
            retire_if_removed(visit, held, log_folder_remove(&visit->folder, name.text, err), err));
    }
}

tm_rc log_delete_segments(const log_guard *guard, int64_t delay_ms, int64_t now_ms,
                          int32_t *deleted, tm_error *err) {
    log_visit visit;
    *deleted = 0;
    tm_rc rc = log_visit_begin(&visit, guard, err);
    if (rc == TM_OK) rc = remove_due_files(&visit, now_ms, err);
    if (rc == TM_OK) rc = delete_segments(&visit, delay_ms, now_ms, deleted, err);
    log_visit_end(&visit);
    return rc;
}
