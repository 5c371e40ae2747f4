#include "log/segment.h"

#include <inttypes.h>

#include "base/logger.h"

static const log_index_entry no_entry = {-1, -1};

static void forget_batches(log_segment *segment) {
    segment->end = segment->base;
    segment->size = segment->indexed_position = 0;
    segment->largest = no_entry;
    segment->indexed_timestamp = -1;
    log_index_clear(&segment->offsets);
    log_index_clear(&segment->times);
}

log_segment *log_segment_new(const log_layout *layout, int64_t base) {
    log_segment *segment = TM_NEW(log_segment);
    segment->layout = layout;
    segment->base = base;
    segment->offsets = log_index_new(&layout->folder, base, LOG_INDEX_OFFSETS);
    segment->times = log_index_new(&layout->folder, base, LOG_INDEX_TIMES);
    segment->aborts = log_index_new(&layout->folder, base, LOG_INDEX_ABORTS);
    forget_batches(segment);
    return segment;
}

void log_segment_free(log_segment *segment) {
    if (segment == NULL) return;
    log_index_free(&segment->offsets);
    log_index_free(&segment->times);
    log_index_free(&segment->aborts);
    tm_file_unref(segment->file);
    free(segment);
}

log_file_name log_segment_name(const log_segment *segment) {
    return log_numbered(segment->base, LOG_DATA_SUFFIX);
}

tm_rc log_segment_open_file(log_segment *segment, tm_error *err) {
    if (segment->file != NULL) return TM_OK;
    return log_folder_open(&segment->layout->folder, log_segment_name(segment).text,
                           TM_OPEN_EXISTING, &segment->file, err);
}

void log_segment_release_files(log_segment *segment) {
    log_index_release_file(&segment->offsets);
    log_index_release_file(&segment->times);
    log_index_release_file(&segment->aborts);
    tm_file_unref(segment->file);
    segment->file = NULL;
}

void log_segment_discard_indexes(const log_folder *folder, int64_t base) {
    log_folder_discard(folder, log_numbered(base, LOG_OFFSETS_SUFFIX).text);
    log_folder_discard(folder, log_numbered(base, LOG_TIMES_SUFFIX).text);
}

int64_t log_segment_newest_ms(const log_segment *segment) {
    return segment->largest.value >= 0 ? segment->largest.value : segment->written_ms;
}

tm_rc log_segment_first_ms(log_segment *segment, int64_t *out, tm_error *err) {
    uint8_t header[WIRE_BATCH_HEADER_BYTES];
    wire_batch batch;
    *out = segment->written_ms;
    if (segment->size == 0) return TM_OK;
    TM_TRY(log_segment_open_file(segment, err));
    TM_TRY(tm_file_read(segment->file, 0, header, sizeof header, err));
    if (wire_batch_parse((tm_bytes){header, sizeof header}, &batch) == WIRE_BATCH_OK &&
        batch.max_timestamp >= 0)
        *out = batch.max_timestamp;
    return TM_OK;
}

void log_segment_seal(log_segment *segment) {
    if (segment->largest.value <= segment->indexed_timestamp) return;
    log_index_add(&segment->times, segment->largest);
    segment->indexed_timestamp = segment->largest.value;
}

void log_segment_note(log_segment *segment, const wire_batch *batch) {
    int64_t last = wire_batch_last_offset(batch);
    if (batch->max_timestamp > segment->largest.value) {
        segment->largest = (log_index_entry){last, batch->max_timestamp};
    }
    if (segment->size - segment->indexed_position > segment->layout->index_interval_bytes) {
        log_index_add(&segment->offsets, (log_index_entry){last, segment->size});
        segment->indexed_position = segment->size;
        log_segment_seal(segment);
    }
    segment->size += (int64_t)batch->size;
    segment->end = last + 1;
}

tm_rc log_segment_write_indexes(log_segment *segment, tm_error *err) {
    TM_TRY(log_index_write(&segment->aborts, err));
    TM_TRY(log_index_write(&segment->times, err));
    return log_index_write(&segment->offsets, err);
}

static log_scan scan_from_start(const log_segment *segment, tm_error *err) {
    return log_scan_new(segment->file, segment->size, (log_boundary){segment->base, 0},
                        segment->layout->has_gaps, err);
}

/* Moves the scan to the entry's batch. False if no such batch lies there. */
static bool jump(const log_segment *segment, log_scan *scan, log_index_entry entry) {
    scan->at = (log_boundary){segment->base, entry.value};
    scan->accepts_gaps = true;
    bool found = log_scan_peek(scan) && wire_batch_last_offset(&scan->batch) == entry.offset;
    scan->accepts_gaps = segment->layout->has_gaps;
    scan->problem = NULL;
    scan->at = found ? (log_boundary){scan->batch.base_offset, entry.value}
                     : (log_boundary){segment->base, 0};
    return found;
}

