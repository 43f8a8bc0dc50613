#include "tests/api/leases.h"

API_FIXTURE

#define LIMIT(count) .body = jsonf("{'limit':%d}", count)

TEST(a_semaphore_is_created_resized_and_removed)
{
    expect_problem(GET(one, POOL), 404, "no_semaphore");
    expect_reply(PUT(one, POOL, LIMIT(3)), 201, "{'name':'pool','limit':3,'available':3}");
    expect_reply(PUT(two, POOL "?limit=5"), 200, "{'limit':5,'available':5}");
    struct lease lease = acquire(one, POOL, "");
    expect_problem(DELETE(one, POOL), 409, "in_use");
    release(one, lease);
    expect_state(POOL, "{'limit':5,'available':5,'holders':[]}");

    expect_status(DELETE(two, POOL), 204);
    expect_problem(DELETE(two, POOL), 404, "no_semaphore");
    expect_problem(POST(one, POOL "/leases"), 404, "no_semaphore");
}

TEST(of_eleven_callers_for_ten_permits_one_is_refused_when_its_wait_runs_out)
{
    configure_pool(10);
    struct http_call *calls[11];
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        calls[i] = RACE(i % 2 ? one : two, "POST", POOL "/leases?wait=1");
    }
    int refused = 0;
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        if (http_call_wait(calls[i])->status != 201) {
            expect_problem(calls[i], 429, "no_permits");
            expect_not_before(calls[i]->answered_ms, calls[i]->started_ms + 1000);
            refused++;
        }
    }
    ck_assert_int_eq(refused, 1);
    expect_state(POOL, "{'available':0,'holding':10}");
}

TEST(the_permits_of_a_crashed_holder_return_when_its_lease_ends)
{
    configure_pool(4);
    acquire(one, POOL, "ttl=1h");
    acquire(two, POOL, "permits=3&ttl=500ms");
    instance_kill(two);
    acquire(one, POOL, "permits=2&wait=forever");
    expect_state(POOL, "{'available':1,'holders':[{'permits':1},{'permits':2}]}");
}

TEST(releasing_twice_does_not_raise_the_capacity)
{
    configure_pool(3);
    acquire(one, POOL, "");
    struct lease lease = acquire(one, POOL, "permits=2");
    release(one, lease);
    expect_not_held(DELETE(two, lease.path));
    expect_state(POOL, "{'limit':3,'available':2}");
    expect_busy(POST(one, POOL "/leases?permits=3"));
}

TEST(create_if_absent_does_not_refill_a_semaphore_in_use)
{
    expect_status(PUT(one, POOL, LIMIT(2), .headers = {"If-None-Match: *"}), 201);
    acquire(one, POOL, "permits=2");
    expect_problem(PUT(two, POOL, LIMIT(5), .headers = {"If-None-Match: *"}), 412,
                   "already_exists");
    expect_state(POOL, "{'limit':2,'available':0}");
    expect_reply(PUT(two, POOL, LIMIT(2)), 200, "{'available':0}");
}

TEST(permits_are_taken_all_together_or_not_at_all)
{
    configure_pool(5);
    expect_reply(POST(one, POOL "/leases?permits=3"), 201, "{'name':'pool','permits':3}");
    expect_busy(POST(two, POOL "/leases?permits=3"));
    expect_state(POOL, "{'available':2}");
    expect_problem(POST(one, POOL "/leases?permits=6&wait=forever"), 409, "exceeds_limit");
    expect_problem(POST(one, "/v1/semaphores/new/leases?limit=2&permits=3"), 409, "exceeds_limit");
    expect_problem(GET(one, "/v1/semaphores/new"), 404, "no_semaphore");
}

TEST(small_requests_do_not_starve_a_large_one_at_the_head)
{
    configure_pool(5);
    struct lease first = acquire(one, POOL, "");
    struct lease second = acquire(one, POOL, "");
    struct http_call *large = wait_for(two, POOL, "permits=5&wait=forever");
    expect_busy(POST(one, POOL "/leases"));
    struct http_call *small = wait_for(one, POOL, "wait=forever");

    release(one, first);
    expect_state(POOL, "{'holding':1,'waiting':2}");
    release(one, second);
    struct lease all = granted(large);
    ck_assert(!small->done);
    release(one, all);
    granted(small);
}

TEST(those_behind_a_large_request_are_granted_when_it_gives_up, .rounds = 3)
{
    configure_pool(5);
    acquire(one, POOL, "ttl=1h");
    const char *path = POOL "/leases/" LEASE_ID;
    struct http_call *large =
        QUEUE(one, "PUT", textf("%s?permits=5&wait=%s", path, _i == 0 ? "1" : "forever"));
    struct http_call *small[] = {HTTP_START(one, "POST", POOL "/leases?wait=forever"),
                                 HTTP_START(two, "POST", POOL "/leases?wait=forever")};
    if (_i == 0) {
        expect_busy(large);
    } else {
        WAIT_UNTIL(count_waiting(POOL) == 3);
        _i == 1 ? http_call_hang_up(large) : (void)expect_status(DELETE(two, path), 204);
    }
    granted(small[0]);
    granted(small[1]);
}

