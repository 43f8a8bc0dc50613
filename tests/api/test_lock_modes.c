/* Shared, re-entrant and per-caller locks. */
#include "tests/api/leases.h"

API_FIXTURE

TEST(shared_holders_admit_each_other_and_shut_out_an_exclusive_one)
{
    struct lease first = acquire(one, LOCK, "mode=shared");
    struct lease second = acquire(two, LOCK, "mode=shared");
    ck_assert_int_gt(second.fence, first.fence);
    expect_state(LOCK, "{'holding':2,'holders':[{'mode':'shared'},{'mode':'shared'}]}");
    release(one, first);
    expect_busy(POST(one, LOCK "/leases"));
    release(one, second);

    acquire(one, LOCK, "mode=exclusive");
    expect_busy(POST(two, LOCK "/leases?mode=shared"));
}

TEST(shared_holders_that_keep_arriving_do_not_starve_an_exclusive_one, .only_if = locks_have_queue)
{
    struct lease reader = acquire(one, LOCK, "mode=shared");
    struct http_call *writer = wait_for(two, LOCK, "wait=forever");
    expect_busy(POST(one, LOCK "/leases?mode=shared"));
    struct http_call *readers[4];
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        readers[i] = wait_for(i % 2 ? one : two, LOCK, "mode=shared&wait=forever");
    }
    struct http_call *last_writer = wait_for(one, LOCK, "wait=forever");

    release(one, reader);
    struct lease written = granted(writer);
    expect_state(LOCK, "{'holding':1,'waiting':5}");
    release(one, written);
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        ck_assert_int_gt(granted(readers[i]).fence, written.fence);
    }
    expect_state(LOCK, "{'holding':4,'waiting':1}");
    ck_assert(!last_writer->done);
}

TEST(shared_waiters_are_admitted_when_the_exclusive_one_ahead_gives_up, .only_if = locks_have_queue)
{
    acquire(one, LOCK, "mode=shared&ttl=1h");
    struct http_call *writer = wait_for(one, LOCK, "wait=forever");
    struct http_call *reader = wait_for(two, LOCK, "mode=shared&wait=forever");
    http_call_hang_up(writer);
    granted(reader);
}

TEST(an_exclusive_waiter_outwaits_the_longest_shared_lease)
{
    int64_t asked_ms = clock_now_ms();
    acquire(one, LOCK, "mode=shared&ttl=800ms");
    acquire(one, LOCK, "mode=shared&ttl=400ms");
    acquire(two, LOCK, "wait=forever");
    expect_not_before(clock_now_ms(), asked_ms + 800);
}

TEST(breaking_one_shared_lease_leaves_the_others)
{
    struct lease broken = acquire(one, LOCK, "mode=shared");
    struct lease kept = acquire(one, LOCK, "mode=shared");
    expect_status(DELETE(two, textf(LOCK "/holders/%" PRId64, broken.fence)), 204);
    expect_state(LOCK, "{'holders':[{'fence':%" PRId64 "}]}", kept.fence);
}

#define REENTER(to, who) POST(to, LOCK "/leases?reentrant", .token = (who))

TEST(reentry_shares_the_fence_and_the_lock_is_free_when_all_leases_have_ended)
{
    struct lease outer = granted(REENTER(one, "ann"));
    struct lease inner = granted(REENTER(two, "ann"));
    ck_assert_int_eq(inner.fence, outer.fence);
    ck_assert_str_ne(inner.id, outer.id);

    release(one, outer);
    expect_busy(REENTER(one, "bob"));
    release(one, inner);
    ck_assert_int_gt(granted(REENTER(one, "bob")).fence, outer.fence);
}

TEST(the_same_identity_is_shut_out_unless_it_asks_for_reentry)
{
    granted(POST(one, LOCK "/leases", .token = "ann"));
    expect_busy(POST(one, LOCK "/leases", .token = "ann"));
    granted(REENTER(one, "ann"));
}

