/* Opens a log. What lies below the recovery point was synced, so only the end of each such segment
 * is checked, and anything wrong there is damage. What lies above it is read in full. */
#include "base/logger.h"
#include "log/state.h"
#include "log/tail.h"

typedef struct {
    log_partition *log;
    const log_options *options;
    tm_fs_listing listing;
    log_offsets bases;
    int64_t recovery_point;
    bool journal_intact;
    bool must_cut;
    /* What ended the log early, if anything. */
    const char *problem;
    log_tail tail;
    bool lacks_marker;
} recovery;

static int64_t size_of(const recovery *work, int64_t base, const char *suffix) {
    const tm_fs_entry *entry = tm_fs_listing_find(&work->listing, log_numbered(base, suffix).text);
    return entry != NULL ? entry->size : -1;
}

static bool has_file(const recovery *work, const char *name) {
    return tm_fs_listing_find(&work->listing, name) != NULL;
}

static void sort_files(recovery *work) {
    log_partition *log = work->log;
    TM_EACH (entry, work->listing.entries.items, work->listing.entries.count) {
        int64_t offset = 0;
        const char *suffix = log_parse_numbered(entry->name, &offset);
        if (log_has_suffix(entry->name, LOG_TEMPORARY_SUFFIX) ||
            log_has_suffix(entry->name, LOG_DELETED_SUFFIX)) {
            log_folder_discard(log_folder_of(log), entry->name);
            continue;
        }
        if (suffix == NULL) continue;
        if (strcmp(suffix, LOG_DATA_SUFFIX) == 0) {
            TM_VEC_PUSH(&work->bases, offset);
        } else if (strcmp(suffix, LOG_SNAPSHOT_SUFFIX) == 0) {
            TM_VEC_PUSH(&log->snapshots, offset);
            work->recovery_point = offset;
        } else if (log_is_index_suffix(suffix) && size_of(work, offset, LOG_DATA_SUFFIX) < 0) {
            log_folder_discard(log_folder_of(log), entry->name);
        }
    }
}

static void adopt_index(const recovery *work, log_index *index, bool is_synced) {
    const tm_fs_entry *entry = tm_fs_listing_find(&work->listing, log_index_name(index).text);
    if (entry == NULL) return;
    log_index_adopt(index, entry->size);
    if (!is_synced) log_index_cut_unsynced(index, work->recovery_point);
}

/* A batch above the recovery point whose marker is missing ends the log: adding that marker could
 * leave out those of empty epochs before it, which an election may rest on (R3). */
static bool check_epoch(recovery *work, log_scan *scan) {
    log_journal *journal = &work->log->journal;
    int32_t epoch = scan->batch.leader_epoch;
    if (epoch == log_journal_at(journal, scan->batch.base_offset).epoch) return true;
    log_marker newest = log_journal_newest(journal);
    work->lacks_marker = epoch > newest.epoch && scan->at.offset >= newest.start;
    scan->problem = work->lacks_marker ? "the batch's epoch has no marker"
                                       : "the batch's epoch is not its marker's";
    return false;
}

static int64_t synced_end(const recovery *work) {
    return tm_max(work->recovery_point, work->options->known_end);
}

/* Nobody reads a batch below the log start, so damage within one must not cost the records after
 * it. The last synced batch is always checked: the log end takes its epoch from it. */
static bool is_deleted(const recovery *work, const wire_batch *batch) {
    int64_t end = wire_batch_end_offset(batch);
    return end <= work->log->start_offset && end < synced_end(work);
}

/* Reads on from the last indexed batch. If that very batch is bad, its entry is dropped, and a gap
 * before it leaves unknown where the sound batches end. */
