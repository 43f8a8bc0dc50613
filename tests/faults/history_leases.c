/*
 * A client knows that it holds a lease from when the grant arrives, until it sends the release or
 * the ttl has passed since it sent the last acquire or renewal that succeeded. The true tenure can
 * only be longer, so two known tenures that overlap are two holders.
 */
#include "base/memory.h"
#include "tests/faults/history.h"

#include <stdlib.h>
#include <sys/param.h>

struct tenure {
    const struct operation *grant;
    int64_t until_us;
};

/* Redis counts whole milliseconds on the wall clock, which may be slewed. */
static int64_t safe_until_us(int64_t sent_us, int64_t ttl_ms)
{
    return sent_us + ttl_ms * 990 - 2000;
}

/* Follows one lease from its grant, through the calls on its id. */
static struct tenure follow_lease(const struct operation *grant, const struct operation *end,
                                  struct verdict *verdict)
{
    int64_t until_us = safe_until_us(grant->sent_us, grant->ttl_ms);
    for (const struct operation *call = grant + 1; call < end && call->id == grant->id; call++) {
        if (call->outcome == OUTCOME_ABSENT && call->answered_us < until_us) {
            verdict_add(verdict, VIOLATION_LOST_LEASE, grant, call);
        }
        if (call->action == ACTION_RELEASE || call->outcome == OUTCOME_ABSENT) {
            return (struct tenure){grant, MIN(until_us, call->sent_us)};
        }
        if (call->outcome == OUTCOME_DONE) {
            until_us = safe_until_us(call->sent_us, grant->ttl_ms);
        }
    }
    return (struct tenure){grant, until_us};
}

static int compare_starts(const void *left, const void *right)
{
    int64_t a = ((const struct tenure *)left)->grant->answered_us;
    int64_t b = ((const struct tenure *)right)->grant->answered_us;
    return (a > b) - (a < b);
}

static bool is_known_held(const struct tenure *tenure)
{
    return tenure->until_us > tenure->grant->answered_us;
}

static bool in_conflict(const struct operation *a, const struct operation *b)
{
    return a->mode == MODE_EXCLUSIVE || b->mode == MODE_EXCLUSIVE;
}

/* Weighs each grant against the tenures that were running when it arrived. */
static void check_overlaps(const struct tenure *tenures, size_t count, struct verdict *verdict)
{
    struct tenure *running = memory_alloc((count + 1) * sizeof *running);
    size_t running_count = 0;
    for (const struct tenure *tenure = tenures; tenure < tenures + count; tenure++) {
        if (!is_known_held(tenure)) {
            continue;
        }
        const struct operation *grant = tenure->grant;
        int permits = grant->permits;
        size_t kept = 0;
        for (size_t i = 0; i < running_count; i++) {
            if (running[i].until_us <= grant->answered_us) {
                continue;
            }
            if (in_conflict(running[i].grant, grant)) {
                verdict_add(verdict, VIOLATION_EXCLUSION, running[i].grant, grant);
            }
            permits += running[i].grant->permits;
            running[kept++] = running[i];
        }
        if (grant->mode == MODE_PERMITS && permits > grant->limit) {
            verdict_add(verdict, VIOLATION_CAPACITY, kept ? running[0].grant : NULL, grant);
        }
        running[kept] = *tenure;
        running_count = kept + 1;
    }
    free(running);
}

/*
 * One grant is known to precede another if it arrived before the other was asked for, or if the
 * two exclude each other and it was held first.
 */
static bool precedes(const struct tenure *a, const struct tenure *b)
{
    return a->grant->answered_us < b->grant->sent_us ||
           (in_conflict(a->grant, b->grant) && is_known_held(a) && is_known_held(b) &&
            a->until_us <= b->grant->answered_us);
}

static void check_fences(const struct tenure *tenures, size_t count, struct verdict *verdict)
{
    /* The highest fence up to each grant says how far back a higher one can lie. */
    int64_t *highest = memory_alloc((count + 1) * sizeof *highest);
    for (size_t i = 0; i < count; i++) {
        int64_t fence = tenures[i].grant->fence;
        highest[i] = i ? MAX(highest[i - 1], fence) : fence;
        for (size_t j = i; j-- > 0 && highest[j] >= fence;) {
            if (tenures[j].grant->fence >= fence && precedes(&tenures[j], &tenures[i])) {
                verdict_add(verdict, VIOLATION_FENCE_ORDER, tenures[j].grant, tenures[i].grant);
                break;
            }
        }
    }
    free(highest);
}

void history_check_leases(const struct operation *operations, size_t count, struct verdict *verdict)
{
    struct tenure *tenures = memory_alloc(count * sizeof *tenures);
    size_t granted = 0;
    for (const struct operation *call = operations; call < operations + count; call++) {
        if (call->action == ACTION_ACQUIRE && call->outcome == OUTCOME_DONE) {
            tenures[granted++] = follow_lease(call, operations + count, verdict);
        }
    }
    qsort(tenures, granted, sizeof *tenures, compare_starts);
    check_overlaps(tenures, granted, verdict);
    check_fences(tenures, granted, verdict);
    free(tenures);
}
