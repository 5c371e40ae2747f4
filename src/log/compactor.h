/* What the stages of one compaction share.
 *
 * compact_keys.c reads the segments and finds the last record of each key. compact_batch.c takes
 * the other records out of one batch. compact_output.c writes the batches that are left to new
 * segments and swaps those in. compact.c decides what is due, and runs the stages.
 *
 * The inputs lie below the last stable offset, so every transaction in them has been decided. */
#pragma once

#include "log/guard.h"
#include "log/sorter.h"

typedef struct {
    int64_t base, end, size;
} log_extent;

typedef struct {
    const log_compaction *options;
    log_compaction_result *result;
    log_visit visit;
    log_layout layout; /* A copy. */
    int64_t segment_bytes, start_offset;
    TM_VEC(log_extent) inputs;
    log_offsets remembered; /* The last offsets of the batches in the producer state, rising. */
    size_t remembered_passed;
    log_aborted_list aborted; /* Those that overlap the input at hand, by producer and offset. */
    log_producers passed;     /* Knows which markers end a transaction that has any batch left. */
    log_sorter *survivors;    /* Their values are made by log_survivor. */
    log_offsets batch_survivors;
    int64_t tombstones_due_ms;
    int64_t bytes_unchecked;
    wire_scratch *scratch;
} log_compactor;

static inline int64_t log_survivor(int64_t offset, bool is_tombstone) {
    return offset * 2 + is_tombstone;
}

/* Calls `visit` on each batch of an input, whose CRC has been checked. It may set scan->problem. */
typedef tm_rc log_batch_visitor(void *context, log_scan *scan, tm_bytes bytes, tm_error *err);
TM_MUST_USE tm_rc log_compactor_read(log_compactor *compactor, log_extent input,
                                     log_batch_visitor *visit, void *context, tm_error *err);
bool log_compactor_is_aborted(const log_compactor *compactor, const wire_batch *batch);
/* Accounts for work, and now and then checks that it may go on and that the disk has room. */
TM_MUST_USE tm_rc log_compactor_progress(log_compactor *compactor, size_t bytes, tm_error *err);

TM_MUST_USE tm_rc log_compactor_find_survivors(log_compactor *compactor, tm_error *err);

/* What stays of the batches that go to one new segment. */
typedef struct {
    tm_buf unwritten;
    log_index *aborts;
    bool changed, lost_markers;
} log_remains;

/* Adds what stays of the scan's batch, which may be nothing. */
TM_MUST_USE tm_rc log_compactor_filter(log_compactor *compactor, log_scan *scan, tm_bytes bytes,
                                       log_remains *out, tm_error *err);
/* Appends an empty batch that takes up the same offsets, and is part of no transaction. */
void log_append_filler(const wire_batch *batch, tm_buf *out);
TM_MUST_USE tm_rc log_compactor_rewrite(log_compactor *compactor, tm_error *err);
