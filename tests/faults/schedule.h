/*
 * Faults, one at a time, each repaired before the next. They stay within what docs/guarantees.md
 * says the topology assumes.
 */
#pragma once

#include "tests/support/deployment.h"
#include "tests/support/dice.h"

struct schedule {
    struct deployment *deployment; /* with the option `faults`, and its instances */
    struct dice dice;
    struct buffer deck; /* the faults that have not yet had their turn in this round */
    struct buffer log;  /* a line for each, with its times on the history's clock */
};

/* Inflicts the next fault, repairs it, and waits until Redis has settled. */
void schedule_step(struct schedule *schedule);

/* Cuts a primary and one instance off from all others, until `meanwhile` has returned. */
void schedule_split_brain(struct schedule *schedule, void (*meanwhile)(void *), void *argument);

void schedule_free(struct schedule *schedule);
