/* Percentiles of any number of values, in fixed memory. */
#pragma once

#include "base/core.h"

/* Each power of two has 2^FINE_BITS buckets. */
enum {
    TM_HISTOGRAM_FINE_BITS = 7,
    TM_HISTOGRAM_BUCKETS = (64 - TM_HISTOGRAM_FINE_BITS) << TM_HISTOGRAM_FINE_BITS,
};

/* Zeroed is empty. */
typedef struct {
    int64_t count, max;
    double sum;
    int64_t buckets[TM_HISTOGRAM_BUCKETS];
} tm_histogram;

void tm_histogram_add(tm_histogram *histogram, int64_t value); /* Not negative. */
/* The least value that so many thousandths do not exceed, or up to 1% more. It must have values. */
int64_t tm_histogram_percentile(const tm_histogram *histogram, int thousandths);
