/* More work than one script may do, and instances that die with waiters in the queue. */
#include "tests/store/rig.h"

FIXTURE(.setup = rig_start)

enum {
    CROWD = 300,
    /* In its several phases together. Thousands would stall Redis. */
    MOST_PER_SCRIPT = 150,
    NEWCOMER = 9000,
    PROMISED_DELAY_MS = 5000,
};

/* Ids and tickets count up from the template's. */
static void send_crowd(struct ask ask, const char *word)
{
    for (int i = 0; i < CROWD; i++, ask.id++) {
        ask.ticket = ask.id;
        expect_word(rig_acquire(&ask), word);
    }
}

static void use_semaphore(int64_t limit)
{
    rig.name = "Sname";
    expect_word(rig_configure(0, limit, false), "created");
}

static int64_t held(void)
{
    return rig.stored.in_state[RECORD_HELD];
}

/* Repeats it as the service does, and requires that each round does a bounded share. */
#define UNTIL_DONE(call)                                                                           \
    for (size_t before = rig.stored.count; is_again(call, &before);) {                             \
    }                                                                                              \
    (void)0

static bool is_again(const char *word, size_t *before)
{
    bool again = strcmp(word, "again") == 0;
    require(rig.stored.count + 2 * (size_t)MOST_PER_SCRIPT > *before, "one script did it all");
    require(!again || rig.stored.count < *before, "it says again, but made no progress");
    *before = rig.stored.count;
    return again;
}

/* Polls as an instance with one waiter does. Returns how long it took to be granted. */
static int64_t poll_until_granted(int instance, int id)
{
    int64_t started_ms = rig.now_ms;
    for (int polls = 0; !notes_find(&rig.events, instance, "granted", id); polls++) {
        require(polls < 50, "the waiter is never granted");
        rig.now_ms += rig.wake_ms < RIG_POLL_MS ? rig.wake_ms : RIG_POLL_MS;
        expect_word(rig_poll(instance, id, id), "ok");
    }
    return rig.now_ms - started_ms;
}

TEST(a_lock_is_granted_after_hundreds_of_shared_holders_expire)
{
    send_crowd((struct ask){.id = 1, .mode = LEASE_SHARED, .ttl_ms = 1000}, "granted");
    rig.now_ms += 1000;
    UNTIL_DONE(ACQUIRE(.id = NEWCOMER));
    expect_word(rig.word, "granted");
    ck_assert_int_eq(rig.stored.count, 1);
    expect_word(rig_release(0, NEWCOMER), "ok");
    rig_expect_nothing_left();
}

TEST(one_live_holder_behind_hundreds_of_expired_ones_keeps_the_lock)
{
    send_crowd((struct ask){.id = 1, .mode = LEASE_SHARED, .ttl_ms = 1000}, "granted");
    expect_word(rig_renew(0, CROWD / 2, 1, 1001, 0), "held");
    rig.now_ms += 1000;
    UNTIL_DONE(ACQUIRE(.id = NEWCOMER));
    expect_word(rig.word, "busy");
    ck_assert_int_eq(held(), 1);
}

TEST(an_expired_lease_that_is_not_yet_dropped_is_not_held)
{
    send_crowd((struct ask){.id = 1000, .mode = LEASE_SHARED, .ttl_ms = 1000}, "granted");
    int last = 1000 + CROWD - 1;
    int64_t fence = rig.number;
    rig.now_ms += 1000;
    expect_word(rig_renew(0, last, 1, 0, 0), "not_held");
    expect_word(rig_inspect(0), "stale");
    UNTIL_DONE(ACQUIRE(.id = last, .ticket = 2, .mode = LEASE_SHARED, .ttl_ms = 1000));
    expect_word(rig.word, "granted");
    ck_assert_int_gt(rig.number, fence);
}

TEST(hundreds_of_expired_reentries_are_not_joined)
{
    struct ask ask = {.id = 1, .mode = LEASE_REENTRANT, .caller = 'a', .ttl_ms = 1000};
    expect_word(rig_acquire(&ask), "granted");
    int64_t fence = rig.number;
    ask.id++;
    send_crowd(ask, "joined");
    rig.now_ms += 1000;
    ask.id = NEWCOMER;
    UNTIL_DONE(rig_acquire(&ask));
    expect_word(rig.word, "granted");
    ck_assert_int_gt(rig.number, fence);
}

