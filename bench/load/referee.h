/*
 * Checks the grants of one name against what a lock or a semaphore promises. It sees only the
 * order of this process's own sends and receipts, so each rule allows for requests in transit.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/queue.h>

#define REFEREE_NO_FENCE INT64_C(-1)

/* One client's part. A zeroed claim has asked for nothing yet. */
struct claim {
    TAILQ_ENTRY(claim) entry;
    int64_t asked_at; /* on the referee's count of sends */
    int64_t released_at;
    int64_t fence_floor;
    bool passed;
};

struct referee {
    TAILQ_HEAD(, claim) waiting; /* in the order of asking */
    int capacity;
    int holders;
    int64_t sends;
    int64_t highest_fence;
    int64_t passed; /* requests that were overtaken, however often */
};

enum verdict {
    VERDICT_FAIR,
    /* Granted before one that had asked a whole round trip earlier. Only judged for a lock. */
    VERDICT_OVERTOOK,
    VERDICT_OVER_CAPACITY,
    VERDICT_STALE_FENCE,
};

void referee_init(struct referee *referee, int capacity);
void referee_ask(struct referee *referee, struct claim *claim);
void referee_withdraw(struct referee *referee, struct claim *claim);
enum verdict referee_grant(struct referee *referee, struct claim *claim, int64_t fence);

/* Call it when the release is sent: from then on the server may grant to another. */
void referee_release(struct referee *referee, struct claim *claim);
