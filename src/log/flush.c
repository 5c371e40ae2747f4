/* Syncs a log without holding it. A checkpoint's snapshot is written under a temporary name and
 * renamed at the finish, unless the log was cut meanwhile: its name is the recovery point. */
#include <inttypes.h>
#include <stdio.h>

#include "log/state.h"

enum { SEPARATE_FLUSHES_MAX = 32, RECENT_KEPT = 8 };
enum { TRICKLE_BYTES_MIN = 1 << 20, TRICKLE_BYTES_PER_S_MIN = 4 << 20, TRICKLE_S_MAX = 20 };

struct log_flush {
    log_folder folder;
    uint64_t serial, cuts;
    meta_log_end end;
    int64_t bytes_appended, unsynced_bytes;
    log_file_list segments, others;
    bool syncs_journal, syncs_start, syncs_names, syncs_creation;
    bool is_checkpoint;
    tm_buf snapshot; /* Empty if there is none to write. */
    bool has_run;
    tm_rc rc;
    tm_error *err; /* Set with a failure. */
};

static bool has_unsynced_index(const log_partition *log, const log_segment *segment) {
    return segment->offsets.stamp > log->indexes_flushed ||
           segment->times.stamp > log->indexes_flushed ||
           segment->aborts.stamp > log->indexes_flushed ||
           !log_index_is_written(&segment->aborts) ||
           (segment->size > 0 &&
            !(log_index_is_written(&segment->offsets) && log_index_is_written(&segment->times)));
}

/* Appends make only the last segments unsynced, though the very last may be empty. */
static size_t first_unsynced_segment(const log_partition *log) {
    size_t first = log->segments.count;
    if (log_active(log)->stamp <= log->data_flushed && log_active(log)->size == 0) first--;
    size_t end = first;
    while (first > 0 && log->segments.items[first - 1]->stamp > log->data_flushed) first--;
    return first == end ? log->segments.count : first;
}

void log_list_unsynced(const log_partition *log, log_file_list *out) {
    for (size_t i = first_unsynced_segment(log); i < log->segments.count; i++) {
        tm_file *file = log->segments.items[i]->file;
        if (file != NULL) TM_VEC_PUSH(out, tm_file_ref(file));
    }
}

bool log_needs_flush(const log_partition *log, log_flush_kind kind) {
    uint64_t flushed = log->data_flushed;
    if (log->cut.pending || log->sync_failed || log->journal.stamp > flushed ||
        log->names_stamp > flushed || first_unsynced_segment(log) < log->segments.count) {
        return true;
    }
    if (kind == LOG_FLUSH_DATA) return false;
    if (log_recovery_point(log) < log_active(log)->end || log->journal.copy_is_stale) return true;
    TM_EACH (segment, log->segments.items, log->segments.count) {
        if (has_unsynced_index(log, *segment)) return true;
    }
    return false;
}

static bool take_on(const log_flush *flush, log_stamp *stamp, uint64_t flushed) {
    if (*stamp == LOG_DIRTY) *stamp = flush->serial;
    return *stamp > flushed;
}

static void fail(log_flush *flush, const tm_error *err) {
    if (flush->err == NULL) flush->err = TM_NEW(tm_error);
    *flush->err = *err;
    flush->rc = err->code;
}

static tm_rc gather_data(log_partition *log, log_flush *flush, tm_error *err) {
    uint64_t flushed = log->data_flushed;
    for (size_t i = first_unsynced_segment(log); i < log->segments.count; i++) {
        log_segment *segment = log->segments.items[i];
        if (!take_on(flush, &segment->stamp, flushed)) continue;
        TM_TRY(log_segment_open_file(segment, err));
        TM_VEC_PUSH(&flush->segments, tm_file_ref(segment->file));
    }
    if (take_on(flush, &log->journal.stamp, flushed)) {
        flush->syncs_journal = log->journal.file == NULL;
        if (!flush->syncs_journal) TM_VEC_PUSH(&flush->others, tm_file_ref(log->journal.file));
    }
    flush->syncs_start = take_on(flush, &log->start_stamp, flushed);
    flush->syncs_names = take_on(flush, &log->names_stamp, flushed);
    flush->syncs_creation = take_on(flush, &log->creation_stamp, flushed);
    return TM_OK;
}

static tm_rc gather_checkpoint(log_partition *log, log_flush *flush, tm_error *err) {
    TM_EACH (each, log->segments.items, log->segments.count) {
        if (!has_unsynced_index(log, *each)) continue;
        TM_TRY(log_segment_write_indexes(*each, err));
        log_index *indexes[] = {&(*each)->offsets, &(*each)->times, &(*each)->aborts};
        TM_EACH (index, indexes, TM_COUNT(indexes)) {
            if (take_on(flush, &(*index)->stamp, log->indexes_flushed) && (*index)->file != NULL) {
                TM_VEC_PUSH(&flush->others, tm_file_ref((*index)->file));
            }
        }
    }
    if (log->journal.copy_is_stale) TM_TRY(log_journal_write(&log->journal, err));
    if (log_recovery_point(log) < flush->end.offset)
        log_producers_encode(&log->producers, &flush->snapshot);
    flush->is_checkpoint = flush->syncs_names = true;
    return TM_OK;
}

