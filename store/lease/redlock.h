/*
 * Locks on a majority of independent servers. The scripts are the usual ones, and nobody queues:
 * queues on different servers would split the vote for ever.
 */
#pragma once

#include "store/lease/ledger.h"

/* Runs the script everywhere, and reports as soon as a majority agrees. */
void redlock_run(struct store *store, const struct ledger_op *op, verdict_cb *done, void *context);

struct redlock_claim {
    struct slice id;
    uint64_t ticket; /* new for each attempt, so that no earlier clean-up can touch this one */
    bool may_wait;
};

/*
 * One attempt to acquire. What it got is given back if it fails, and a claim that may wait is then
 * told "queued", so that queue.c has it try again.
 */
void redlock_acquire(struct store *store, const struct ledger_op *op,
                     const struct redlock_claim *claim, verdict_cb *done, void *context);

/* What to take off a lease's time, since the servers' clocks run at different speeds. */
static inline int64_t redlock_drift_ms(int64_t ttl_ms)
{
    return ttl_ms / 100 + 2;
}
