/* Finds records by timestamp. As in Kafka, a transaction marker counts as one. */
#include "log/state.h"

typedef struct {
    int64_t start, end;
    int64_t timestamp_min;
    bool wants_largest; /* Otherwise the first match ends the search. */
    log_record_time found;
    wire_scratch *scratch;
} time_search;

static bool is_over(const time_search *search) {
    return search->found.offset >= 0 &&
           (!search->wants_largest || search->found.timestamp == INT64_MAX);
}

static void search_batch(time_search *search, log_scan *scan) {
    tm_bytes bytes;
    if (!log_scan_load(scan, &bytes)) return;
    if (search->scratch == NULL) search->scratch = wire_scratch_new();
    wire_batch_reader reader;
    wire_record record;
    wire_batch_reader_open(&reader, search->scratch, bytes);
    while (wire_batch_next(&reader, &record)) {
        if (record.offset < search->start || record.offset >= search->end ||
            record.timestamp < search->timestamp_min)
            continue;
        search->found =
            (log_record_time){record.offset, record.timestamp, scan->batch.leader_epoch};
        if (is_over(search)) return;
        search->timestamp_min = record.timestamp + 1;
    }
    scan->problem = reader.problem;
}

static tm_rc search_segment(time_search *search, log_segment *segment, tm_error *err) {
    log_index_entry earlier;
    log_scan scan;
    TM_TRY(log_segment_time_floor(segment, (log_index_entry){INT64_MAX, search->timestamp_min - 1},
                                  &earlier, err));
    TM_TRY(
        log_segment_seek(segment, log_before(tm_max(earlier.offset, search->start)), &scan, err));
    while (!is_over(search) && scan.at.offset < search->end && log_scan_peek(&scan)) {
        if (scan.batch.max_timestamp >= search->timestamp_min) search_batch(search, &scan);
        if (scan.problem != NULL) break;
        log_scan_advance(&scan);
    }
    return log_segment_end_scan(segment, &scan);
}

static tm_rc run_search(log_partition *log, time_search search, log_record_time *out,
                        tm_error *err) {
    search.start = log->start_offset;
    search.found = (log_record_time){-1, -1, -1};
    tm_rc rc = TM_OK;
    for (size_t i = log_find_segment(log, search.start); i < log->segments.count; i++) {
        log_segment *segment = log->segments.items[i];
        if (rc != TM_OK || is_over(&search) || segment->base >= search.end) break;
        if (segment->largest.value >= search.timestamp_min)
            rc = search_segment(&search, segment, err);
    }
    if (search.scratch != NULL) wire_scratch_free(search.scratch);
    *out = search.found;
    return rc;
}

tm_rc log_find_time(log_partition *log, int64_t timestamp, int64_t end, log_record_time *out,
                    tm_error *err) {
    return run_search(log, (time_search){.end = end, .timestamp_min = tm_max(timestamp, 0)}, out,
                      err);
}

/* The largest timestamp in the batches that start below `end`. */
static tm_rc largest_below(log_segment *segment, int64_t end, int64_t *out, tm_error *err) {
    *out = segment->largest.value;
    if (segment->largest.offset < end) return TM_OK;
    log_index_entry indexed;
    log_scan scan;
    TM_TRY(log_segment_time_floor(segment, (log_index_entry){end - 1, INT64_MAX}, &indexed, err));
    TM_TRY(log_segment_scan_near(segment, log_before(end), &scan, err));
    *out = indexed.value;
    for (; scan.at.offset < end && log_scan_peek(&scan); log_scan_advance(&scan)) {
        *out = tm_max(*out, scan.batch.max_timestamp);
    }
    return log_segment_end_scan(segment, &scan);
}

/* The same for a segment that holds the log start, by the headers of the batches after it. */
static tm_rc largest_between(log_segment *segment, int64_t start, int64_t end, int64_t *out,
                             tm_error *err) {
    log_scan scan;
    TM_TRY(log_segment_seek(segment, log_before(start), &scan, err));
    for (; scan.at.offset < end && log_scan_peek(&scan); log_scan_advance(&scan)) {
        if (scan.batch.base_offset >= start) *out = tm_max(*out, scan.batch.max_timestamp);
    }
    return log_segment_end_scan(segment, &scan);
}

tm_rc log_find_largest_time(log_partition *log, int64_t end, log_record_time *out, tm_error *err) {
    size_t first = log_find_segment(log, log->start_offset);
    int64_t of_first = -1, of_others = 0;
    for (size_t i = first; i < log->segments.count && log->segments.items[i]->base < end; i++) {
        int64_t largest = -1;
        TM_TRY(largest_below(log->segments.items[i], end, i == first ? &of_first : &largest, err));
        of_others = tm_max(of_others, largest);
    }
    TM_TRY(log_find_time(log, tm_max(of_first, of_others), end, out, err));
    if (out->offset >= 0) return TM_OK;

    /* The record that set the bound has been deleted. A new one spares reading every batch. */
    time_search search = {.end = end, .timestamp_min = of_others, .wants_largest = true};
    TM_TRY(largest_between(log->segments.items[first], log->start_offset, end,
                           &search.timestamp_min, err));
    TM_TRY(run_search(log, search, out, err));
    if (out->offset >= 0) return TM_OK;
    search.timestamp_min = 0; /* That one was an emptied batch's, or lies beyond `end`. */
    return run_search(log, search, out, err);
}
