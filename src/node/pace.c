#include "node/pace.h"

enum { SAMPLE_MS = 100, IDLE_MS = 250, GAIN = 2 };

void pace_count(pace_meter *meter, size_t bytes, int64_t now_ms) {
    int64_t before = atomic_load_explicit(&meter->bytes, memory_order_relaxed);
    atomic_store_explicit(&meter->bytes, before + (int64_t)bytes, memory_order_relaxed);
    atomic_store_explicit(&meter->last_ms, now_ms, memory_order_relaxed);
}

void pace_read(const pace_meter *meter, pace_reading *sum) {
    sum->bytes += meter->bytes;
    sum->last_ms = tm_max(sum->last_ms, meter->last_ms);
}

int64_t pace_decide(pace_estimate *estimate, pace_reading sum, int64_t base, int64_t now_ms) {
    int64_t elapsed_ms = now_ms - estimate->sampled_ms;
    if (elapsed_ms >= SAMPLE_MS) {
        int64_t bytes_per_s = (sum.bytes - estimate->bytes) / elapsed_ms * 1000;
        *estimate = (pace_estimate){sum.bytes, now_ms, bytes_per_s};
    }
    bool idle = sum.bytes == 0 || now_ms - sum.last_ms >= IDLE_MS;
    return idle ? PACE_UNLIMITED : base + GAIN * estimate->bytes_per_s;
}
