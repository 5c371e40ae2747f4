/* Mutations that know an input's steps, and the messages and batches in them. Changing plain bytes
 * alone would seldom get past a length, a CRC or a codec. */
#pragma once

#include "fuzz/engine/message.h"
#include "fuzz/engine/target.h"
#include "support/rng.h"

typedef struct {
    rng chance;
    /* libFuzzer's own mutator, which has seen the code's comparisons; or NULL. */
    size_t (*change_bytes)(uint8_t *data, size_t size, size_t size_max);
    tm_arena arena; /* Holds the results below, and is freed after each input. */
} fuzz_mutator;

/* Each appends a new input to `out`. */
void fuzz_mutate(fuzz_mutator *m, const fuzz_target *target, tm_bytes input, tm_buf *out);
void fuzz_cross(fuzz_mutator *m, const fuzz_target *target, tm_bytes one, tm_bytes other,
                tm_buf *out);

/* The parts. */
static inline size_t fuzz_below(fuzz_mutator *m, size_t count) {
    return (size_t)rng_range(&m->chance, 0, (int64_t)count - 1);
}
static inline bool fuzz_percent(fuzz_mutator *m, int percent) {
    return rng_percent(&m->chance, percent);
}
tm_bytes fuzz_keep(fuzz_mutator *m, tm_buf *bytes); /* Moves them to the arena. */
int64_t fuzz_mutate_number(fuzz_mutator *m, int64_t number, size_t size);
tm_bytes fuzz_mutate_bytes(fuzz_mutator *m, tm_bytes bytes);
tm_bytes fuzz_mutate_batches(fuzz_mutator *m, tm_bytes batches);
/* A version and a message. It may take values from `donor`, whose type may be NULL. */
tm_bytes fuzz_mutate_message(fuzz_mutator *m, const wire_type *type, tm_bytes bytes,
                             fuzz_message donor);
