/* How fast old records may go to one consumer or follower that is catching up. At full speed it
 * would fill the loops, the disk and the network that producers wait for. The pace grows with what
 * producers write, so that a reader always gains on them, and there is none while they are idle. */
#pragma once

#include <stdatomic.h>

#include "base/core.h"

enum { PACE_UNLIMITED = 0 };

/* One data loop's count of produced bytes. That loop writes it, and any may read. Zeroed is new. */
typedef struct {
    _Atomic int64_t bytes, last_ms;
} pace_meter;

/* One loop's estimate from all the meters. Zeroed is new. */
typedef struct {
    int64_t bytes, sampled_ms, bytes_per_s;
} pace_estimate;

/* The sum of some meters. */
typedef struct {
    int64_t bytes, last_ms;
} pace_reading;

void pace_count(pace_meter *meter, size_t bytes, int64_t now_ms);
void pace_read(const pace_meter *meter, pace_reading *sum);
/* In bytes a second, or PACE_UNLIMITED. `base` is catch.up.bytes.per.second. */
int64_t pace_decide(pace_estimate *estimate, pace_reading sum, int64_t base, int64_t now_ms);