/* One script call handles about a hundred entries, so these take several. */
TEST(one_release_can_admit_hundreds_of_waiters)
{
    struct http_call *waiters[300];
    configure_pool(COUNT_OF(waiters));
    struct lease all = acquire(one, POOL, "permits=300&ttl=1h");
    for (size_t i = 0; i < COUNT_OF(waiters); i++) {
        waiters[i] = RACE(i % 2 ? one : two, "POST", POOL "/leases?wait=forever&ttl=1h");
    }
    WAIT_UNTIL(count_waiting(POOL) == COUNT_OF(waiters));
    release(one, all);
    for (size_t i = 0; i < COUNT_OF(waiters); i++) {
        granted(waiters[i]);
    }
    expect_state(POOL, "{'available':0,'holding':300,'waiting':0}");
}

TEST(growing_a_semaphore_wakes_waiters)
{
    configure_pool(1);
    acquire(one, POOL, "ttl=1h");
    struct http_call *near = wait_for(one, POOL, "wait=forever");
    struct http_call *far = wait_for(two, POOL, "wait=forever");
    configure_pool(3);
    granted(near);
    granted(far);
}

TEST(shrinking_takes_nothing_back_and_grants_nothing_until_usage_fits)
{
    configure_pool(3);
    struct lease leases[] = {acquire(one, POOL, ""), acquire(one, POOL, ""),
                             acquire(two, POOL, "")};
    expect_reply(PUT(one, POOL, LIMIT(1)), 200, "{'limit':1,'available':0,'holding':3}");
    struct http_call *waiter = wait_for(two, POOL, "wait=forever");
    for (size_t i = 0; i < COUNT_OF(leases); i++) {
        expect_state(POOL, "{'waiting':1,'holding':%zu}", COUNT_OF(leases) - i);
        expect_status(POST(one, leases[i].renew_path), 200);
        release(one, leases[i]);
    }
    granted(waiter);
}

TEST(shrinking_turns_away_the_waiters_that_can_never_fit)
{
    configure_pool(4);
    struct lease holder = acquire(one, POOL, "permits=4&ttl=1h");
    struct http_call *head = wait_for(one, POOL, "permits=4&wait=forever");
    struct http_call *small = wait_for(one, POOL, "permits=2&wait=forever");
    struct http_call *tail = wait_for(two, POOL, "permits=3&wait=forever");
    configure_pool(2);
    expect_problem(head, 409, "exceeds_limit");
    expect_problem(tail, 409, "exceeds_limit");
    release(one, holder);
    granted(small);
}

TEST(the_limit_option_makes_a_semaphore_that_lasts_while_it_is_used)
{
    struct lease first = acquire(one, POOL, "limit=2");
    expect_refusal(POST(two, POOL "/leases?limit=3"), 409, "limit_mismatch", "limit");
    struct lease second = acquire(two, POOL, "limit=2");
    expect_busy(POST(one, POOL "/leases?limit=2"));
    release(one, first);
    release(one, second);

    expect_problem(GET(one, POOL), 404, "no_semaphore");
    acquire(one, POOL, "limit=3&ttl=400ms");
    WAIT_UNTIL(GET(one, POOL)->status == 404);
}

TEST(a_configured_limit_overrides_the_option)
{
    acquire(one, POOL, "limit=1");
    expect_reply(PUT(one, POOL, LIMIT(2)), 201, "{'limit':2,'available':1}");
    acquire(two, POOL, "limit=1");
    expect_busy(POST(two, POOL "/leases?limit=9"));
}

TEST(a_semaphore_can_have_a_million_permits)
{
    configure_pool(1000000);
    acquire(one, POOL, "permits=999999");
    expect_state(POOL, "{'limit':1000000,'available':1}");
    expect_invalid(PUT(one, POOL, LIMIT(1000001)), "limit");
    expect_invalid(PUT(one, POOL, LIMIT(0)), "limit");
    expect_invalid(PUT(one, POOL), "limit");
    expect_state(POOL, "{'limit':1000000}");
}

/* They share a script run, though each name has keys of its own. */
TEST(renewals_that_arrive_together_each_change_their_own_lease)
{
    const char *pools[12];
    struct lease leases[COUNT_OF(pools)];
    struct http_call *renewals[COUNT_OF(pools)];
    for (size_t i = 0; i < COUNT_OF(pools); i++) {
        pools[i] = textf("/v1/semaphores/pool-%zu", i);
        leases[i] = acquire(one, pools[i], "limit=1&ttl=1h");
    }
    release(one, leases[0]);
    child_pause(one->child);
    for (size_t i = 0; i < COUNT_OF(pools); i++) {
        renewals[i] =
            HTTP_START(one, "POST", textf("%s?ttl=%s", leases[i].renew_path, i % 2 ? "1s" : "2h"));
    }
    child_resume(one->child);

    expect_not_held(http_call_wait(renewals[0]));
    for (size_t i = 1; i < COUNT_OF(pools); i++) {
        expect_reply(http_call_wait(renewals[i]), 200, "{'fence':%lld,'ttl':%d}",
                     (long long)leases[i].fence, i % 2 ? 1 : 7200);
        if (i % 2) {
            acquire(two, pools[i], "limit=1&wait=forever");
        } else {
            expect_busy(POST(two, leases_of(pools[i], "limit=1")));
        }
    }
}
