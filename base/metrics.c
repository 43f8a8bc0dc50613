#include "base/metrics.h"

const int64_t histogram_bounds_us[HISTOGRAM_BOUNDS] = {
    100,    250,    500,    1000,    2500,    5000,    10000,    25000,    50000,
    100000, 250000, 500000, 1000000, 2500000, 5000000, 10000000, 60000000, 600000000};

struct metrics metrics;

void histogram_observe(struct histogram *histogram, int64_t us)
{
    int bound = 0;
    while (bound < HISTOGRAM_BOUNDS && us > histogram_bounds_us[bound]) {
        bound++;
    }
    histogram->counts[bound]++;
    histogram->sum_us += us;
}
