/* A seeded generator (SplitMix64), so that a failing run can be replayed. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t state;
} rng;

uint64_t rng_next(rng *r);
int64_t rng_range(rng *r, int64_t low, int64_t high); /* Both bounds included. */
bool rng_percent(rng *r, int percent);
