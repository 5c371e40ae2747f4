#include "log/compactor.h"

enum { CHECK_INTERVAL_BYTES = 1 << 20 };

/* How many of the first segments may be compacted. */
static size_t count_eligible(const log_partition *log, const log_compaction *options,
                             int64_t high_watermark) {
    size_t count = 0;
    int64_t stable = log_stable_offset(log, high_watermark);
    for (; count + 1 < log->segments.count; count++) {
        const log_segment *segment = log->segments.items[count];
        bool too_young = options->lag_ms_min > 0 && segment->end > log->compacted_end &&
                         options->now_ms - log_segment_newest_ms(segment) < options->lag_ms_min;
        if (segment->end > stable || too_young) break;
    }
    return count;
}

static bool is_overdue(log_segment *segment, const log_compaction *options) {
    int64_t first_ms = 0;
    tm_error ignored; /* Whoever reads the segment next reports it. */
    return options->lag_ms_max != TM_NEVER && segment->size > 0 &&
           log_segment_first_ms(segment, &first_ms, &ignored) == TM_OK &&
           options->now_ms - first_ms > options->lag_ms_max;
}

double log_compaction_urgency(log_partition *log, const log_compaction *options,
                              int64_t high_watermark) {
    if (log->cut.pending || log->sync_failed) return 0;
    tm_error ignored; /* The next append meets the same failure. */
    if (is_overdue(log_active(log), options) && log_roll(log, &ignored) != TM_OK) return 0;
    size_t count = count_eligible(log, options, high_watermark);
    int64_t total = 0, dirty = 0;
    bool overdue = false;
    TM_EACH (segment, log->segments.items, count) {
        total += (*segment)->size;
        if ((*segment)->end <= tm_max(log->compacted_end, log->start_offset)) continue;
        if (dirty == 0) overdue = is_overdue(*segment, options);
        dirty += (*segment)->size;
    }
    if (total == 0) return 0;
    double ratio = (double)dirty / (double)total;
    if (overdue) return 1 + ratio;
    if (dirty > 0 && (ratio > options->dirty_ratio_min || dirty == total)) return ratio;
    bool tombstones_due = !options->keeps_tombstones && log->compacted_end > log->start_offset &&
                          options->now_ms >= log->tombstones_due_ms;
    return tombstones_due ? 1 / (double)total : 0;
}

tm_rc log_compactor_progress(log_compactor *compactor, size_t bytes, tm_error *err) {
    compactor->bytes_unchecked += (int64_t)bytes;
    if (compactor->bytes_unchecked < CHECK_INTERVAL_BYTES) return TM_OK;
    compactor->bytes_unchecked = 0;
    TM_TRY(log_visit_lock(&compactor->visit, err));
    log_visit_unlock(&compactor->visit, TM_OK);
    const log_folder *folder = &compactor->layout.folder;
    tm_fs_space space;
    TM_TRY(tm_fs_get_space(folder->fs, folder->path, &space, err));
    if (space.free_bytes >= compactor->options->free_bytes_min) return TM_OK;
    return tm_fail(err, TM_NO_SPACE, "the disk of \"%s\" is nearly full", folder->path);
}

static int compare_aborted(const void *left, const void *right) {
    const log_aborted *a = left, *b = right;
    if (a->producer_id != b->producer_id) return a->producer_id > b->producer_id ? 1 : -1;
    return (a->first_offset > b->last_offset) - (a->last_offset < b->first_offset);
}

bool log_compactor_is_aborted(const log_compactor *compactor, const wire_batch *batch) {
    const log_aborted_list *aborted = &compactor->aborted;
    log_aborted wanted = {batch->producer_id, batch->base_offset, batch->base_offset};
    return wire_batch_is_transactional(batch) && aborted->count > 0 &&
           bsearch(&wanted, aborted->items, aborted->count, sizeof wanted, compare_aborted) != NULL;
}

static tm_rc open_input(log_compactor *compactor, log_extent input, log_segment *segment,
                        tm_error *err) {
    log_aborted_list *aborted = &compactor->aborted;
    TM_TRY(log_visit_lock(&compactor->visit, err));
    tm_rc rc = log_find_aborted(compactor->visit.log, input.base, input.end, aborted, err);
    if (rc == TM_OK) rc = log_segment_open_file(segment, err);
    TM_TRY(log_visit_unlock(&compactor->visit, rc));
    if (aborted->count > 1)
        qsort(aborted->items, aborted->count, sizeof *aborted->items, compare_aborted);
    return TM_OK;
}

