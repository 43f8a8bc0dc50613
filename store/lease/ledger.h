/*
 * Running a lease script, on the one deployment or on a RedLock majority.
 *
 * Whatever a script was asked, its reply may also tell of other requests of this instance, such as
 * a waiter that a release has made way for. Those events are dispatched before the verdict.
 */
#pragma once

#include "store/internal.h"
#include "store/leases.h"

/* What scripts say besides problem codes, in verdicts and in events. */
#define LEDGER_WORDS(X)                                                                            \
    X(OK, "ok")                                                                                    \
    X(GRANTED, "granted")                                                                          \
    X(QUEUED, "queued")                                                                            \
    X(RELEASED, "released")                                                                        \
    X(POLL, "poll")                                                                                \
    X(BUSY, "busy")                                                                                \
    X(HELD, "held")                                                                                \
    X(JOINED, "joined")                                                                            \
    X(MOVED, "moved")                                                                              \
    X(BROKEN, "broken")                                                                            \
    X(LAPSED, "lapsed")                                                                            \
    X(STALE, "stale")                                                                              \
    X(CREATED, "created")                                                                          \
    X(AGAIN, "again")

#define WORD_CONSTANT(constant, name) WORD_##constant,
enum word {
    LEDGER_WORDS(WORD_CONSTANT) WORD_PROBLEM /* see the status */
};
#undef WORD_CONSTANT

struct verdict {
    enum word word;
    struct status status;
    int64_t number;  /* a fence, a place in the queue or a count, as the script says */
    int64_t wake_ms; /* when this instance's waiters should next poll, or -1 */
    int64_t limit;
    struct slice payload;
    int64_t sent_ms; /* the script ran no sooner */
};

struct ledger_script {
    struct script script;
    /* A bare number in its reply is a released ticket, not a fence or a place in the queue. */
    bool releases;
    /* RedLock: success on fewer than a majority is no success. */
    bool needs_majority;
};

struct ledger_op {
    struct ledger_script *script;
    struct slice name;    /* encoded */
    struct slice subject; /* ARGV[2] */
    struct slice options; /* ARGV[3], or absent */
    enum call_pace pace;
};

typedef void verdict_cb(void *context, const struct verdict *verdict);

/* Repeats the script for as long as it says "again". `done` may be NULL. */
void ledger_run(struct store *store, const struct ledger_op *op, verdict_cb *done, void *context);

/* The same on one server. Here and below, NULL stands for wherever the name lives. */
void ledger_run_on(struct store *store, struct redis *redis, const struct ledger_op *op,
                   verdict_cb *done, void *context);

/* Ends what the request with this ticket still owns. */
void ledger_abandon(struct store *store, struct redis *redis, struct slice name, struct slice id,
                    uint64_t ticket, bool even_adopted, verdict_cb *done, void *context);

/* Drops the name's expired holders, and looks for dead waiters. */
void ledger_tidy(struct store *store, struct redis *redis, struct slice name, verdict_cb *done,
                 void *context);

/* A message that a script published to this instance. */
void ledger_take_hint(struct store *store, struct slice message);

static inline bool ledger_uses_redlock(const struct store *store, struct slice name)
{
    return store->server_count > 1 && name.bytes[0] == LEASE_LOCK;
}
