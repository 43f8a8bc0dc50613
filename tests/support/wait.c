#include "tests/support/wait.h"

#include "tests/support/http_call.h"

enum {
    SHORTEST_STEP_MS = 2,
    LONGEST_STEP_MS = 50,
};

void wait_step(const struct wait_state *state, struct place place, const char *condition)
{
    int64_t waited_ms = clock_now_ms() - state->started_ms;
    if (waited_ms > state->limit_ms) {
        fail_at(place, "still false after %d ms: %s", (int)waited_ms, condition);
    }
    int64_t step_ms = SHORTEST_STEP_MS + waited_ms / 10;
    wait_for_ms(step_ms < LONGEST_STEP_MS ? step_ms : LONGEST_STEP_MS);
}

void wait_for_ms(int64_t ms)
{
    int64_t until_ms = clock_now_ms() + ms;
    for (int64_t left_ms = ms; left_ms > 0; left_ms = until_ms - clock_now_ms()) {
        http_call_pump((int)left_ms);
    }
}
