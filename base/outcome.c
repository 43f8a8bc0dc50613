#include "base/outcome.h"

#define OUTCOME_NAME(constant, name) name,
static const char *const names[] = {OUTCOMES(OUTCOME_NAME)};

const char *outcome_name(enum outcome outcome)
{
    return names[outcome];
}

enum outcome outcome_named(struct slice name)
{
    for (enum outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++) {
        if (slice_is(name, names[outcome])) {
            return outcome;
        }
    }
    return OUTCOME_UNKNOWN;
}