static log_flush *new_flush(log_partition *log) {
    log_flush *flush = TM_NEW(log_flush);
    *flush = (log_flush){.folder = {log_folder_of(log)->fs, tm_strdup(log_folder_of(log)->path)},
                         .serial = ++log->flushes_begun,
                         .cuts = log->cuts,
                         .end = log_end(log),
                         .bytes_appended = log->bytes_appended,
                         .unsynced_bytes = log->bytes_appended - log->bytes_checkpointed};
    return flush;
}

log_flush *log_flush_begin(log_partition *log, log_flush_kind kind) {
    if (!log_needs_flush(log, kind)) return NULL;
    tm_error err;
    tm_rc rc = log_make_writable(log, &err);
    log_flush *flush = new_flush(log);
    if (rc == TM_OK) rc = gather_data(log, flush, &err);
    if (rc == TM_OK && kind == LOG_FLUSH_CHECKPOINT) {
        rc = gather_checkpoint(log, flush, &err);
        if (rc == TM_NO_SPACE) rc = TM_OK;
    }
    if (rc != TM_OK) fail(flush, &err);
    return flush;
}

static log_file_name temporary_name(const log_flush *flush) {
    char suffix[40];
    (void)snprintf(suffix, sizeof suffix, "%s.%" PRIu64 "%s", LOG_SNAPSHOT_SUFFIX, flush->serial,
                   LOG_TEMPORARY_SUFFIX);
    return log_numbered(flush->end.offset, suffix);
}

static tm_rc write_snapshot(log_flush *flush, tm_error *err) {
    if (flush->snapshot.size == 0) return TM_OK;
    log_file_name name = temporary_name(flush);
    tm_rc rc = log_folder_write(&flush->folder, name.text, tm_buf_bytes(&flush->snapshot), err);
    if (rc != TM_NO_SPACE) return rc;
    log_folder_discard(&flush->folder, name.text);
    tm_buf_free(&flush->snapshot);
    return TM_OK;
}

static tm_rc sync_files(const log_file_list *files, tm_error *err) {
    TM_EACH (file, files->items, files->count) TM_TRY(tm_file_sync(*file, err));
    return TM_OK;
}

static tm_rc sync_if_present(const log_flush *flush, const char *name, tm_error *err) {
    tm_rc rc = log_folder_sync_file(&flush->folder, name, err);
    return rc == TM_NOT_FOUND ? TM_OK : rc;
}

static tm_rc sync_everything(log_flush *flush, tm_error *err) {
    const log_folder *folder = &flush->folder;
    TM_TRY(sync_files(&flush->others, err));
    if (flush->syncs_journal) TM_TRY(sync_if_present(flush, LOG_JOURNAL_FILE, err));
    TM_TRY(sync_files(&flush->segments, err));
    if (flush->syncs_start) TM_TRY(sync_if_present(flush, LOG_START_FILE, err));
    if (flush->syncs_creation) TM_TRY(log_folder_sync_file(folder, LOG_TOPIC_ID_FILE, err));
    TM_TRY(write_snapshot(flush, err));
    if (flush->snapshot.size > 0)
        TM_TRY(log_folder_sync_file(folder, temporary_name(flush).text, err));
    if (flush->syncs_names) TM_TRY(log_folder_sync(folder, err));
    if (!flush->syncs_creation) return TM_OK;
    char *parent = tm_path_parent(folder->path);
    tm_rc rc = tm_fs_sync_directory(folder->fs, parent, err);
    free(parent);
    return rc;
}

void log_flush_run(log_flush *flush) {
    tm_error err;
    if (flush->rc == TM_OK && sync_everything(flush, &err) != TM_OK) fail(flush, &err);
    flush->has_run = true;
}

/* Syncs the volume of the first flush, and completes every flush in the same data directory. */
static void run_on_volume(log_flush *const *flushes, size_t count) {
    tm_error volume_error, err;
    tm_fs *fs = flushes[0]->folder.fs;
    char *parent = tm_path_parent(flushes[0]->folder.path);
    tm_rc rc = tm_fs_sync_volume(fs, parent, &volume_error);
    TM_EACH (each, flushes, count) {
        log_flush *flush = *each;
        char *own_parent = tm_path_parent(flush->folder.path);
        bool covered = !flush->has_run && flush->folder.fs == fs && strcmp(own_parent, parent) == 0;
        free(own_parent);
        if (!covered) continue;
        flush->has_run = true;
        if (rc != TM_OK) {
            fail(flush, &volume_error);
        } else if (sync_files(&flush->segments, &err) != TM_OK) {
            /* Quick by now, and only a file's own sync is sure to report its lost writes. */
            fail(flush, &err);
        }
    }
    free(parent);
}

