/* What SIGTERM does to the requests that are under way. */
#include "tests/api/leases.h"

#include <signal.h>

API_FIXTURE

TEST(waiters_get_503_and_leave_the_queue, BOTH_KINDS)
{
    const char *resource = single_slot(_i);
    struct lease holder = acquire(one, resource, "");
    struct http_call *waiters[] = {wait_for(two, resource, "wait=forever"),
                                   wait_for(two, resource, "wait=1h&hold")};
    instance_stop(two);
    for (size_t i = 0; i < COUNT_OF(waiters); i++) {
        expect_problem(waiters[i], 503, "unavailable");
    }
    ck_assert_int_eq(count_waiting(resource), 0);
    release(one, holder);
    acquire(one, resource, "");
}

TEST(streams_are_detached_and_their_leases_stand, BOTH_KINDS)
{
    const char *resource = single_slot(_i);
    struct http_call *stream =
        HTTP_START(two, "POST", leases_of(resource, "hold&on_close=release"));
    struct lease lease = held(stream);
    instance_stop(two);
    expect_json(last_event(stream), "{'event':'detached'}");

    expect_busy(POST(one, leases_of(resource, "")));
    struct http_call *resumed = HTTP_START(one, "POST", textf("%s?hold", lease.renew_path));
    ck_assert_int_eq(held(resumed).fence, lease.fence);
}

TEST(an_idle_connection_does_not_hold_up_an_interrupt)
{
    expect_status(GET(two, LOCK, .keep_alive = true), 200);
    child_signal(two->child, SIGINT);
    ck_assert_int_eq(instance_wait_exit(two), 0);
}

TEST(every_lease_that_stands_afterwards_was_delivered)
{
    struct http_call *calls[100];
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        calls[i] = RACE(two, "POST", textf("/v1/locks/%zu/leases?ttl=1h", i), .may_fail = true);
    }
    http_call_wait(calls[0]);
    instance_stop(two);
    size_t delivered = 0;
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        delivered += http_call_wait(calls[i])->status == 201;
    }
    ck_assert_uint_eq(json_array_size(api_collect_pages("/v1/locks?", "items", 100)), delivered);
}
