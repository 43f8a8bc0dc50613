#include "bench/load/histogram.h"

enum {
    PER_DOUBLING = HISTOGRAM_EXACT_US / 2
};

void histogram_add(struct histogram *histogram, int64_t us)
{
    int shift = 0;
    while (us >> shift >= HISTOGRAM_EXACT_US) {
        shift++;
    }
    histogram->buckets[shift * PER_DOUBLING + (us >> shift)]++;
    histogram->count++;
}

static int64_t bucket_start_us(int bucket)
{
    int shift = bucket < HISTOGRAM_EXACT_US ? 0 : bucket / PER_DOUBLING - 1;
    return (int64_t)(bucket - shift * PER_DOUBLING) << shift;
}

int64_t histogram_quantile_us(const struct histogram *histogram, double share)
{
    int bucket = 0;
    int64_t seen = histogram->buckets[0];
    while ((double)seen < share * (double)histogram->count) {
        seen += histogram->buckets[++bucket];
    }
    return bucket_start_us(bucket);
}
