/* Putting leases back after Redis has lost them, and calls that land late or twice. */
#include "tests/store/rig.h"

/* Above the rig's clock, as after a restart on a machine whose clock is behind. */
#define FENCE INT64_C(1900000000000000)

#define RESTORE(fence, ...) rig_restore(&(struct ask){__VA_ARGS__}, fence, 10000)

static void start_in_grace(void)
{
    rig_start();
    rig.grace = true;
}

FIXTURE(.setup = start_in_grace)

static void expect_only_holder(int id, int64_t fence)
{
    require(rig.stored.count == 1, "there are %zu records", rig.stored.count);
    ck_assert_int_eq(rig.stored.records[0].id, id);
    ck_assert_int_eq(rig.stored.records[0].order, fence);
}

TEST(nothing_is_granted_or_called_missing_during_the_grace)
{
    expect_word(ACQUIRE(.id = 1), "GRACE");
    expect_word(rig_release(0, 1), "GRACE");
    expect_word(rig_renew(0, 1, 1, 0, 0), "GRACE");
    expect_word(rig_break(0, FENCE), "GRACE");
    expect_word(RESTORE(FENCE, .id = 1), "held");
    expect_word(rig_renew(0, 1, 1, 0, 0), "held");
    expect_word(rig_release(0, 1), "ok");
    rig_expect_nothing_left();
}

TEST(a_restored_lease_excludes_others_for_the_time_it_had_left)
{
    expect_word(RESTORE(FENCE, .id = 1), "held");
    rig.grace = false;
    rig.now_ms += 9999;
    expect_word(ACQUIRE(.id = 2), "busy");
    rig.now_ms += 1;
    expect_word(ACQUIRE(.id = 2), "granted");
    ck_assert_int_gt(rig.number, FENCE);
}

TEST(the_higher_of_two_fences_wins_in_either_order, .rounds = 3)
{
    static const enum lease_mode modes[][2] = {{LEASE_EXCLUSIVE, LEASE_EXCLUSIVE},
                                               {LEASE_SHARED, LEASE_EXCLUSIVE},
                                               {LEASE_EXCLUSIVE, LEASE_SHARED}};
    struct ask older = {.instance = 1, .id = 1, .ticket = 1, .mode = modes[_i][0]};
    struct ask newer = {.id = 2, .ticket = 2, .mode = modes[_i][1]};
    expect_word(rig_restore(&older, FENCE, 10000), "held");
    expect_word(rig_restore(&newer, FENCE + 1, 10000), "held");
    ck_assert_ptr_nonnull(notes_find(&rig.hints, 1, "not_held", 1));
    expect_only_holder(2, FENCE + 1);
    expect_word(rig_restore(&older, FENCE, 10000), "not_held");
    expect_only_holder(2, FENCE + 1);
}

TEST(hundreds_of_restored_shared_holders_make_way_for_a_higher_fence)
{
    for (int id = 1; id <= 300; id++) {
        expect_word(RESTORE(FENCE + id, .id = id, .ticket = id, .mode = LEASE_SHARED), "held");
    }
    expect_word(RESTORE(FENCE + 150, .id = 1000), "not_held");
    size_t told = 0;
    for (int round = 0; round < 10 && !stored_find(&rig.stored, 1000); round++) {
        RESTORE(FENCE + 1000, .id = 1000);
        told += rig.events.count;
    }
    ck_assert_int_eq(told, 300);
    expect_only_holder(1000, FENCE + 1000);
}

TEST(reentries_are_restored_together)
{
    expect_word(RESTORE(FENCE, .id = 1, .caller = 'a'), "held");
    expect_word(RESTORE(FENCE, .instance = 1, .id = 2, .caller = 'a', .mode = LEASE_REENTRANT),
                "held");
    rig.grace = false;
    expect_word(ACQUIRE(.id = 3, .caller = 'a', .mode = LEASE_REENTRANT), "joined");
    ck_assert_int_eq(rig.number, FENCE);
    ck_assert_int_eq(rig.stored.count, 3);
}