static tm_rc read_from_index(recovery *work, log_segment *segment, bool is_synced,
                             bool *end_is_known, tm_error *err) {
    log_partition *log = work->log;
    int64_t file_bytes = size_of(work, segment->base, LOG_DATA_SUFFIX);
    TM_TRY(log_segment_rewind(segment, file_bytes, err));
    log_scan scan =
        log_scan_new(segment->file, file_bytes, (log_boundary){segment->end, segment->size},
                     log->layout.has_gaps, err);
    int64_t resumed_at = segment->size;
    work->lacks_marker = false;
    tm_bytes bytes;
    while (log_scan_peek(&scan) &&
           (is_deleted(work, &scan.batch) ||
            ((is_synced || log_scan_load(&scan, &bytes)) && check_epoch(work, &scan)))) {
        log_segment_note(segment, &scan.batch);
        if (segment->end > work->recovery_point) {
            segment->stamp = LOG_DIRTY;
            log->bytes_appended += (int64_t)scan.batch.size;
        }
        log_scan_advance(&scan);
    }
    work->problem = scan.problem;
    *end_is_known = scan.problem == NULL || !log->layout.has_gaps || resumed_at == 0 ||
                    segment->size > resumed_at;
    if (scan.problem != NULL) {
        work->tail = log_examine_tail(&scan);
        log_index_cut(&segment->offsets, segment->end);
        log_index_cut(&segment->times, segment->end);
    }
    return log_scan_end(&scan);
}

static tm_rc load_segment(recovery *work, log_segment *segment, bool is_synced, tm_error *err) {
    int64_t file_bytes = size_of(work, segment->base, LOG_DATA_SUFFIX);
    segment->written_ms = work->options->now_ms;
    adopt_index(work, &segment->offsets, is_synced);
    adopt_index(work, &segment->times, is_synced);
    adopt_index(work, &segment->aborts, true); /* Rebuilding the producer state cuts it. */
    segment->aborts_unchecked = segment->aborts.exists;
    segment->aborts_lost = !segment->aborts.exists && !segment->offsets.exists;
    if (file_bytes <= 0) {
        log_index_clear(&segment->offsets);
        log_index_clear(&segment->times);
        return TM_OK;
    }
    for (bool end_is_known = false; !end_is_known;)
        TM_TRY(read_from_index(work, segment, is_synced, &end_is_known, err));
    return TM_OK;
}

/* Compaction replaces the first of several segments with their merger, and then removes the rest.
 */
static size_t skip_merged(recovery *work, size_t next) {
    int64_t end = log_active(work->log)->end;
    size_t after = next;
    while (after < work->bases.count && work->bases.items[after] < end) after++;
    if (after == next || !work->log->layout.has_gaps || after == work->bases.count ||
        work->bases.items[after] != end) {
        return next;
    }
    work->must_cut = true;
    for (; next < after; next++) TM_VEC_PUSH(&work->log->merged, work->bases.items[next]);
    return after;
}

static tm_rc load_segments(recovery *work, tm_error *err) {
    log_partition *log = work->log;
    for (size_t i = 0; i < work->bases.count;) {
        log_segment *segment = log_segment_new(&log->layout, work->bases.items[i++]);
        TM_VEC_PUSH(&log->segments, segment);
        bool is_last = i == work->bases.count;
        TM_TRY(load_segment(work, segment, !is_last && work->bases.items[i] <= work->recovery_point,
                            err));
        if (is_last || work->problem != NULL) break;
        i = skip_merged(work, i);
        if (segment->end != work->bases.items[i]) {
            work->problem = "the next segment does not start where this one ends";
            work->tail.is_cut_short = segment->end < work->bases.items[i];
            break;
        }
        log_segment_seal(segment);
        log_segment_release_files(segment);
    }
    return TM_OK;
}

static void unload_segments(recovery *work) {
    log_partition *log = work->log;
    while (log->segments.count > 0) log_segment_free(log->segments.items[--log->segments.count]);
    log->bytes_appended = 0;
    log->merged.count = 0;
    work->problem = NULL;
    work->lacks_marker = false;
    work->tail = (log_tail){0};
}