tm_rc log_compactor_read(log_compactor *compactor, log_extent input, log_batch_visitor *visit,
                         void *context, tm_error *err) {
    log_segment segment = {.layout = &compactor->layout, .base = input.base};
    TM_TRY(open_input(compactor, input, &segment, err));
    log_scan scan = log_scan_new(segment.file, input.size, (log_boundary){input.base, 0},
                                 compactor->layout.has_gaps, err);
    tm_rc rc = TM_OK;
    tm_bytes bytes;
    while (rc == TM_OK && log_scan_peek(&scan) && log_scan_load(&scan, &bytes)) {
        rc = visit(context, &scan, bytes, err);
        if (scan.problem != NULL) break;
        if (rc == TM_OK) rc = log_compactor_progress(compactor, bytes.size, err);
        log_scan_advance(&scan);
    }
    if (rc == TM_OK && scan.problem == NULL && scan.at.offset != input.end)
        scan.problem = "the batches end at the wrong offset";
    tm_rc scanned = rc == TM_OK ? log_segment_end_scan(&segment, &scan) : log_scan_end(&scan);
    tm_file_unref(segment.file);
    if (scanned == TM_CORRUPT) compactor->result->corrupt_offset = scan.at.offset;
    return rc != TM_OK ? rc : scanned;
}

static int compare_offsets(const void *a, const void *b) {
    int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

static void plan(log_compactor *compactor, const log_partition *log, int64_t high_watermark) {
    size_t count = count_eligible(log, compactor->options, high_watermark);
    TM_EACH (segment, log->segments.items, count) {
        TM_VEC_PUSH(&compactor->inputs,
                    (log_extent){(*segment)->base, (*segment)->end, (*segment)->size});
        compactor->result->bytes_before += (*segment)->size;
    }
    compactor->layout = log->layout;
    compactor->layout.folder = compactor->visit.folder;
    compactor->segment_bytes = log->config.segment_bytes;
    compactor->start_offset = log->start_offset;
    log_producers_list_batches(&log->producers, &compactor->remembered);
}

/* A crash may lose both, and then the work is only done again. */
static tm_rc record_progress(const log_compactor *compactor, log_partition *log, int64_t end,
                             tm_error *err) {
    log->tombstones_due_ms = end >= log->compacted_end
                                 ? compactor->tombstones_due_ms
                                 : tm_min(compactor->tombstones_due_ms, log->tombstones_due_ms);
    log->compacted_end = tm_max(log->compacted_end, end);
    TM_TRY(log_allow_gaps(log, err));
    TM_TRY(log_write_offset(log_folder_of(log), LOG_TOMBSTONES_FILE, log->tombstones_due_ms, err));
    return log_write_offset(log_folder_of(log), LOG_COMPACTED_FILE, log->compacted_end, err);
}

static tm_rc run_stages(log_compactor *compactor, tm_error *err) {
    log_visit *visit = &compactor->visit;
    TM_TRY(log_visit_lock(visit, err));
    plan(compactor, visit->log, *visit->guard->high_watermark);
    log_visit_unlock(visit, TM_OK);
    if (compactor->inputs.count == 0) return TM_OK;
    log_offsets *remembered = &compactor->remembered;
    if (remembered->count > 1)
        qsort(remembered->items, remembered->count, sizeof(int64_t), compare_offsets);
    /* A record may go only once the one that replaces it is durable. */
    int64_t end = compactor->inputs.items[compactor->inputs.count - 1].end;
    TM_TRY(log_visit_checkpoint(visit, end, err));
    TM_TRY(log_compactor_find_survivors(compactor, err));
    TM_TRY(log_compactor_rewrite(compactor, err));
    TM_TRY(log_visit_lock(visit, err));
    return log_visit_unlock(visit, record_progress(compactor, visit->log, end, err));
}

tm_rc log_compact(const log_guard *guard, const log_compaction *options,
                  log_compaction_result *result, tm_error *err) {
    *result = (log_compaction_result){.corrupt_offset = -1};
    log_compactor compactor = {.options = options,
                               .result = result,
                               .tombstones_due_ms = TM_NEVER,
                               .scratch = wire_scratch_new()};
    tm_rc rc = log_visit_begin(&compactor.visit, guard, err);
    if (rc == TM_OK) rc = run_stages(&compactor, err);
    log_visit_end(&compactor.visit);
    log_sorter_free(compactor.survivors);
    TM_VEC_FREE(&compactor.inputs);
    TM_VEC_FREE(&compactor.remembered);
    TM_VEC_FREE(&compactor.aborted);
    log_producers_clear(&compactor.passed);
    TM_VEC_FREE(&compactor.batch_survivors);
    wire_scratch_free(compactor.scratch);
    return rc;
}
