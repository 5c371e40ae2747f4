/* A fuzzer's input is a list of steps, each `kind:uint8 argument:uint8 size:uint16 payload`. Any
 * bytes are such a list. A target gives the kinds their meaning. */
#pragma once

#include "base/buf.h"
#include "base/memory.h"

enum { FUZZ_STEPS_MAX = 96, FUZZ_PAYLOAD_BYTES_MAX = UINT16_MAX };

typedef struct {
    uint8_t kind, argument;
    tm_bytes payload; /* Never null. */
} fuzz_step;

typedef TM_VEC(fuzz_step) fuzz_steps;

/* Each payload is an allocation of its own, so that ASan sees a read past its end. */
fuzz_steps fuzz_steps_read(tm_bytes input, int kind_count);
void fuzz_steps_free(fuzz_steps *steps);
void fuzz_step_write(tm_buf *input, fuzz_step step);

static inline tm_str fuzz_text(tm_bytes bytes) {
    return (tm_str){(const char *)bytes.data, bytes.size};
}
static inline tm_bytes fuzz_bytes(tm_str text) {
    return (tm_bytes){(const uint8_t *)text.data, text.size};
}
/* What follows the first `size` bytes, if there are that many. */
static inline tm_bytes fuzz_after(tm_bytes bytes, size_t size) {
    size = tm_min_size(size, bytes.size);
    return size > 0 ? (tm_bytes){bytes.data + size, bytes.size - size} : bytes;
}
static inline bool fuzz_same(tm_bytes a, tm_bytes b) {
    return tm_str_equal(fuzz_text(a), fuzz_text(b));
}
