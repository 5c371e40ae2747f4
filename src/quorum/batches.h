/* Reads the library's segments, which are little-endian. Each starts with a format, and goes on
 * with batches: two CRCs, a count, a header for each entry, and then the entries. */
#pragma once

#include "wire/primitives.h"

enum { QUORUM_FIRST_BATCH_AT = 8 };

typedef enum {
    QUORUM_BATCH_SOUND,
    QUORUM_BATCH_NONE,      /* Its count is zero, as in space that was never written. */
    QUORUM_BATCH_CUT_SHORT, /* The segment ends first. */
    QUORUM_BATCH_BAD,       /* It fails a checksum, or its count is impossible. */
} quorum_batch_state;

typedef struct {
    quorum_batch_state state;
    size_t end;             /* In the segment, of as much of it as can be believed. */
    tm_bytes headers, data; /* Set if the headers are sound and the data is there. */
} quorum_batch;

quorum_batch quorum_batch_at(tm_bytes segment, size_t at);
/* Takes the first entry off the batch. False when there are no more. */
bool quorum_batch_take(quorum_batch *batch, int *kind, tm_bytes *entry);

static inline uint64_t quorum_load_le64(const uint8_t *bytes) {
    return __builtin_bswap64(tm_load_be64(bytes));
}
static inline uint64_t quorum_read_le64(wire_reader *in) {
    return __builtin_bswap64(wire_read_u64(in));
}
