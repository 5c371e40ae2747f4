#include "base/histogram.h"

enum { FINE_BITS = TM_HISTOGRAM_FINE_BITS, FINE = 1 << FINE_BITS };

static int bucket_of(int64_t value) {
    if (value < FINE) return (int)value;
    int shift = 63 - __builtin_clzll((uint64_t)value) - FINE_BITS;
    return shift * FINE + (int)(value >> shift);
}

static int64_t top_of(int bucket) {
    if (bucket < FINE) return bucket;
    int shift = bucket / FINE - 1;
    return (int64_t)(((uint64_t)(bucket % FINE + FINE + 1) << shift) - 1);
}

void tm_histogram_add(tm_histogram *histogram, int64_t value) {
    TM_ASSERT(value >= 0);
    histogram->buckets[bucket_of(value)]++;
    histogram->count++;
    histogram->sum += (double)value;
    histogram->max = tm_max(histogram->max, value);
}

int64_t tm_histogram_percentile(const tm_histogram *histogram, int thousandths) {
    int64_t rank = tm_max((histogram->count * thousandths + 999) / 1000, 1);
    for (int bucket = 0; bucket < TM_HISTOGRAM_BUCKETS; bucket++) {
        rank -= histogram->buckets[bucket];
        if (rank <= 0) return tm_min(top_of(bucket), histogram->max);
    }
    TM_UNREACHABLE();
}
