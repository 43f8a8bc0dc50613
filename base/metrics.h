/* The process's counters. routes/metrics.c names and prints them. */
#pragma once

#include <stdint.h>

enum {
    HISTOGRAM_BOUNDS = 18
};

extern const int64_t histogram_bounds_us[HISTOGRAM_BOUNDS];

struct histogram {
    int64_t counts[HISTOGRAM_BOUNDS + 1]; /* not cumulative; the last is past every bound */
    int64_t sum_us;
};

struct metrics {
    struct histogram request_duration;
    struct histogram wait_duration;
    struct histogram redis_round_trip;
    int64_t waiters;
    int64_t streams;
    int64_t connections;
    int64_t redis_pending;
    int64_t session_cache_bytes;
    int64_t grants;
    int64_t leases_lost;
    int64_t leases_broken;
    int64_t redis_reconnects;
};

extern struct metrics metrics;

void histogram_observe(struct histogram *histogram, int64_t us);
