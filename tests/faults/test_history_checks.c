/* Each check on a small history that breaks it, and on near misses that it must let pass. */
#include "base/memory.h"
#include "tests/faults/history.h"
#include "tests/support/suite.h"

#define AT(from_ms, to_ms) .sent_us = (from_ms)*1000, .answered_us = (to_ms)*1000
#define LOCK(lease, number)                                                                        \
    .action = ACTION_ACQUIRE, .id = (lease), .fence = (number), .ttl_ms = 1000
#define SHARE(lease, number) LOCK(lease, number), .mode = MODE_SHARED
#define TAKE(lease, count) LOCK(lease, lease), .mode = MODE_PERMITS, .permits = (count), .limit = 3
#define RENEW(lease) .action = ACTION_RENEW, .id = (lease)
#define RELEASE(lease) .action = ACTION_RELEASE, .id = (lease)
#define CREATE .action = ACTION_CREATE
#define WRITE(number) .action = ACTION_WRITE, .value = (number)
#define READ(number) .action = ACTION_READ, .value = (number)
#define LOG_OUT .action = ACTION_LOG_OUT
#define ABSENT .outcome = OUTCOME_ABSENT
#define REFUSED .outcome = OUTCOME_REFUSED
#define UNKNOWN .outcome = OUTCOME_UNKNOWN

/* Expects exactly one violation, of this kind; or none, for VIOLATION_KINDS. */
static void expect(enum violation kind, const struct operation *operations, size_t count)
{
    struct history history = {0};
    while (count > 0) {
        history_add(&history, &operations[--count]);
    }
    struct verdict verdict = history_check(&history);
    bool as_expected = kind == VIOLATION_KINDS ? verdict.total == 0
                                               : verdict.total == 1 && verdict.counts[kind] == 1;
    require(as_expected, "%zu violations\n%s", verdict.total, buffer_slice(&verdict.report).bytes);
    buffer_free(&verdict.report);
    history_free(&history);
}

#define FINDS(kind, ...)                                                                           \
    expect(kind, (const struct operation[]){__VA_ARGS__},                                          \
           COUNT_OF(((const struct operation[]){__VA_ARGS__})))
#define PASSES(...) FINDS(VIOLATION_KINDS, __VA_ARGS__)

TEST(a_grant_beside_an_exclusive_holder_is_found)
{
    FINDS(VIOLATION_EXCLUSION, {AT(0, 1), LOCK(1, 1)}, {AT(2, 3), LOCK(2, 2)},
          {AT(4, 5), RELEASE(1)});
    FINDS(VIOLATION_EXCLUSION, {AT(0, 1), LOCK(1, 1)}, {AT(2, 3), SHARE(2, 2)});
    FINDS(VIOLATION_EXCLUSION, {AT(0, 1), SHARE(1, 1)}, {AT(2, 3), LOCK(2, 2)});
    FINDS(VIOLATION_EXCLUSION, {AT(0, 1), LOCK(1, 1)}, {AT(800, 801), RENEW(1)},
          {AT(1500, 1501), LOCK(2, 2)});
}

TEST(holders_that_may_have_taken_turns_pass)
{
    PASSES({AT(0, 1), SHARE(1, 1)}, {AT(2, 3), SHARE(2, 2)});
    PASSES({AT(0, 1), LOCK(1, 1)}, {AT(2, 3), LOCK(2, 2), .subject = 1});
    PASSES({AT(0, 1), LOCK(1, 1)}, {AT(2, 9), RELEASE(1), UNKNOWN}, {AT(1, 3), LOCK(2, 2)});
    PASSES({AT(0, 900), LOCK(1, 1)}, {AT(950, 1001), LOCK(2, 2)});
    PASSES({AT(0, 1), LOCK(1, 1)}, {AT(800, 801), RENEW(1), UNKNOWN}, {AT(1500, 1501), LOCK(2, 2)});
    PASSES({AT(0, 1), LOCK(1, 0), UNKNOWN}, {AT(2, 3), LOCK(2, 2)});
    /* The first grant was delayed until its lease had ended. */
    PASSES({AT(0, 1500), LOCK(1, 1)}, {AT(1100, 1101), LOCK(2, 2)});
}

TEST(permits_beyond_the_limit_are_found)
{
    FINDS(VIOLATION_CAPACITY, {AT(0, 1), TAKE(1, 1)}, {AT(2, 3), TAKE(2, 1)},
          {AT(4, 5), TAKE(3, 2)});
    PASSES({AT(0, 1), TAKE(1, 1)}, {AT(2, 3), TAKE(2, 2)}, {AT(4, 5), RELEASE(2)},
           {AT(6, 7), TAKE(3, 2)});
}

