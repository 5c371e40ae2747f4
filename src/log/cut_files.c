/* Makes a log's files match a cut that it shows. Every step can be repeated, and their order leaves
 * a prefix of the old log after a crash: snapshots go first, then batches, then markers. */
#include <inttypes.h>
#include <stdio.h>

#include "base/logger.h"
#include "log/state.h"

enum { COPY_BYTES = 256 << 10 };

typedef struct {
    log_partition *log;
    const log_folder *folder;
    tm_fs_listing listing;
    int64_t quarantine_number;
    bool names_changed;
} cutting;

static tm_rc sync_names(cutting *work, tm_error *err) {
    if (!work->names_changed) return TM_OK;
    work->names_changed = false;
    return log_folder_sync(work->folder, err);
}

static tm_rc remove_file(cutting *work, const char *name, tm_error *err) {
    work->names_changed = true;
    return log_folder_remove(work->folder, name, err);
}

static bool has_segment(const log_partition *log, int64_t base) {
    return !log->cut.resets && log->segments.items[log_find_segment(log, base)]->base == base;
}

/* Their merger is durable first. Once it is cut, they would no longer lie within it. */
static tm_rc remove_merged(cutting *work, tm_error *err) {
    log_offsets *merged = &work->log->merged;
    if (merged->count > 0) TM_TRY(log_folder_sync(work->folder, err));
    for (; merged->count > 0; merged->count--) {
        TM_TRY(log_folder_remove(
            work->folder, log_numbered(merged->items[merged->count - 1], LOG_DATA_SUFFIX).text,
            err));
    }
    return TM_OK;
}

/* A snapshot beyond the end would make the cut look like damage. */
static tm_rc remove_snapshots(cutting *work, tm_error *err) {
    const log_partition *log = work->log;
    TM_EACH (entry, work->listing.entries.items, work->listing.entries.count) {
        int64_t offset = 0;
        const char *suffix = log_parse_numbered(entry->name, &offset);
        if (suffix == NULL || strcmp(suffix, LOG_SNAPSHOT_SUFFIX) != 0) continue;
        if (log->cut.resets || offset > log_active(log)->end)
            TM_TRY(remove_file(work, entry->name, err));
    }
    if (log->cut.resets) TM_TRY(remove_file(work, LOG_START_FILE, err));
    /* Even if they went in an earlier attempt, or an earlier run. */
    work->names_changed = true;
    return sync_names(work, err);
}

static int64_t next_quarantine_number(const tm_fs_listing *listing) {
    int64_t next = 1;
    TM_EACH (entry, listing->entries.items, listing->entries.count) {
        int64_t offset = 0, number = 0;
        const char *suffix = log_parse_numbered(entry->name, &offset);
        if (suffix == NULL || !log_has_suffix(suffix, LOG_QUARANTINE_SUFFIX)) continue;
        tm_str rest = tm_str_of(suffix + 1);
        if (log_take_number(&rest, '.', &number) && number < INT32_MAX)
            next = tm_max(next, number + 1);
    }
    return next;
}

static log_file_name quarantine_name(const cutting *work, int64_t offset, bool is_tail) {
    char suffix[40];
    (void)snprintf(suffix, sizeof suffix, ".%d.%s%s", (int)work->quarantine_number,
                   is_tail ? "tail" : "log", LOG_QUARANTINE_SUFFIX);
    return log_numbered(offset, suffix);
}

static tm_rc copy_bytes(tm_file *from, int64_t start, int64_t end, tm_file *to, tm_error *err) {
    uint8_t *buffer = tm_alloc(COPY_BYTES, 1);
    tm_rc rc = TM_OK;
    for (int64_t at = start; at < end && rc == TM_OK; at += COPY_BYTES) {
        size_t size = (size_t)tm_min(end - at, COPY_BYTES);
        rc = tm_file_read(from, at, buffer, size, err);
        if (rc == TM_OK) rc = tm_file_write(to, at - start, (tm_bytes){buffer, size}, err);
    }
    free(buffer);
    return rc == TM_OK ? tm_file_sync(to, err) : rc;
}