TEST(a_semaphore_takes_every_permit_back_and_grants_when_they_fit)
{
    rig.name = "Sname";
    for (int id = 1; id <= 3; id++) {
        expect_word(RESTORE(FENCE + id, .id = id, .limit = 2), "held");
    }
    rig.grace = false;
    expect_word(rig_release(0, 1), "ok");
    expect_word(ACQUIRE(.id = 4, .limit = 2), "busy");
    expect_word(rig_release(0, 2), "ok");
    expect_word(ACQUIRE(.id = 4, .limit = 2), "granted");
}

TEST(a_lease_that_the_server_saw_end_is_not_restored)
{
    rig.grace = false;
    expect_word(ACQUIRE(.id = 1), "granted");
    int64_t fence = rig.number;
    expect_word(rig_break(1, fence), "ok");
    rig.grace = true;
    expect_word(RESTORE(fence, .id = 1), "not_held");
    rig_expect_nothing_left();
}

TEST(a_lease_whose_renewals_were_lost_outlives_the_grace)
{
    rig.grace = false;
    expect_word(ACQUIRE(.id = 1, .ttl_ms = 1000), "granted");
    int64_t fence = rig.number;
    expect_word(ACQUIRE(.instance = 1, .id = 2, .wait = true), "queued");
    rig.now_ms += 5000;
    rig.grace = true;
    rig_poll(1, 2, 0);
    rig_tidy(1);
    expect_word(RESTORE(fence, .id = 1, .ttl_ms = 1000), "held");
    rig.grace = false;
    rig_poll(1, 2, 0);
    ck_assert_int_eq(stored_find(&rig.stored, 2)->state, RECORD_WAITING);
}

TEST(a_lease_whose_grant_was_lost_replaces_its_waiter_and_the_holder_before_it)
{
    rig.grace = false;
    expect_word(ACQUIRE(.id = 1), "granted");
    expect_word(ACQUIRE(.id = 2, .wait = true), "queued");
    rig.grace = true;
    expect_word(RESTORE(FENCE, .id = 2), "held");
    expect_only_holder(2, FENCE);
}

TEST(fences_rise_after_a_loss_that_nothing_was_restored_from)
{
    rig.grace = false;
    expect_word(ACQUIRE(.id = 1), "granted");
    int64_t fence = rig.number;
    rig_wipe();
    rig.now_ms++;
    expect_word(ACQUIRE(.id = 2), "granted");
    ck_assert_int_gt(rig.number, fence);
}

TEST(fences_rise_while_the_clock_goes_back)
{
    rig.grace = false;
    for (int64_t last = 0, round = 0; round < 3; round++, rig.now_ms -= 3600000) {
        expect_word(ACQUIRE(.id = 1), "granted");
        ck_assert_int_gt(rig.number, last);
        last = rig.number;
        expect_word(rig_release(0, 1), "ok");
    }
}

TEST(a_call_that_lands_after_its_deadline_changes_nothing)
{
    rig.grace = false;
    expect_word(ACQUIRE(.id = 1, .mode = LEASE_SHARED), "granted");
    int64_t fence = rig.number;
    int64_t expires_ms = rig.stored.records[0].expires_ms;
    rig.late = true;
    expect_word(ACQUIRE(.id = 2, .mode = LEASE_SHARED), "TOOLATE");
    expect_word(rig_renew(0, 1, 1, 100, 0), "TOOLATE");
    expect_only_holder(1, fence);
    ck_assert_int_eq(rig.stored.records[0].expires_ms, expires_ms);
}

TEST(a_call_whose_reply_was_lost_can_be_run_again)
{
    rig.grace = false;
    struct ask ask = {.id = 1, .ticket = 1, .id_is_new = true};
    expect_word(rig_acquire(&ask), "granted");
    int64_t fence = rig.number;
    rig.retried = true;
    expect_word(rig_acquire(&ask), "granted");
    expect_only_holder(1, fence);
    expect_word(rig_release(0, 1), "ok");
    expect_word(rig_release(0, 1), "ok");
    rig.retried = false;
    expect_word(rig_release(0, 1), "not_held");
}
