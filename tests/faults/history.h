/*
 * What clients asked and were told, and the checks on it. The checks are sound: they use only what
 * a client can know, and give every call without a clear answer the benefit of the doubt.
 */
#pragma once

#include "base/buffer.h"

#include <stdio.h>

enum action {
    ACTION_ACQUIRE,
    ACTION_RENEW,
    ACTION_RELEASE,
    ACTION_CREATE,
    ACTION_WRITE,
    ACTION_READ,
    ACTION_ROTATE,
    ACTION_LOG_OUT,
    ACTION_LOG_OUT_EVERYWHERE,
};

enum outcome {
    OUTCOME_DONE,
    OUTCOME_ABSENT,  /* not_held or no_session */
    OUTCOME_REFUSED, /* the service says that nothing happened */
    OUTCOME_UNKNOWN, /* it may have happened, or may yet */
};

enum mode {
    MODE_EXCLUSIVE,
    MODE_SHARED,
    MODE_PERMITS,
};

struct operation {
    enum action action;
    enum outcome outcome;
    int64_t sent_us;
    int64_t answered_us;
    int instance;
    int subject; /* a lock or semaphore; or a session, which keeps this number when it rotates */
    int64_t id;  /* stands for a lease id or a session id. None is used twice */

    /* Acquires. */
    enum mode mode;
    int permits;
    int limit;
    int64_t ttl_ms; /* renewals keep it */
    int64_t fence;

    /* Writes and reads. No value is written twice, and 0 is an attribute that is not set. */
    int attribute;
    int64_t value;
};

/* A zeroed history is empty. */
struct history {
    struct operation *operations;
    size_t count;
    size_t capacity;
};

enum violation {
    VIOLATION_EXCLUSION,     /* an exclusive lock had another holder */
    VIOLATION_CAPACITY,      /* more permits were held than the limit */
    VIOLATION_FENCE_ORDER,   /* a later grant's fence was not greater */
    VIOLATION_LOST_LEASE,    /* a lease with time left was not held */
    VIOLATION_LOST_WRITE,    /* a read missed an acknowledged write, or a session vanished */
    VIOLATION_PHANTOM_WRITE, /* a read saw what was never written, or was refused */
    VIOLATION_UNDONE_LOGOUT, /* an id worked after its logout or rotation */
    VIOLATION_KINDS,
};

struct verdict {
    size_t counts[VIOLATION_KINDS];
    size_t total;
    struct buffer report; /* the first few of each kind, with the operations that show them */
};

void history_add(struct history *history, const struct operation *operation);
void history_free(struct history *history);

/* One line for each operation. */
void history_write(const struct history *history, FILE *file);

/* Reorders the history. The caller frees the report. */
struct verdict history_check(struct history *history);

/* The parts of history_check. Each takes the operations on one subject, by id and then by time. */
void history_check_leases(const struct operation *operations, size_t count,
                          struct verdict *verdict);
void history_check_session(const struct operation *operations, size_t count,
                           struct verdict *verdict);
void verdict_add(struct verdict *verdict, enum violation violation, const struct operation *earlier,
                 const struct operation *later);
