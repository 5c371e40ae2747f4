/* Request counts and times of one data loop. That loop writes them, and any thread may read. */
#pragma once

#include <stdatomic.h>

#include "base/core.h"

enum { SERVER_APIS_MAX = 64, SERVER_LATENCY_BOUNDS = 15 };

extern const int64_t server_latency_bounds_us[SERVER_LATENCY_BOUNDS];

typedef struct {
    _Atomic int64_t counts[SERVER_LATENCY_BOUNDS + 1]; /* Up to each bound; the last, above all. */
    _Atomic int64_t total_us;
} server_latency;

typedef struct {
    _Atomic int64_t count, total_ms;
} server_throttles;

typedef struct {
    server_latency apis[SERVER_APIS_MAX]; /* In the order of api_all. */
    _Atomic int64_t failed_writes;
    _Atomic int64_t denials;
    server_throttles produces, fetches;
} server_stats;

void server_latency_note(server_latency *latency, int64_t us);

/* With one writer, no locked instruction is needed. */
static inline void server_count(_Atomic int64_t *counter, int64_t more) {
    atomic_store_explicit(counter, atomic_load_explicit(counter, memory_order_relaxed) + more,
                          memory_order_relaxed);
}