/* Builds the indexes again, once. False, with no change, if the batches themselves are at fault. */
static bool reindex(log_segment *segment) {
    if (segment->reindexed) return false;
    segment->reindexed = true;
    tm_error ignored;
    log_segment *fresh = log_segment_new(segment->layout, segment->base);
    log_scan scan = scan_from_start(segment, &ignored);
    for (; log_scan_peek(&scan); log_scan_advance(&scan)) log_segment_note(fresh, &scan.batch);
    bool sound =
        log_scan_end(&scan) == TM_OK && fresh->size == segment->size && fresh->end == segment->end;
    if (sound) {
        TM_LOG_WARN("rebuilt a wrong index", TM_STR("directory", segment->layout->folder.path),
                    TM_I64("segment", segment->base));
        log_index_clear(&segment->offsets);
        log_index_clear(&segment->times);
        tm_buf_append(&segment->offsets.waiting, fresh->offsets.waiting.data,
                      fresh->offsets.waiting.size);
        tm_buf_append(&segment->times.waiting, fresh->times.waiting.data,
                      fresh->times.waiting.size);
        segment->largest = fresh->largest;
        segment->indexed_position = fresh->indexed_position;
        segment->indexed_timestamp = fresh->indexed_timestamp;
    }
    log_segment_free(fresh);
    return sound;
}

tm_rc log_segment_scan_near(log_segment *segment, log_boundary limit, log_scan *out,
                            tm_error *err) {
    TM_TRY(log_segment_open_file(segment, err));
    *out = scan_from_start(segment, err);
    bool end_is_known = segment->end > segment->base; /* Not yet, while it is being opened. */
    if (end_is_known) out->end_max = segment->end;
    log_index_entry bound = {limit.offset - 1, limit.position}, entry;
    while (log_index_floor(&segment->offsets, bound, &entry) && !jump(segment, out, entry)) {
        if (out->failed) return log_scan_end(out);
        if (!reindex(segment)) bound.offset = entry.offset - 1;
    }
    return TM_OK;
}

tm_rc log_segment_seek(log_segment *segment, log_boundary limit, log_scan *out, tm_error *err) {
    TM_TRY(log_segment_scan_near(segment, limit, out, err));
    while (log_scan_peek(out) && wire_batch_end_offset(&out->batch) <= limit.offset &&
           out->at.position + (int64_t)out->batch.size <= limit.position) {
        log_scan_advance(out);
    }
    return out->failed ? log_scan_end(out) : TM_OK;
}

tm_rc log_segment_end_scan(const log_segment *segment, log_scan *scan) {
    TM_TRY(log_scan_end(scan));
    if (scan->problem == NULL) return TM_OK;
    return tm_fail(scan->err, TM_CORRUPT,
                   "\"%s/%s\" is corrupt at offset %" PRId64 ", byte %" PRId64 ": %s",
                   segment->layout->folder.path, log_segment_name(segment).text, scan->at.offset,
                   scan->at.position, scan->problem);
}

static tm_rc check_time_entry(log_segment *segment, log_index_entry entry, bool *right,
                              tm_error *err) {
    log_scan scan;
    TM_TRY(log_segment_seek(segment, log_before(entry.offset), &scan, err));
    *right = log_scan_peek(&scan) && scan.batch.base_offset <= entry.offset &&
             scan.batch.max_timestamp == entry.value;
    return log_scan_end(&scan);
}

tm_rc log_segment_time_floor(log_segment *segment, log_index_entry limit, log_index_entry *out,
                             tm_error *err) {
    while (log_index_floor(&segment->times, limit, out)) {
        bool right = false;
        TM_TRY(check_time_entry(segment, *out, &right, err));
        if (right) return TM_OK;
        if (!reindex(segment)) limit.offset = out->offset - 1;
    }
    *out = no_entry;
    return TM_OK;
}

static tm_rc resume_from_indexes(log_segment *segment, bool *resumed, tm_error *err) {
    log_index_entry place = no_entry, time = no_entry;
    bool has_place = log_index_last(&segment->offsets, &place);
    bool has_time = log_index_last(&segment->times, &time);
    *resumed = has_place || log_index_count(&segment->offsets) == 0;
    log_scan scan = scan_from_start(segment, err);
    if (has_place) *resumed = jump(segment, &scan, place) && scan.batch.max_timestamp <= time.value;
    TM_TRY(log_scan_end(&scan));
    bool same_batch =
        has_place && time.offset == place.offset && time.value == scan.batch.max_timestamp;
    if (*resumed && has_time && !same_batch) TM_TRY(check_time_entry(segment, time, resumed, err));
    if (!*resumed) return TM_OK;
    /* The last indexed batch is noted again, which adds no entry but lets the caller check it. */
    segment->end = scan.at.offset;
    segment->size = segment->indexed_position = scan.at.position;
    segment->largest = time;
    segment->indexed_timestamp = time.value;
    return TM_OK;
}

tm_rc log_segment_rewind(log_segment *segment, int64_t file_bytes, tm_error *err) {
    TM_TRY(log_segment_open_file(segment, err));
    segment->size = file_bytes;
    segment->reindexed = true; /* Its end is not known yet. */
    bool resumed = false;
    tm_rc rc = resume_from_indexes(segment, &resumed, err);
    segment->reindexed = false;
    if (rc == TM_OK && !resumed) forget_batches(segment);
    return rc;
}
