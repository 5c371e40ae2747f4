/* What the stages of one compaction share.
 *
 * compact_keys.c reads the segments and finds the last record of each key. compact_batch.c takes
 * the other records out of one batch. compact_output.c writes the batches that are left to new
 * segments and swaps those in. compact.c decides what is due, and runs the stages. */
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
    log_sorter *survivors; /* Their values are made by log_survivor. */
    log_offsets batch_survivors;
    int64_t tombstones_due_ms;
    int64_t bytes_unchecked;
    wire_scratch *scratch;
} log_compactor;

static inline int64_t log_survivor(int64_t offset, bool is_tombstone) {
    return offset * 2 + is_tombstone;
}
/* Whether a transaction committed is not known here, so its records replace nothing, and they and
 * its markers stay as they are. */
static inline bool log_is_compactable(const wire_batch *batch) {
    return (batch->attributes & (WIRE_BATCH_TRANSACTIONAL | WIRE_BATCH_CONTROL)) == 0;
}

/* Calls `visit` on each batch of an input, whose CRC has been checked. It may set scan->problem. */
typedef tm_rc log_batch_visitor(void *context, log_scan *scan, tm_bytes bytes, tm_error *err);
TM_MUST_USE tm_rc log_compactor_read(log_compactor *compactor, log_extent input,
                                     log_batch_visitor *visit, void *context, tm_error *err);
/* Accounts for work, and now and then checks that it may go on and that the disk has room. */
TM_MUST_USE tm_rc log_compactor_progress(log_compactor *compactor, size_t bytes, tm_error *err);

TM_MUST_USE tm_rc log_compactor_find_survivors(log_compactor *compactor, tm_error *err);
/* Appends what stays of the scan's batch to `out`, which may be nothing. */
TM_MUST_USE tm_rc log_compactor_filter(log_compactor *compactor, log_scan *scan, tm_bytes bytes,
                                       tm_buf *out, bool *changed, tm_error *err);
void log_append_empty_batch(const wire_batch *batch, tm_buf *out);
TM_MUST_USE tm_rc log_compactor_rewrite(log_compactor *compactor, tm_error *err);