TEST(reentry_does_not_wait_behind_the_queue)
{
    granted(REENTER(one, "ann"));
    struct http_call *waiter = wait_for(two, LOCK, "wait=forever");
    granted(REENTER(one, "ann"));
    ck_assert(!waiter->done);
    expect_status(DELETE(one, LOCK "/leases", .token = "ann"), 204);
    granted(waiter);
}

TEST(reentry_never_turns_a_shared_lease_into_an_exclusive_one)
{
    granted(POST(one, LOCK "/leases?mode=shared", .token = "ann"));
    expect_busy(REENTER(one, "ann"));
}

TEST(a_break_ends_every_reentered_lease)
{
    struct lease outer = granted(REENTER(one, "ann"));
    struct lease inner = granted(REENTER(two, "ann"));
    expect_status(DELETE(one, textf(LOCK "/holders/%" PRId64, outer.fence)), 204);
    expect_not_held(POST(one, outer.renew_path));
    expect_not_held(POST(one, inner.renew_path));
}

TEST(reentry_and_private_names_need_an_identity)
{
    expect_problem(POST(one, LOCK "/leases?reentrant"), 401, "identity_required");
    expect_problem(POST(one, LOCK "/leases?per_caller"), 401, "identity_required");
    expect_problem(GET(one, LOCK "?per_caller"), 401, "identity_required");
    ck_assert_int_eq(count_holding(LOCK), 0);
}

TEST(a_private_name_stops_a_double_submit_and_blocks_nobody_else)
{
    /* RedLock's contenders can split the vote, and need time to try again. */
    const char *path = leases_of(LOCK, locks_have_queue() ? "per_caller" : "per_caller&wait=2");
    struct http_call *first = RACE(one, "POST", path, .token = "ann");
    struct http_call *second = RACE(two, "POST", path, .token = "ann");
    granted(RACE(one, "POST", path, .token = "bob"));
    bool first_won = http_call_wait(first)->status == 201;
    granted(first_won ? first : second);
    expect_busy(first_won ? second : first);
    acquire(one, LOCK, "");
}

TEST(a_private_lease_answers_only_to_the_same_identity_and_option)
{
    struct lease lease = granted(POST(one, LOCK "/leases?per_caller", .token = "ann"));
    const char *private_path = textf("%s?per_caller", lease.path);
    expect_not_held(DELETE(one, lease.path, .token = "ann"));
    expect_not_held(DELETE(one, private_path, .token = "bob"));
    expect_status(POST(two, textf("%s?per_caller", lease.renew_path), .token = "ann"), 200);
    expect_reply(GET(one, LOCK "?per_caller", .token = "ann"), 200, "{'holding':1}");
    expect_reply(GET(one, LOCK "?per_caller", .token = "bob"), 200, "{'holding':0}");
    expect_status(DELETE(two, private_path, .token = "ann"), 204);
}

TEST(the_location_of_a_private_lease_releases_it)
{
    struct http_call *reply = POST(one, LOCK "/leases?per_caller", .token = "ann");
    const char *location = http_call_header(expect_status(reply, 201), "Location");
    expect_status(DELETE(one, location, .token = "ann"), 204);
}

TEST(an_operator_finds_and_breaks_a_private_lease_by_its_caller)
{
    struct lease lease = granted(POST(one, LOCK "/leases?per_caller", .token = "ann"));
    json_t *listed = api_collect_pages("/v1/locks?count=100", "items", 100);
    const char *caller = member_text(expect_json(listed, "[{'name':'door'}]"), "0.caller");
    const char *resource = textf(LOCK "?caller=%s", caller);
    expect_state(resource, "{'caller':'%s','holding':1}", caller);

    expect_not_held(DELETE(one, textf(LOCK "/holders/%" PRId64, lease.fence)));
    expect_status(DELETE(one, textf(LOCK "/holders/%" PRId64 "?caller=%s", lease.fence, caller)),
                  204);
    ck_assert_int_eq(count_holding(resource), 0);
}

TEST(a_private_semaphore_limits_each_caller_separately)
{
    const char *path = POOL "/leases?per_caller&limit=2&permits=2";
    granted(POST(one, path, .token = "ann"));
    expect_busy(POST(two, path, .token = "ann"));
    granted(POST(two, path, .token = "bob"));
}