void log_flush_run_all(log_flush *const *flushes, size_t count) {
    size_t left = 0;
    TM_EACH (flush, flushes, count) left += !(*flush)->has_run;
    TM_EACH (each, flushes, count) {
        log_flush *flush = *each;
        tm_error err;
        if (flush->has_run) continue;
        if (left <= SEPARATE_FLUSHES_MAX) {
            log_flush_run(flush);
            continue;
        }
        if (flush->rc == TM_OK && write_snapshot(flush, &err) != TM_OK) fail(flush, &err);
        flush->has_run = flush->rc != TM_OK;
    }
    for (size_t i = 0; i < count; i++) {
        if (!flushes[i]->has_run) run_on_volume(flushes + i, count - i);
    }
}

int64_t log_trickle_pace_min(int64_t bytes) {
    return tm_max(TRICKLE_BYTES_PER_S_MIN, bytes / TRICKLE_S_MAX);
}

static void trickle(log_flush *flush, int64_t bytes_per_s_min) {
    tm_error err;
    TM_EACH (file, flush->segments.items, flush->segments.count) {
        if (tm_file_trickle(*file, bytes_per_s_min, &err) != TM_OK) fail(flush, &err);
    }
}

void log_flush_run_gently(log_flush *const *flushes, size_t count) {
    int64_t bytes = 0;
    int separate = 0;
    TM_EACH (flush, flushes, count) bytes += (*flush)->unsynced_bytes;
    TM_EACH (each, flushes, count) {
        log_flush *flush = *each;
        if (flush->rc != TM_OK || flush->unsynced_bytes < TRICKLE_BYTES_MIN) continue;
        trickle(flush, log_trickle_pace_min(bytes));
        if (separate++ < SEPARATE_FLUSHES_MAX) log_flush_run(flush); /* Before more is appended. */
        if (flush->rc == TM_SYNC_FAILED) return; /* The node must hear of it at once. */
    }
    log_flush_run_all(flushes, count);
}

/* Keeps an idle log small. */
static void release_memory(log_partition *log) {
    TM_EACH (segment, log->segments.items, log->segments.count) {
        if (has_unsynced_index(log, *segment)) continue;
        log_index_release_file(&(*segment)->offsets);
        log_index_release_file(&(*segment)->times);
        log_index_release_file(&(*segment)->aborts);
    }
    if (log->recent.count > RECENT_KEPT && log->bytes_appended == log->bytes_checkpointed) {
        TM_VEC_REMOVE(&log->recent, 0, log->recent.count - RECENT_KEPT);
        log->recent.items = tm_realloc(log->recent.items, RECENT_KEPT, sizeof(log_boundary));
        log->recent.capacity = RECENT_KEPT;
    }
}

static tm_rc apply(log_partition *log, log_flush *flush, tm_error *err) {
    if (flush->serial > log->data_flushed) {
        log->data_flushed = flush->serial;
        log->durable_end = flush->end;
    }
    if (log->journal.stamp <= log->data_flushed) log_journal_release_file(&log->journal);
    if (!flush->is_checkpoint) return TM_OK;
    if (flush->serial > log->indexes_flushed) log->indexes_flushed = flush->serial;
    if (flush->snapshot.size > 0 && flush->end.offset > log_recovery_point(log)) {
        tm_rc rc =
            log_folder_rename(&flush->folder, temporary_name(flush).text,
                              log_numbered(flush->end.offset, LOG_SNAPSHOT_SUFFIX).text, err);
        if (rc != TM_OK) return rc == TM_NO_SPACE ? TM_OK : rc;
        tm_buf_free(&flush->snapshot);
        TM_VEC_PUSH(&log->snapshots, flush->end.offset);
        log_prune_snapshots(log);
    }
    if (log_recovery_point(log) == flush->end.offset)
        log->bytes_checkpointed = flush->bytes_appended;
    release_memory(log);
    return TM_OK;
}

void log_file_list_free(log_file_list *files) {
    TM_EACH (file, files->items, files->count) tm_file_unref(*file);
    TM_VEC_FREE(files);
}

tm_rc log_flush_finish(log_partition *log, log_flush *flush, tm_error *err) {
    /* A closed log's directory may be gone, and then only a failed sync matters. */
    tm_rc rc = log != NULL || flush->rc == TM_SYNC_FAILED ? flush->rc : TM_OK;
    if (rc != TM_OK) *err = *flush->err;
    if (log != NULL) {
        if (rc == TM_OK && log->sync_failed) rc = log_make_writable(log, err);
        if (rc == TM_OK && flush->has_run && flush->cuts == log->cuts) rc = apply(log, flush, err);
        if (flush->has_run && flush->snapshot.size > 0)
            log_folder_discard(&flush->folder, temporary_name(flush).text);
        log_note_result(log, rc);
    }
    log_file_list_free(&flush->segments);
    log_file_list_free(&flush->others);
    tm_buf_free(&flush->snapshot);
    free(flush->folder.path);
    free(flush->err);
    free(flush);
    return rc;
}

tm_rc log_sync_in_place(log_partition *log, tm_error *err) {
    log_flush *flush = new_flush(log);
    if (gather_data(log, flush, err) != TM_OK) fail(flush, err);
    log_flush_run(flush);
    return log_flush_finish(log, flush, err);
}