static tm_rc quarantine_tail(cutting *work, int64_t file_bytes, tm_error *err) {
    log_segment *segment = log_active(work->log);
    log_file_name name = quarantine_name(work, segment->end, true);
    tm_file *copy;
    TM_TRY(log_folder_open(work->folder, name.text, TM_OPEN_CREATE, &copy, err));
    tm_rc rc = copy_bytes(segment->file, segment->size, file_bytes, copy, err);
    tm_file_unref(copy);
    if (rc != TM_OK) {
        log_folder_discard(work->folder, name.text);
        return rc;
    }
    work->names_changed = true;
    TM_LOG_WARN("kept the bytes that were cut", TM_STR("directory", work->folder->path),
                TM_STR("file", name.text), TM_I64("bytes", file_bytes - segment->size));
    return TM_OK;
}

static tm_rc remove_later_segments(cutting *work, tm_error *err) {
    const log_partition *log = work->log;
    for (size_t i = work->listing.entries.count; i-- > 0;) {
        const tm_fs_entry *entry = &work->listing.entries.items[i];
        int64_t base = 0;
        const char *suffix = log_parse_numbered(entry->name, &base);
        if (suffix == NULL || has_segment(log, base)) continue;
        bool is_data = strcmp(suffix, LOG_DATA_SUFFIX) == 0;
        if (is_data && log->cut.quarantines && entry->size > 0 && base >= log_active(log)->end) {
            work->names_changed = true;
            TM_TRY(log_folder_rename(work->folder, entry->name,
                                     quarantine_name(work, base, false).text, err));
        } else if (is_data || log_is_index_suffix(suffix)) {
            TM_TRY(remove_file(work, entry->name, err));
        }
    }
    return sync_names(work, err);
}

/* Finds the largest timestamp and the last index entries of what is left. */
static tm_rc measure_again(log_segment *segment, tm_error *err) {
    log_segment shown = *segment;
    tm_rc rc = log_segment_rewind(segment, shown.size, err);
    if (rc == TM_OK) {
        log_scan scan =
            log_scan_new(segment->file, shown.size, (log_boundary){segment->end, segment->size},
                         segment->layout->has_gaps, err);
        for (; log_scan_peek(&scan); log_scan_advance(&scan))
            log_segment_note(segment, &scan.batch);
        rc = log_scan_end(&scan);
    }
    if (segment->size != shown.size) segment->largest.value = shown.largest.value;
    segment->size = shown.size;
    segment->end = shown.end;
    return rc;
}

/* Entries for batches that are gone must not come back and describe their successors. */
static tm_rc cut_index(log_index *index, tm_error *err) {
    if (!index->has_stale_tail) return TM_OK;
    tm_rc rc = log_index_write(index, err);
    if (rc != TM_OK && (rc != TM_NO_SPACE || index->file == NULL)) return rc;
    return tm_file_sync(index->file, err);
}

static tm_rc cut_batches(cutting *work, tm_error *err) {
    log_segment *segment = log_active(work->log);
    int64_t file_bytes = 0;
    if (segment->file == NULL) {
        TM_TRY(log_folder_open(work->folder, log_segment_name(segment).text, TM_OPEN_CREATE,
                               &segment->file, err));
    }
    TM_TRY(tm_file_size(segment->file, &file_bytes, err));
    if (file_bytes > segment->size && work->log->cut.quarantines)
        TM_TRY(quarantine_tail(work, file_bytes, err));
    TM_TRY(remove_later_segments(work, err));
    if (file_bytes > segment->size) TM_TRY(tm_file_truncate(segment->file, segment->size, err));
    TM_TRY(tm_file_sync(segment->file, err));
    TM_TRY(measure_again(segment, err));
    TM_TRY(cut_index(&segment->times, err));
    return cut_index(&segment->offsets, err);
}

