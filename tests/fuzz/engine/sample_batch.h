/* Sound batches, for seeds. */
#pragma once

#include "wire/batch.h"

#define FUZZ_WALL_MS INT64_C(1700000000000) /* When the simulated world begins. */

enum { FUZZ_SAMPLE_RECORDS = 3 };

typedef struct {
    wire_codec codec;
    bool has_producer, is_transactional;
    int64_t producer_id;
    int16_t producer_epoch;
    int32_t sequence;
    int64_t delay_ms;   /* Added to its timestamps. */
    size_t zeros_bytes; /* Of the first value, if it is to be a long one. */
} fuzz_batch_plan;

/* Appends a batch that has repeated keys, a header and a tombstone. */
void fuzz_sample_batch(fuzz_batch_plan plan, tm_buf *out);
