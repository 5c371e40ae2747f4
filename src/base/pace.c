#include "base/pace.h"

enum { SAMPLE_MS = 100, STALE_MS = 2000 };

void pace_count(pace_meter *meter, size_t bytes, int64_t now_ms) {
    atomic_fetch_add_explicit(&meter->bytes, (int64_t)bytes, memory_order_relaxed);
    atomic_store_explicit(&meter->last_ms, now_ms, memory_order_relaxed);
}

void pace_read(const pace_meter *meter, pace_reading *sum) {
    sum->bytes += meter->bytes;
    sum->last_ms = tm_max(sum->last_ms, meter->last_ms);
}

int64_t pace_decide(pace_estimate *estimate, pace_reading sum, pace_rule rule, int64_t now_ms) {
    int64_t elapsed_ms = now_ms - estimate->sampled_ms;
    if (elapsed_ms >= SAMPLE_MS) {
        /* A long average would take a burst that has ended for the present rate. */
        int64_t recent_bytes = elapsed_ms < STALE_MS ? sum.bytes - estimate->bytes : 0;
        *estimate = (pace_estimate){sum.bytes, now_ms, recent_bytes / elapsed_ms * 1000};
    }
    if (sum.bytes == 0 || now_ms - sum.last_ms >= rule.idle_ms) return PACE_UNLIMITED;
    return rule.base_bytes_per_s + estimate->bytes_per_s * rule.gain_percent / 100;
}