static tm_rc add_markers_of(recovery *work, int64_t base, tm_error *err) {
    log_journal *journal = &work->log->journal;
    tm_file *file;
    TM_TRY(log_folder_open(journal->folder, log_numbered(base, LOG_DATA_SUFFIX).text,
                           TM_OPEN_EXISTING, &file, err));
    log_scan scan = log_scan_new(file, size_of(work, base, LOG_DATA_SUFFIX),
                                 (log_boundary){base, 0}, work->log->layout.has_gaps, err);
    for (; log_scan_peek(&scan); log_scan_advance(&scan)) {
        log_marker newest = log_journal_newest(journal);
        if (scan.batch.leader_epoch > newest.epoch && scan.at.offset >= newest.start) {
            log_journal_add(journal, (log_marker){scan.batch.leader_epoch, scan.at.offset});
        }
    }
    tm_file_unref(file);
    return log_scan_end(&scan);
}

/* The journal has lost markers that were synced. Those of empty epochs are gone for good. */
static tm_rc rebuild_markers(recovery *work, tm_error *err) {
    TM_LOG_ERROR("the epoch journal is damaged; rebuilding it from the batches",
                 TM_STR("directory", work->options->path));
    unload_segments(work);
    TM_EACH (base, work->bases.items, work->bases.count) TM_TRY(add_markers_of(work, *base, err));
    return load_segments(work, err);
}

static bool has_later_batches(const recovery *work) {
    TM_EACH (base, work->bases.items, work->bases.count) {
        if (*base > log_active(work->log)->base && size_of(work, *base, LOG_DATA_SUFFIX) > 0)
            return true;
    }
    return false;
}

/* Decides what an early end means, and says so. */
static void judge(recovery *work) {
    log_partition *log = work->log;
    const log_segment *segment = log_active(log);
    if (work->problem == NULL && segment->end >= synced_end(work)) return;
    log_tail tail = work->tail;
    bool more_follows = tail.has_batches || has_later_batches(work);
    bool like_a_crash =
        tail.looks_unwritten || work->lacks_marker || (tail.is_cut_short && !tail.has_batches);
    bool damaged = segment->end < synced_end(work) || (more_follows && !like_a_crash);
    work->must_cut = true;
    log->damaged |= damaged;
    log->cut.quarantines = damaged || more_follows || !tail.is_cut_short;
    log->lost_more_than_a_tail |= damaged || more_follows || !like_a_crash;

    char *path = tm_format("%s/%s", work->options->path, log_segment_name(segment).text);
    const char *cause =
        work->problem != NULL ? work->problem : "the log ends before its recovery point";
    int64_t bytes = tm_max(size_of(work, segment->base, LOG_DATA_SUFFIX) - segment->size, 0);
    if (damaged) {
        TM_LOG_ERROR("corrupt log; it is cut here, and the rest is quarantined",
                     TM_STR("file", path), TM_I64("offset", segment->end),
                     TM_I64("position", segment->size), TM_I64("synced_to", synced_end(work)),
                     TM_STR("cause", cause));
    } else {
        TM_LOG_WARN("cut a torn tail", TM_STR("file", path), TM_I64("offset", segment->end),
                    TM_I64("bytes", bytes), TM_STR("cause", cause));
    }
    free(path);
}

static tm_rc load_offsets(recovery *work, tm_error *err) {
    log_partition *log = work->log;
    if (log->layout.has_gaps)
        TM_TRY(log_read_offset(log_folder_of(log), LOG_COMPACTED_FILE, &log->compacted_end, err));
    if (has_file(work, LOG_TOMBSTONES_FILE))
        TM_TRY(
            log_read_offset(log_folder_of(log), LOG_TOMBSTONES_FILE, &log->tombstones_due_ms, err));
    work->must_cut |= tm_max(log->start_offset, log->compacted_end) > log_active(log)->end;
    log->start_offset = tm_max(log->start_offset, log->segments.items[0]->base);
    return TM_OK;
}

static void note_what_is_synced(const recovery *work) {
    log_partition *log = work->log;
    if (work->options->stopped_cleanly && log->bytes_appended == 0) {
        log->durable_end = log_end(log);
        return;
    }
    int64_t offset = tm_min(log_recovery_point(log), log_active(log)->end);
    log->durable_end = (meta_log_end){log_marker_at(log, offset - 1).epoch, offset};
    log->journal.stamp = log->names_stamp = LOG_DIRTY;
    if (log->snapshots.count == 0) log->creation_stamp = LOG_DIRTY;
    if (has_file(work, LOG_START_FILE)) log->start_stamp = LOG_DIRTY;
}

