#include "log/guard.h"

static tm_rc stopped(tm_error *err) {
    tm_fail(err, TM_BUSY, "the log was cut or closed");
    return TM_BUSY;
}

tm_rc log_visit_begin(log_visit *visit, const log_guard *guard, tm_error *err) {
    *visit = (log_visit){.guard = guard, .log = guard->lock(guard->context)};
    if (visit->log == NULL) return stopped(err);
    if (log_make_writable(visit->log, err) != TM_OK) return log_visit_unlock(visit, err->code);
    const log_folder *folder = log_folder_of(visit->log);
    visit->folder = (log_folder){folder->fs, tm_strdup(folder->path)};
    visit->cuts = visit->log->cuts;
    bool has_merged = visit->log->merged.count > 0;
    log_visit_unlock(visit, TM_OK);
    if (!has_merged) return TM_OK;
    TM_TRY(log_visit_sync_names(visit, err));
    return log_visit_remove_merged(visit, err);
}

void log_visit_end(log_visit *visit) {
    TM_ASSERT(visit->log == NULL);
    free(visit->folder.path);
}

tm_rc log_visit_lock(log_visit *visit, tm_error *err) {
    visit->log = visit->guard->lock(visit->guard->context);
    if (visit->log == NULL) return stopped(err);
    if (visit->log->cuts == visit->cuts && !visit->log->sync_failed) return TM_OK;
    return log_visit_unlock(visit, stopped(err));
}

tm_rc log_visit_unlock(log_visit *visit, tm_rc rc) {
    visit->log = NULL;
    visit->guard->unlock(visit->guard->context);
    return rc;
}

tm_rc log_visit_sync_names(log_visit *visit, tm_error *err) {
    tm_error ignored;
    tm_rc rc = log_folder_sync(&visit->folder, err);
    if (rc == TM_OK) return rc;
    if (log_visit_lock(visit, &ignored) != TM_OK) return rc == TM_SYNC_FAILED ? rc : stopped(err);
    return log_visit_unlock(visit, log_note_result(visit->log, rc));
}

tm_rc log_visit_remove_merged(log_visit *visit, tm_error *err) {
    for (;;) {
        TM_TRY(log_visit_lock(visit, err));
        log_offsets *merged = &visit->log->merged;
        if (merged->count == 0) return log_visit_unlock(visit, TM_OK);
        int64_t base = merged->items[merged->count - 1];
        log_file_name name = log_numbered(base, LOG_DATA_SUFFIX);
        tm_file *held = NULL; /* Freeing a large file takes long, so it waits for the unlock. */
        TM_UNUSED tm_rc opened =
            log_folder_open(&visit->folder, name.text, TM_OPEN_EXISTING, &held, err);
        tm_rc rc = log_folder_remove(&visit->folder, name.text, err);
        log_segment_discard_indexes(&visit->folder, base);
        log_folder_discard(&visit->folder, log_numbered(base, LOG_ABORTS_SUFFIX).text);
        merged->count -= rc == TM_OK;
        log_visit_unlock(visit, TM_OK);
        tm_file_retire(held);
        TM_TRY(rc);
    }
}

tm_rc log_visit_checkpoint(log_visit *visit, int64_t offset, tm_error *err) {
    TM_TRY(log_visit_lock(visit, err));
    bool needed = log_recovery_point(visit->log) < offset;
    log_flush *flush = needed ? log_flush_begin(visit->log, LOG_FLUSH_CHECKPOINT) : NULL;
    log_visit_unlock(visit, TM_OK);
    if (flush == NULL) return TM_OK;
    log_flush_run_gently(&flush, 1);
    if (log_visit_lock(visit, err) == TM_OK)
        return log_visit_unlock(visit, log_flush_finish(visit->log, flush, err));
    TM_TRY(log_flush_finish(NULL, flush, err));
    return stopped(err);
}
