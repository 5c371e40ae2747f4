/* Walks the batches of one file, checking that each header is sound and that offsets follow on. */
#pragma once

#include "base/file.h"
#include "wire/batch.h"

/* A place between two batches. */
typedef struct {
    int64_t offset; /* The end of the batch before it. */
    int64_t position;
} log_boundary;

typedef struct {
    tm_file *file; /* Borrowed. */
    int64_t size;
    int64_t end_max; /* No batch may end beyond this offset. */
    bool accepts_gaps;
    log_boundary at;     /* Before `batch`. */
    wire_batch batch;    /* Set by log_scan_peek. */
    const char *problem; /* Why the bytes at `at` are no batch. */
    bool failed;         /* A read failed: `err` has the cause. */
    tm_error *err;
    tm_buf window;
    int64_t window_position;
    size_t read_ahead;
} log_scan;

log_scan log_scan_new(tm_file *file, int64_t size, log_boundary from, bool accepts_gaps,
                      tm_error *err);
/* Frees the scan, and returns the failure of a read if there was one. Its fields stay readable. */
TM_MUST_USE tm_rc log_scan_end(log_scan *scan);

/* Reads the header at `at`. False at the end of the file, at a problem, or after a failure. */
TM_MUST_USE bool log_scan_peek(log_scan *scan);
/* Reads the whole of that batch and checks its CRC. The bytes last until the next call. */
TM_MUST_USE bool log_scan_load(log_scan *scan, tm_bytes *out);
void log_scan_advance(log_scan *scan);
/* Any stretch of the file; NULL after a failure. */
const uint8_t *log_scan_bytes(log_scan *scan, int64_t position, size_t size);

/* Why a batch cannot come next in a log that ends at `end`, or NULL. */
const char *log_offset_problem(const wire_batch *batch, int64_t end, bool accepts_gaps);
