/* How fast work that can wait may go: old records to a reader, or a log's to the disk. At full
 * speed it would fill the loops, the disk and the network that producers wait for. The pace grows
 * with what producers write, so that the work always gains on them; there is none while they are
 * idle. */
#pragma once

#include <stdatomic.h>

#include "base/core.h"

enum { PACE_UNLIMITED = 0, PACE_IDLE_MS = 250 };

/* A count of written bytes, for any thread. Zeroed is new. */
typedef struct {
    _Atomic int64_t bytes, last_ms;
} pace_meter;

/* One reader's estimate from all the meters. Zeroed is new. */
typedef struct {
    int64_t bytes, sampled_ms, bytes_per_s;
} pace_estimate;

/* The sum of some meters. */
typedef struct {
    int64_t bytes, last_ms;
} pace_reading;

typedef struct {
    int64_t base_bytes_per_s;
    int gain_percent; /* Of what producers write. */
    int idle_ms;      /* With no write for this long, they are idle. */
} pace_rule;

void pace_count(pace_meter *meter, size_t bytes, int64_t now_ms);
void pace_read(const pace_meter *meter, pace_reading *sum);
/* In bytes a second, or PACE_UNLIMITED. */
int64_t pace_decide(pace_estimate *estimate, pace_reading sum, pace_rule rule, int64_t now_ms);