TEST(a_new_limit_is_accepted_once_hundreds_of_permits_have_expired)
{
    rig.name = "Sname";
    send_crowd((struct ask){.id = 1, .limit = CROWD, .ttl_ms = 1000}, "granted");
    expect_word(ACQUIRE(.id = NEWCOMER, .limit = 1), "limit_mismatch");
    rig.now_ms += 1000;
    UNTIL_DONE(ACQUIRE(.id = NEWCOMER, .limit = 1));
    expect_word(rig.word, "granted");
    ck_assert_int_eq(rig.limit, 1);
}

TEST(a_semaphore_can_be_removed_once_hundreds_of_permits_have_expired)
{
    use_semaphore(CROWD);
    send_crowd((struct ask){.id = 1, .ttl_ms = 1000}, "granted");
    expect_word(rig_configure(0, 0, false), "in_use");
    rig.now_ms += 1000;
    UNTIL_DONE(rig_configure(0, 0, false));
    expect_word(rig.word, "ok");
    rig_expect_nothing_left();
}

TEST(all_of_a_callers_hundreds_of_permits_are_released)
{
    use_semaphore(CROWD + 1);
    send_crowd((struct ask){.id = 1, .caller = 'a'}, "granted");
    expect_word(ACQUIRE(.id = NEWCOMER, .caller = 'b'), "granted");
    UNTIL_DONE(rig_release_caller(1, 'a'));
    ck_assert_int_eq(held(), 1);
    ck_assert_ptr_nonnull(stored_find(&rig.stored, NEWCOMER));
}

TEST(hundreds_of_shared_waiters_are_granted_in_order_without_a_pause, .rounds = 2)
{
    int instance = _i;
    expect_word(ACQUIRE(.id = NEWCOMER), "granted");
    send_crowd((struct ask){.instance = instance, .id = 1, .mode = LEASE_SHARED, .wait = true},
               "queued");
    expect_word(rig_release(0, NEWCOMER), "ok");
    for (int polls = 0; held() < CROWD; polls++) {
        require(polls < 10, "only %lld are granted", (long long)held());
        require(rig.wake_ms == 0 || notes_find(&rig.hints, instance, "poll", 0),
                "nothing would make the instance poll");
        int served = CROWD - (int)rig.stored.in_state[RECORD_WAITING];
        for (int id = 1; id <= served; id++) {
            require(stored_find(&rig.stored, id)->state != RECORD_WAITING, "%d was overtaken", id);
        }
        rig_poll(instance, 0, 0);
    }
}

TEST(hundreds_of_waiters_that_can_never_fit_are_all_refused, .rounds = 2)
{
    int instance = _i;
    use_semaphore(5);
    expect_word(ACQUIRE(.id = NEWCOMER), "granted");
    send_crowd((struct ask){.instance = instance, .id = 1, .permits = 5, .wait = true}, "queued");
    expect_word(ACQUIRE(.instance = instance, .id = 500, .ticket = 500, .wait = true), "queued");
    expect_word(rig_configure(0, 2, false), "ok");
    int refused = 0;
    for (int polls = 0; polls < 10; polls++) {
        for (int id = 1; id <= CROWD; id++) {
            refused += notes_find(&rig.events, instance, "exceeds_limit", id) != NULL;
        }
        rig_poll(instance, 0, 0);
    }
    ck_assert_int_eq(refused, CROWD);
    ck_assert_int_eq(held(), 2);
    ck_assert_int_eq(rig.stored.count, 2);
}

TEST(hundreds_of_a_dead_instances_waiters_delay_a_free_lock_only_once)
{
    expect_word(ACQUIRE(.id = NEWCOMER), "granted");
    send_crowd((struct ask){.instance = 1, .id = 1, .wait = true}, "queued");
    expect_word(ACQUIRE(.id = 500, .ticket = 500, .wait = true), "queued");
    expect_word(rig_release(0, NEWCOMER), "ok");
    ck_assert_int_le(poll_until_granted(0, 500), PROMISED_DELAY_MS);
    expect_word(rig_release(0, 500), "ok");
    rig_expect_nothing_left();
}

