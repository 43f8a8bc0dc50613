/* Waiting for a condition. Background HTTP calls make progress meanwhile. */
#pragma once

#include "base/clock.h"
#include "tests/support/suite.h"

/* Far more than anything takes, so that only a fault runs into it, never a busy machine. */
#define WAIT_PATIENCE_MS INT64_C(30000)

#define WAIT_UNTIL(condition) WAIT_WITHIN(WAIT_PATIENCE_MS, condition)

#define WAIT_WITHIN(limit_ms, condition)                                                           \
    for (struct wait_state wait_state = {clock_now_ms(), limit_ms}; !(condition);) {               \
        wait_step(&wait_state, HERE, #condition);                                                  \
    }                                                                                              \
    (void)0

struct wait_state {
    int64_t started_ms;
    int64_t limit_ms;
};

/* Pauses briefly, or fails the test if the time is up. */
void wait_step(const struct wait_state *state, struct place place, const char *condition);

/* Only for tests in which the passing of time is the subject. */
void wait_for_ms(int64_t ms);
