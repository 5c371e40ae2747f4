#include "log/scan.h"

#include "log/files.h"

enum { READ_AHEAD_MIN = 8 << 10, READ_AHEAD_MAX = 256 << 10 };

log_scan log_scan_new(tm_file *file, int64_t size, log_boundary from, bool accepts_gaps,
                      tm_error *err) {
    return (log_scan){.file = file,
                      .size = size,
                      .end_max = INT64_MAX,
                      .accepts_gaps = accepts_gaps,
                      .at = from,
                      .err = err,
                      .read_ahead = READ_AHEAD_MIN};
}

tm_rc log_scan_end(log_scan *scan) {
    tm_buf_free(&scan->window);
    return scan->failed ? scan->err->code : TM_OK;
}

const uint8_t *log_scan_bytes(log_scan *scan, int64_t position, size_t size) {
    int64_t inside = position - scan->window_position;
    if (inside >= 0 && (size_t)inside + size <= scan->window.size)
        return scan->window.data + inside;
    /* Reading ahead pays while the file is read through, but not when large batches are skipped. */
    bool skipped =
        scan->window.size > 0 && inside > (int64_t)scan->window.size + READ_AHEAD_MIN / 2;
    if (skipped) scan->read_ahead = WIRE_BATCH_HEADER_BYTES;
    size_t wanted =
        tm_min_size(tm_max_size(size, scan->read_ahead), (size_t)(scan->size - position));
    TM_ASSERT(position <= scan->size && wanted >= size);
    scan->read_ahead =
        tm_min_size(tm_max_size(scan->read_ahead * 2, READ_AHEAD_MIN), READ_AHEAD_MAX);
    scan->window.size = 0;
    uint8_t *room = tm_buf_reserve(&scan->window, wanted);
    scan->failed =
        scan->failed || tm_file_read(scan->file, position, room, wanted, scan->err) != TM_OK;
    if (scan->failed) return NULL;
    scan->window_position = position;
    scan->window.size = wanted;
    return room;
}

const char *log_offset_problem(const wire_batch *batch, int64_t end, bool accepts_gaps) {
    if (wire_batch_end_offset(batch) > LOG_OFFSET_MAX) return "the batch has impossible offsets";
    if (batch->base_offset < end) return "the batch repeats earlier offsets";
    return batch->base_offset > end && !accepts_gaps ? "the batch skips offsets" : NULL;
}

bool log_scan_peek(log_scan *scan) {
    size_t left = (size_t)tm_max(scan->size - scan->at.position, 0);
    if (left == 0 || scan->failed) return false;
    size_t size = tm_min_size(left, WIRE_BATCH_HEADER_BYTES);
    const uint8_t *header = log_scan_bytes(scan, scan->at.position, size);
    if (header == NULL) return false;
    wire_batch_status status = wire_batch_parse((tm_bytes){header, size}, &scan->batch);
    if (status == WIRE_BATCH_OK && scan->batch.size > left) status = WIRE_BATCH_INCOMPLETE;
    scan->problem = status != WIRE_BATCH_OK
                        ? wire_batch_status_text(status)
                        : log_offset_problem(&scan->batch, scan->at.offset, scan->accepts_gaps);
    if (scan->problem == NULL && wire_batch_end_offset(&scan->batch) > scan->end_max)
        scan->problem = "the batch has offsets beyond its segment";
    return scan->problem == NULL;
}

bool log_scan_load(log_scan *scan, tm_bytes *out) {
    *out = (tm_bytes){log_scan_bytes(scan, scan->at.position, scan->batch.size), scan->batch.size};
    if (out->data == NULL) return false;
    wire_batch_status status = wire_batch_check(*out, &scan->batch);
    if (status != WIRE_BATCH_OK) scan->problem = wire_batch_status_text(status);
    return status == WIRE_BATCH_OK;
}

void log_scan_advance(log_scan *scan) {
    scan->at = (log_boundary){wire_batch_end_offset(&scan->batch),
                              scan->at.position + (int64_t)scan->batch.size};
}
