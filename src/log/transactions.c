/* What a reader of committed records needs: the last stable offset, and what was aborted. */
#include "log/aborts.h"
#include "log/state.h"

/* One that began later and ended sooner than another can never be the one that holds readers up. */
static void note_ending(log_partition *log, log_ending ending) {
    while (log->endings.count > 0 &&
           log->endings.items[log->endings.count - 1].first_offset >= ending.first_offset)
        log->endings.count--;
    TM_VEC_PUSH(&log->endings, ending);
}

void log_note_producer(log_partition *log, log_segment *segment, const wire_batch *batch,
                       tm_bytes bytes, int64_t now_ms) {
    log_outcome outcome =
        log_producers_note(&log->producers, batch, bytes, log->config.producers_max, now_ms);
    if (!outcome.ended) return;
    note_ending(log, (log_ending){outcome.extent.first_offset, outcome.extent.last_offset});
    if (outcome.committed) return;
    log_aborts_add(&segment->aborts, &outcome.extent);
    log->aborted_end = tm_max(log->aborted_end, outcome.extent.last_offset + 1);
}

static size_t count_endings_below(const log_partition *log, int64_t offset) {
    size_t count = 0;
    while (count < log->endings.count && log->endings.items[count].marker_offset < offset) count++;
    return count;
}

void log_note_high_watermark(log_partition *log, int64_t high_watermark) {
    size_t count = count_endings_below(log, high_watermark);
    if (count == 0) return;
    TM_VEC_REMOVE(&log->endings, 0, count);
    if (log->endings.count == 0) TM_VEC_FREE(&log->endings);
}

int64_t log_stable_offset(const log_partition *log, int64_t high_watermark) {
    int64_t first = log_producers_first_open(&log->producers);
    size_t settled = count_endings_below(log, high_watermark);
    if (settled < log->endings.count)
        first = tm_min(first, log->endings.items[settled].first_offset);
    return tm_min(high_watermark, tm_max(first, log->start_offset));
}

static tm_rc collect(log_segment *segment, int64_t offset, int64_t end, log_aborted_list *out,
                     bool *complete, tm_error *err) {
    log_aborts_reader reader;
    log_aborted aborted;
    log_aborts_open(&reader, &segment->aborts, offset, err);
    while (!*complete && log_aborts_next(&reader, &aborted)) {
        if (aborted.first_offset < end) TM_VEC_PUSH(out, aborted);
        *complete = aborted.stable_offset >= end;
    }
    return reader.rc;
}

static int compare_first_offsets(const void *left, const void *right) {
    const log_aborted *a = left, *b = right;
    return (a->first_offset > b->first_offset) - (a->first_offset < b->first_offset);
}

tm_rc log_find_aborted(log_partition *log, int64_t offset, int64_t end, log_aborted_list *out,
                       tm_error *err) {
    out->count = 0;
    bool complete = offset >= tm_min(end, log->aborted_end);
    for (size_t i = log_find_segment(log, offset); i < log->segments.count && !complete; i++)
        TM_TRY(collect(log->segments.items[i], offset, end, out, &complete, err));
    if (out->count > 1) qsort(out->items, out->count, sizeof *out->items, compare_first_offsets);
    return TM_OK;
}

bool log_find_producer(const log_partition *log, int64_t id, log_producer_summary *out) {
    return log_producers_find(&log->producers, id, out);
}

void log_visit_producers(const log_partition *log, log_producer_visitor *visit, void *context) {
    log_producers_visit(&log->producers, visit, context);
}

void log_set_marker_serial(log_partition *log, int64_t producer_id, int64_t serial) {
    log_producers_set_serial(&log->producers, producer_id, serial);
}
