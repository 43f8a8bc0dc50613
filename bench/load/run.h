/*
 * Carries out a plan. Each client connects and does the set-up steps; when all have, they repeat
 * the cycle, one request at a time. When the time is up each finishes its cycle, so that nothing
 * stays held. The first wrong reply ends the process with a message, and so voids the run.
 */
#pragma once

#include "bench/load/histogram.h"
#include "bench/load/plan.h"

/* `finished` and `passed` count every cycle. The rest cover the time after the warm-up. */
struct tally {
    int64_t finished;
    int64_t passed; /* requests that were overtaken */
    int64_t measured_us;
    int64_t refused;
    int64_t overtakes; /* these cycles are not counted in `cycles` */
    struct histogram cycles;
    struct histogram steps[PLAN_MAX_STEPS];
};

/* `tally` starts zeroed. */
void run_plan(const struct plan *plan, struct tally *tally);