/* The old markers go before the new segment appears, and the new marker comes after it. */
static tm_rc start_afresh(cutting *work, tm_error *err) {
    log_partition *log = work->log;
    tm_file *journal;
    TM_TRY(log_folder_open(work->folder, LOG_JOURNAL_FILE, TM_OPEN_CREATE, &journal, err));
    tm_rc rc = tm_file_truncate(journal, 0, err);
    if (rc == TM_OK) rc = tm_file_sync(journal, err);
    tm_file_unref(journal);
    TM_TRY(rc);
    TM_TRY(remove_later_segments(work, err));
    TM_TRY(log_folder_touch(work->folder, log_segment_name(log_active(log)).text, err));
    log->cut.resets = false;
    log->start_stamp = 0;
    tm_fs_listing_free(&work->listing);
    return log_folder_sync(work->folder, err);
}

/* Lowers an offset that is stored in a file of its own. */
static tm_rc lower_offset(cutting *work, const char *name, int64_t offset, tm_error *err) {
    int64_t stored = 0;
    if (tm_fs_listing_find(&work->listing, name) == NULL) return TM_OK;
    TM_TRY(log_read_offset(work->folder, name, &stored, err));
    if (stored > offset) TM_TRY(log_write_offset(work->folder, name, offset, err));
    return log_folder_sync_file(work->folder, name, err);
}

/* With the snapshots gone, only this file tells deleted segments from ones that a crash has lost.
 */
static tm_rc keep_proof_of_deletion(cutting *work, tm_error *err) {
    const log_partition *log = work->log;
    int64_t first = log->segments.items[0]->base, stored = 0;
    if (log->cut.resets || first == 0) return TM_OK;
    if (tm_fs_listing_find(&work->listing, LOG_START_FILE) != NULL)
        TM_TRY(log_read_offset(work->folder, LOG_START_FILE, &stored, err));
    if (stored < first) {
        TM_TRY(log_write_offset(work->folder, LOG_START_FILE, first, err));
        TM_TRY(log_folder_sync_file(work->folder, LOG_START_FILE, err));
    }
    return log_folder_sync(work->folder, err);
}

static tm_rc run_steps(cutting *work, tm_error *err) {
    log_partition *log = work->log;
    /* After kill -9 the files may show a cut that is not yet synced. This tells the next start. */
    tm_rc rc = log_folder_touch(work->folder, LOG_CUTTING_FILE, err);
    if (rc != TM_OK && rc != TM_NO_SPACE) return rc;
    if (log->damaged) {
        TM_TRY(log_folder_touch(work->folder, LOG_DAMAGED_FILE, err));
        TM_TRY(log_folder_sync(work->folder, err));
    }
    TM_TRY(remove_merged(work, err));
    TM_TRY(tm_fs_list(work->folder->fs, work->folder->path, &work->listing, err));
    work->quarantine_number = next_quarantine_number(&work->listing);
    TM_TRY(lower_offset(work, LOG_START_FILE, log->start_offset, err));
    TM_TRY(lower_offset(work, LOG_COMPACTED_FILE, log->compacted_end, err));
    TM_TRY(keep_proof_of_deletion(work, err));
    TM_TRY(remove_snapshots(work, err));
    if (log->cut.resets) TM_TRY(start_afresh(work, err));
    TM_TRY(cut_batches(work, err));
    log->cut.quarantines = false;
    TM_TRY(log_journal_write(&log->journal, err));
    log->journal.stamp = log->names_stamp = LOG_DIRTY;
    TM_TRY(log_sync_in_place(log, err));
    if (log->cut.producers_are_stale) TM_TRY(log_rebuild_producers(log, log->cut.now_ms, err));
    return log_folder_remove(work->folder, LOG_CUTTING_FILE, err);
}

tm_rc log_complete_cut(log_partition *log, tm_error *err) {
    cutting work = {.log = log, .folder = log_folder_of(log)};
    tm_rc rc = run_steps(&work, err);
    tm_fs_listing_free(&work.listing);
    if (rc != TM_OK)
        return log_note_result(
            log, tm_wrap(err, "could not complete a cut at offset %" PRId64, log_active(log)->end));
    log->cut = (log_cut){.now_ms = log->cut.now_ms};
    return TM_OK;
}
