/* The control batch that ends a producer's transaction in a partition. */
#pragma once

#include "wire/batch.h"

typedef struct {
    int64_t producer_id;
    int16_t producer_epoch;
    bool commit;
    int32_t coordinator_epoch;
} wire_txn_marker;

static inline bool wire_batch_is_control(const wire_batch *batch) {
    return (batch->attributes & WIRE_BATCH_CONTROL) != 0;
}
/* Its markers are too. */
static inline bool wire_batch_is_transactional(const wire_batch *batch) {
    return (batch->attributes & WIRE_BATCH_TRANSACTIONAL) != 0;
}

/* Appends the batch to `out`, and returns its header. */
wire_batch wire_txn_marker_build(const wire_txn_marker *marker, int64_t now_ms, tm_buf *out);
/* False for any other batch, and for a marker that compaction has emptied. */
TM_MUST_USE bool wire_txn_marker_parse(tm_bytes batch, wire_txn_marker *out);