TEST(a_fence_that_does_not_rise_is_found)
{
    FINDS(VIOLATION_FENCE_ORDER, {AT(0, 1), SHARE(1, 7)}, {AT(2, 3), SHARE(2, 7)});
    FINDS(VIOLATION_FENCE_ORDER, {AT(0, 1), SHARE(1, 7)}, {AT(0, 4), SHARE(2, 5)},
          {AT(5, 6), SHARE(3, 6)});
    /* The requests overlap, but the order of the holders is known. */
    FINDS(VIOLATION_FENCE_ORDER, {AT(0, 2), LOCK(1, 7)}, {AT(3, 4), RELEASE(1)},
          {AT(1, 5), LOCK(2, 6)});
    PASSES({AT(0, 2), SHARE(1, 7)}, {AT(1, 3), SHARE(2, 6)});
}

TEST(a_lease_that_ends_early_is_found)
{
    FINDS(VIOLATION_LOST_LEASE, {AT(0, 1), LOCK(1, 1)}, {AT(2, 3), RENEW(1), ABSENT});
    FINDS(VIOLATION_LOST_LEASE, {AT(0, 1), LOCK(1, 1)}, {AT(2, 3), RELEASE(1), ABSENT});
    PASSES({AT(0, 1), LOCK(1, 1)}, {AT(900, 1001), RENEW(1), ABSENT});
    PASSES({AT(0, 1), LOCK(1, 1)}, {AT(2, 3), RELEASE(1), UNKNOWN}, {AT(4, 5), RELEASE(1), ABSENT});
}

TEST(a_lost_session_write_is_found)
{
    FINDS(VIOLATION_LOST_WRITE, {AT(0, 1), WRITE(1)}, {AT(2, 3), READ(0)});
    FINDS(VIOLATION_LOST_WRITE, {AT(0, 1), WRITE(1)}, {AT(2, 3), WRITE(2)}, {AT(4, 5), READ(1)});
    FINDS(VIOLATION_LOST_WRITE, {AT(0, 1), CREATE}, {AT(2, 3), READ(0), ABSENT});
    FINDS(VIOLATION_LOST_WRITE, {AT(0, 1), CREATE}, {AT(2, 3), LOG_OUT, REFUSED},
          {AT(4, 5), WRITE(1), ABSENT});
    FINDS(VIOLATION_LOST_WRITE, {AT(0, 1), WRITE(1)}, {AT(2, 3), .action = ACTION_ROTATE},
          {AT(4, 5), READ(0), .id = 1});
}

TEST(reads_that_some_order_explains_pass)
{
    PASSES({AT(0, 3), WRITE(1)}, {AT(2, 4), READ(0)});
    PASSES({AT(0, 3), WRITE(1)}, {AT(2, 4), WRITE(2)}, {AT(5, 6), READ(1)});
    PASSES({AT(0, 1), WRITE(1), UNKNOWN}, {AT(2, 3), WRITE(2)}, {AT(4, 5), READ(1)});
    PASSES({AT(0, 1), WRITE(1), UNKNOWN}, {AT(2, 3), READ(0)});
    PASSES({AT(0, 1), WRITE(1)}, {AT(2, 3), READ(0), .attribute = 1});
    PASSES({AT(0, 1), CREATE}, {AT(2, 3), LOG_OUT, UNKNOWN}, {AT(4, 5), READ(0), ABSENT});
}

TEST(a_value_from_nowhere_is_found)
{
    FINDS(VIOLATION_PHANTOM_WRITE, {AT(0, 1), READ(1)});
    FINDS(VIOLATION_PHANTOM_WRITE, {AT(0, 1), READ(1)}, {AT(2, 3), WRITE(1)});
    FINDS(VIOLATION_PHANTOM_WRITE, {AT(0, 1), WRITE(1), REFUSED}, {AT(2, 3), READ(1)});
}

TEST(an_undone_logout_is_found)
{
    FINDS(VIOLATION_UNDONE_LOGOUT, {AT(0, 1), LOG_OUT}, {AT(2, 3), READ(0)});
    FINDS(VIOLATION_UNDONE_LOGOUT, {AT(0, 1), .action = ACTION_ROTATE}, {AT(2, 3), WRITE(1)});
    FINDS(VIOLATION_UNDONE_LOGOUT, {AT(0, 1), .action = ACTION_LOG_OUT_EVERYWHERE},
          {AT(2, 3), READ(0), .id = 1});
    PASSES({AT(0, 3), LOG_OUT}, {AT(2, 4), READ(0)});
    PASSES({AT(0, 1), LOG_OUT, UNKNOWN}, {AT(2, 3), READ(0)});
    PASSES({AT(0, 1), .action = ACTION_ROTATE}, {AT(2, 3), READ(0), .id = 1});
}
