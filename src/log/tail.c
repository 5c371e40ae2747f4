#include "log/tail.h"

#include "wire/batch_layout.h"

/* The search gives up, and assumes the worst, after checking this many likely batches in vain. */
enum { SECTOR_BYTES = 512, CANDIDATES_MAX = 64 };

static bool is_zero(log_scan *scan, int64_t position, size_t size) {
    const uint8_t *bytes = log_scan_bytes(scan, position, size);
    return bytes != NULL && bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0;
}

static bool looks_unwritten(log_scan *scan, const wire_batch *batch, bool parses) {
    int64_t start = scan->at.position, end = start + (int64_t)batch->size;
    if (batch->base_offset >= 0 && batch->base_offset < scan->at.offset) return true;
    if (is_zero(scan, start, WIRE_BATCH_PREFIX_BYTES)) return true;
    if (!parses) return is_zero(scan, start + BATCH_AT_RECORD_COUNT, sizeof(int32_t));
    if (end > scan->size) return false;
    /* One zero is how most batches end. */
    if (is_zero(scan, end - 2, 2)) return true;
    for (int64_t at = start - start % SECTOR_BYTES + SECTOR_BYTES; at + SECTOR_BYTES <= end;
         at += SECTOR_BYTES) {
        if (is_zero(scan, at, SECTOR_BYTES)) return true;
    }
    return false;
}

static bool has_batches(log_scan *scan) {
    int candidates = 0;
    for (int64_t at = scan->at.position + 1; at + WIRE_BATCH_HEADER_BYTES <= scan->size; at++) {
        tm_bytes bytes = {log_scan_bytes(scan, at, WIRE_BATCH_HEADER_BYTES),
                          WIRE_BATCH_HEADER_BYTES};
        wire_batch batch;
        if (bytes.data == NULL) return false;
        if (bytes.data[BATCH_AT_MAGIC] != WIRE_BATCH_MAGIC ||
            wire_batch_parse(bytes, &batch) != WIRE_BATCH_OK ||
            batch.base_offset <= scan->at.offset ||
            batch.base_offset - scan->at.offset > INT32_MAX ||
            (int64_t)batch.size > scan->size - at) {
            continue;
        }
        bytes = (tm_bytes){log_scan_bytes(scan, at, batch.size), batch.size};
        if (bytes.data == NULL) return false;
        if (wire_batch_check(bytes, &batch) == WIRE_BATCH_OK || ++candidates == CANDIDATES_MAX)
            return true;
    }
    return false;
}

log_tail log_examine_tail(log_scan *scan) {
    int64_t left = scan->size - scan->at.position;
    if (left < WIRE_BATCH_HEADER_BYTES) return (log_tail){.is_cut_short = true};
    tm_bytes header = {log_scan_bytes(scan, scan->at.position, WIRE_BATCH_HEADER_BYTES),
                       WIRE_BATCH_HEADER_BYTES};
    if (header.data == NULL) return (log_tail){0};
    wire_batch batch;
    bool parses = wire_batch_parse(header, &batch) == WIRE_BATCH_OK;
    log_tail tail = {.is_cut_short = parses && (int64_t)batch.size > left};
    tail.looks_unwritten = looks_unwritten(scan, &batch, parses);
    tail.has_batches = !scan->failed && has_batches(scan);
    return tail;
}
