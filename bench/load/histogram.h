/* Latencies in fixed memory, to within 1%. A zeroed histogram is empty. */
#pragma once

#include <stdint.h>

enum {
    /* Times below this are exact. Above it, each doubling has half this many buckets. */
    HISTOGRAM_EXACT_US = 256,
    HISTOGRAM_BUCKETS = HISTOGRAM_EXACT_US * 32,
};

struct histogram {
    int64_t count;
    int64_t buckets[HISTOGRAM_BUCKETS];
};

void histogram_add(struct histogram *histogram, int64_t us);

/* The time that this share of the samples did not exceed; 0 without samples. */
int64_t histogram_quantile_us(const struct histogram *histogram, double share);
