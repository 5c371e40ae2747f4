#include "support/rng.h"

#include "base/random.h"

uint64_t rng_next(rng *r) {
    return tm_random_next(&r->state);
}

int64_t rng_range(rng *r, int64_t low, int64_t high) {
    return low + (int64_t)(rng_next(r) % (uint64_t)(high - low + 1));
}

bool rng_percent(rng *r, int percent) {
    return rng_range(r, 0, 99) < percent;
}