TEST(dead_waiters_that_do_not_fit_stop_blocking_one_that_does)
{
    use_semaphore(3);
    expect_word(ACQUIRE(.id = NEWCOMER, .ttl_ms = 600000), "granted");
    send_crowd((struct ask){.instance = 1, .id = 1, .permits = 3, .wait = true}, "queued");
    expect_word(ACQUIRE(.id = 500, .ticket = 500, .wait = true), "queued");
    ck_assert_int_le(poll_until_granted(0, 500), PROMISED_DELAY_MS);
}

TEST(an_instance_that_keeps_polling_keeps_its_place)
{
    expect_word(ACQUIRE(.id = NEWCOMER, .ttl_ms = 600000), "granted");
    expect_word(ACQUIRE(.instance = 1, .id = 1, .ticket = 1, .wait = true), "queued");
    expect_word(ACQUIRE(.id = 2, .ticket = 2, .wait = true), "queued");
    for (int polls = 0; polls < 100; polls++) {
        expect_word(rig_poll(0, 2, 2), "ok");
        rig.now_ms += RIG_LAPSE_MS - 1;
        expect_word(rig_poll(0, 2, 2), "ok");
        expect_word(rig_poll(1, 1, 1), "ok");
    }
}

TEST(an_instance_that_was_taken_for_dead_learns_it_and_queues_again)
{
    expect_word(ACQUIRE(.id = NEWCOMER), "granted");
    struct ask paused = {.instance = 1, .id = 1, .ticket = 1, .wait = true};
    expect_word(rig_acquire(&paused), "queued");
    paused.resumed_from_ms = rig.now_ms;
    expect_word(ACQUIRE(.id = 2, .ticket = 2, .wait = true), "queued");
    expect_word(rig_release(0, NEWCOMER), "ok");
    poll_until_granted(0, 2);
    expect_word(rig_poll(1, 1, 1), "lapsed");
    expect_word(rig_acquire(&paused), "queued");
    expect_word(rig_release(0, 2), "ok");
    poll_until_granted(1, 1);
}

TEST(the_heads_instance_is_told_when_a_lease_is_shortened)
{
    expect_word(ACQUIRE(.id = 1), "granted");
    expect_word(ACQUIRE(.instance = 1, .id = 2, .ticket = 2, .wait = true), "queued");
    expect_word(rig_renew(0, 1, 3, 100, 0), "held");
    ck_assert_ptr_nonnull(notes_find(&rig.hints, 1, "poll", 0));
    rig_poll(1, 2, 2);
    ck_assert_int_eq(poll_until_granted(1, 2), 100);
}

TEST(reentries_that_waited_on_two_instances_share_one_fence)
{
    struct ask ask = {.id = 1, .ticket = 1, .mode = LEASE_REENTRANT, .caller = 'a', .wait = true};
    expect_word(ACQUIRE(.id = NEWCOMER), "granted");
    expect_word(rig_acquire(&ask), "queued");
    ask.instance = 1;
    ask.ticket = ask.id = 2;
    expect_word(rig_acquire(&ask), "queued");
    expect_word(rig_release(0, NEWCOMER), "ok");
    poll_until_granted(1, 2);
    ck_assert_int_eq(stored_find(&rig.stored, 2)->order, stored_find(&rig.stored, 1)->order);
}

TEST(a_full_batch_hands_a_lock_from_one_crowd_to_the_next)
{
    struct ask asks[RIG_MOST_BATCHED];
    for (int i = 0; i < RIG_MOST_BATCHED; i++) {
        asks[i] = (struct ask){.id = 1 + i, .ticket = 1 + i, .mode = LEASE_SHARED, .caller = 'a'};
    }
    rig_batch(asks, RIG_MOST_BATCHED);
    ck_assert_int_eq(held(), RIG_MOST_BATCHED);
    expect_word(ACQUIRE(.id = NEWCOMER, .wait = true), "queued");
    send_crowd((struct ask){.id = 1000, .mode = LEASE_SHARED, .wait = true}, "queued");
    for (int i = 0; i < RIG_MOST_BATCHED; i++) {
        asks[i].releases = true;
    }
    rig_batch(asks, RIG_MOST_BATCHED);
    ck_assert_int_eq(held(), 1);
    ck_assert_int_eq(stored_find(&rig.stored, NEWCOMER)->state, RECORD_HELD);
}