static tm_rc settle(recovery *work, tm_error *err) {
    log_partition *log = work->log;
    int64_t now_ms = work->options->now_ms;
    work->must_cut |= !log_journal_is_written(&log->journal) || has_file(work, LOG_CUTTING_FILE) ||
                      log_journal_newest(&log->journal).start > log_active(log)->end;
    log_show_cut(log, log->segments.count - 1, INT32_MAX, now_ms);
    log->cut.pending = work->must_cut;
    note_what_is_synced(work);
    TM_TRY(log_rebuild_producers(log, now_ms, err));
    /* The time of a segment's first append is not stored, so its first timestamp stands in. */
    TM_TRY(log_segment_first_ms(log_active(log), &log->segment_started_ms, err));
    log->segment_started_ms = tm_min(log->segment_started_ms, now_ms);
    tm_rc rc = log_make_writable(log, err);
    if (rc == TM_NO_SPACE) {
        TM_LOG_WARN("the log takes no writes until the disk has space",
                    TM_STR("cause", err->message));
        return TM_OK;
    }
    TM_TRY(rc);
    log_journal_forget_below(&log->journal, log->segments.items[0]->base);
    TM_TRY(log_journal_shrink(&log->journal, err));
    if (log_active(log)->stamp <= log->data_flushed &&
        log_index_is_written(&log_active(log)->offsets) && !work->must_cut) {
        log_segment_release_files(log_active(log));
    }
    return log_journal_write(&log->journal, err);
}

/* Until a log is first synced, a power cut may keep a later segment's name and lose the first's.
 * That is no deletion, which leaves a checkpoint behind, and no restart under a new marker. */
static void notice_lost_head(recovery *work) {
    const log_partition *log = work->log;
    if (work->bases.count == 0 || work->bases.items[0] <= log->start_offset) return;
    if (log->snapshots.count > 0 || work->options->known_end > 0) return;
    if (log->journal.list.count > 0 && log->journal.list.items[0].start > 0) return;
    TM_VEC_PUSH(&work->bases, 0);
    memmove(work->bases.items + 1, work->bases.items,
            (work->bases.count - 1) * sizeof *work->bases.items);
    work->bases.items[0] = 0;
}

static tm_rc recover(recovery *work, tm_error *err) {
    log_partition *log = work->log;
    TM_TRY(tm_fs_list(work->options->fs, work->options->path, &work->listing, err));
    sort_files(work);
    log->layout.has_gaps = has_file(work, LOG_COMPACTED_FILE);
    log->damaged = has_file(work, LOG_DAMAGED_FILE);
    TM_TRY(log_journal_load(&log->journal, &work->journal_intact, err));
    log->lost_more_than_a_tail = !work->journal_intact;
    if (work->bases.count == 0) {
        TM_VEC_PUSH(&log->segments, log_segment_new(&log->layout, 0));
        work->must_cut = log->lost_more_than_a_tail = true;
    }
    if (has_file(work, LOG_START_FILE))
        TM_TRY(log_read_offset(log_folder_of(log), LOG_START_FILE, &log->start_offset, err));
    notice_lost_head(work);
    TM_TRY(load_segments(work, err));
    bool lost_synced_markers =
        work->lacks_marker && !work->journal_intact && log_active(log)->end < synced_end(work);
    if (lost_synced_markers) TM_TRY(rebuild_markers(work, err));
    judge(work);
    TM_TRY(load_offsets(work, err));
    return settle(work, err);
}

tm_rc log_open(const log_options *options, log_partition **out, tm_error *err) {
    recovery work = {.log = log_new(options), .options = options};
    tm_rc rc = recover(&work, err);
    tm_fs_listing_free(&work.listing);
    TM_VEC_FREE(&work.bases);
    if (rc != TM_OK) {
        log_close(work.log);
        return tm_wrap(err, "could not recover \"%s\"", options->path);
    }
    *out = work.log;
    return TM_OK;
}
