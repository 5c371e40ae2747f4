/* Finds batches by offset. */
#include <inttypes.h>

#include "log/state.h"

/* A reader that is further behind is catching up, however new its records are. */
enum { RECENT_BYTES_MAX = 4 << 20 };

/* How many of the recent boundaries lie within both limits. */
static size_t count_recent(const log_partition *log, log_boundary limit) {
    size_t low = 0;
    for (size_t high = log->recent.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        const log_boundary *boundary = &log->recent.items[middle];
        if (boundary->offset <= limit.offset && boundary->position <= limit.position) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

/* The boundaries before and after the batch that holds the offset, or follows the gap that does. */
static tm_rc find_batch(log_partition *log, log_segment *segment, int64_t offset,
                        log_boundary *from, log_boundary *to, tm_error *err) {
    size_t count = segment == log_active(log) ? count_recent(log, log_before(offset)) : 0;
    if (count > 0) {
        *from = log->recent.items[count - 1];
        *to = log->recent.items[count];
        return TM_OK;
    }
    log_scan scan;
    TM_TRY(log_segment_seek(segment, log_before(offset), &scan, err));
    *from = scan.at;
    if (log_scan_peek(&scan)) {
        log_scan_advance(&scan);
    } else if (scan.problem == NULL) {
        scan.problem = "the batches end too soon";
    }
    *to = scan.at;
    return log_segment_end_scan(segment, &scan);
}

/* Stops short of a bad header, which the next read then reports. */
static tm_rc find_last_boundary(log_partition *log, log_segment *segment, log_boundary limit,
                                log_boundary *out, tm_error *err) {
    size_t count = segment == log_active(log) ? count_recent(log, limit) : 0;
    if (count > 0) {
        *out = log->recent.items[count - 1];
    } else if (segment->end <= limit.offset && segment->size <= limit.position) {
        *out = (log_boundary){segment->end, segment->size};
    } else {
        log_scan scan;
        TM_TRY(log_segment_seek(segment, limit, &scan, err));
        *out = scan.at;
        return log_scan_end(&scan);
    }
    return TM_OK;
}

int64_t log_copy_start(log_partition *log) {
    int64_t start = log->start_offset;
    if (log->copy_start_for == start) return log->copy_start;
    log_segment *segment = log->segments.items[log_find_segment(log, start)];
    log_boundary from = {start}, to;
    tm_error ignored; /* The read from there meets it again. */
    if (start > segment->base && start < segment->end &&
        find_batch(log, segment, start, &from, &to, &ignored) != TM_OK)
        return segment->base;
    log->copy_start_for = start;
    return log->copy_start = from.offset;
}

static tm_rc check_range(log_partition *log, int64_t offset, int64_t last, tm_error *err) {
    if ((offset >= log->start_offset || offset >= log_copy_start(log)) && offset <= last)
        return TM_OK;
    return tm_fail(err, TM_INVALID,
                   "offset %" PRId64 " is outside \"%s\", which runs from %" PRId64 " to %" PRId64,
                   offset, log_folder_of(log)->path, log->start_offset, log_active(log)->end);
}

static bool is_warm(const log_partition *log, int64_t offset, int64_t now_ms) {
    int64_t age_ms = now_ms - log->warmth.period_began_ms;
    return offset >= log->warmth.earlier_offset && age_ms >= 0 && age_ms < LOG_WARM_MS;
}

tm_rc log_read(log_partition *log, log_read_request request, log_slice *out, tm_error *err) {
    *out = (log_slice){.next_offset = request.offset};
    TM_TRY(check_range(log, request.offset, log_active(log)->end, err));
    if (request.offset >= tm_min(request.end, log_active(log)->end)) return TM_OK;
    log_segment *segment = log->segments.items[log_find_segment(log, request.offset)];
    TM_TRY(log_segment_open_file(segment, err));

    log_boundary from, to, further;
    TM_TRY(find_batch(log, segment, request.offset, &from, &to, err));
    log_boundary limit = {request.end,
                          from.position + (int64_t)tm_min_size(request.bytes_max, INT32_MAX)};
    if (to.offset > limit.offset || (to.position > limit.position && !request.at_least_one))
        return TM_OK;
    if (to.offset < limit.offset && to.position < limit.position) {
        TM_TRY(find_last_boundary(log, segment, limit, &further, err));
        if (further.position > to.position) to = further;
    }
    bool is_recent = segment == log_active(log) && is_warm(log, from.offset, request.now_ms) &&
                     segment->size - to.position <= RECENT_BYTES_MAX;
    *out = (log_slice){{tm_file_ref(segment->file), from.position,
                        (size_t)(to.position - from.position), !is_recent},
                       to.offset};
    return TM_OK;
}

tm_rc log_verify(log_partition *log, int64_t offset, tm_error *err) {
    TM_TRY(check_range(log, offset, log_active(log)->end - 1, err));
    log_segment *segment = log->segments.items[log_find_segment(log, offset)];
    log_scan scan;
    tm_bytes bytes;
    TM_TRY(log_segment_seek(segment, log_before(offset), &scan, err));
    if (!log_scan_peek(&scan)) {
        if (scan.problem == NULL) scan.problem = "the batches end too soon";
    } else if (log_scan_load(&scan, &bytes) &&
               scan.batch.leader_epoch != log_marker_at(log, scan.batch.base_offset).epoch) {
        scan.problem = "the batch's epoch is not its marker's";
    }
    return log_segment_end_scan(segment, &scan);
}
