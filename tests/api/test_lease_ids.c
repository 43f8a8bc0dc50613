/* Acquiring with the client's own id, which makes a retry safe. */
#include "tests/api/leases.h"

API_FIXTURE

static const char *by_id(const char *resource, const char *query)
{
    return textf("%s/leases/" LEASE_ID "?%s", resource, query);
}

TEST(a_repeated_acquire_gives_the_same_lease, BOTH_KINDS)
{
    const char *resource = single_slot(_i);
    struct lease lease = granted(PUT(one, by_id(resource, "ttl=1m")));
    ck_assert_str_eq(lease.id, LEASE_ID);
    expect_reply(PUT(two, by_id(resource, "ttl=1m")), 200,
                 "{'lease':'" LEASE_ID "','fence':%" PRId64 "}", lease.fence);
    ck_assert_int_eq(count_holding(resource), 1);
    release(one, lease);
    ck_assert_int_eq(count_holding(resource), 0);
}

TEST(a_repeated_acquire_restarts_the_ttl)
{
    granted(PUT(one, by_id(LOCK, "ttl=1m")));
    wait_for_ms(200);
    int64_t repeated_ms = clock_now_ms();
    expect_status(PUT(two, by_id(LOCK, "ttl=1m")), 200);
    double left_s = member_number(inspect(LOCK), "holders.0.expires_in");
    expect_not_before(clock_now_ms() + (int64_t)(left_s * 1000), repeated_ms + 60000);
}

TEST(an_id_whose_lease_has_ended_starts_a_new_one, BOTH_KINDS)
{
    const char *resource = single_slot(_i);
    struct lease first = granted(PUT(one, by_id(resource, "")));
    release(one, first);
    ck_assert_int_gt(granted(PUT(two, by_id(resource, "ttl=5"))).fence, first.fence);
}

TEST(an_id_in_use_is_refused_to_another_identity_or_other_options)
{
    struct lease lease = granted(PUT(one, by_id(LOCK, "ttl=1m"), .token = "ann"));
    expect_problem(PUT(two, by_id(LOCK, "ttl=1m"), .token = "bob"), 409, "lease_id_in_use");
    expect_problem(PUT(two, by_id(LOCK, "ttl=1m")), 409, "lease_id_in_use");
    const char *others[] = {"ttl=2m", "ttl=1m&mode=shared", "ttl=1m&label=x", "ttl=1m&reentrant"};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        expect_problem(PUT(two, by_id(LOCK, others[i]), .token = "ann"), 409, "lease_id_in_use");
    }
    expect_state(LOCK, "{'holders':[{'fence':%" PRId64 ",'mode':'exclusive'}]}", lease.fence);

    granted(PUT(one, by_id(POOL, "limit=5&permits=2")));
    expect_problem(PUT(one, by_id(POOL, "limit=5&permits=3")), 409, "lease_id_in_use");
    expect_state(POOL, "{'available':3}");
}

TEST(a_retry_keeps_its_one_place_in_the_queue, BOTH_KINDS, .only_if = locks_have_queue)
{
    const char *resource = single_slot(_i);
    struct lease holder = acquire(one, resource, "");
    struct http_call *first_try = QUEUE(one, "PUT", by_id(resource, "wait=forever"));
    struct http_call *behind = wait_for(one, resource, "wait=forever");

    struct http_call *retry = HTTP_START(two, "PUT", by_id(resource, "wait=forever"));
    expect_problem(first_try, 409, "cancelled");
    ck_assert_int_eq(count_waiting(resource), 2);

    release(one, holder);
    struct lease lease = granted(retry);
    expect_state(resource, "{'holding':1,'waiting':1}");
    release(one, lease);
    granted(behind);
}

/* The first instance is frozen, so it hears of the hang-up only after the retry owns the id. */
TEST(closing_an_older_waiting_request_changes_nothing, BOTH_KINDS)
{
    const char *resource = single_slot(_i);
    struct lease holder = acquire(one, resource, "");
    struct http_call *first_try = QUEUE(two, "PUT", by_id(resource, "wait=forever"));
    child_pause(two->child);
    struct http_call *retry = HTTP_START(one, "PUT", by_id(resource, "wait=forever"));
    WAIT_UNTIL(instance_metric(one, "holdfast_waiters") == 1);
    ck_assert_int_eq(count_waiting(resource), has_queue(resource));
    http_call_hang_up(first_try);
    child_resume(two->child);
    instance_stop(two);

    ck_assert_int_eq(count_waiting(resource), has_queue(resource));
    release(one, holder);
    granted(retry);
}

TEST(closing_an_older_stream_does_not_release_the_lease, BOTH_KINDS)
{
    const char *resource = single_slot(_i);
    struct http_call *first_try = HTTP_START(two, "PUT", by_id(resource, "hold&on_close=release"));
    struct lease lease = held(first_try);
    child_pause(two->child);
    expect_reply(PUT(one, by_id(resource, "")), 200, "{'fence':%" PRId64 "}", lease.fence);
    http_call_hang_up(first_try);
    child_resume(two->child);
    WAIT_UNTIL(instance_metric(two, "holdfast_streams") == 0);
    instance_stop(two);

    expect_state(resource, "{'holders':[{'fence':%" PRId64 "}]}", lease.fence);
}

TEST(deleting_a_queued_id_cancels_the_wait, .rounds = 2, .only_if = locks_have_queue)
{
    struct lease holder = acquire(one, LOCK, "");
    struct http_call *waiter = QUEUE(one, "PUT", by_id(LOCK, "wait=forever"));
    expect_not_held(POST(one, LOCK "/leases/" LEASE_ID "/renew"));
    expect_status(DELETE(_i ? one : two, LOCK "/leases/" LEASE_ID), 204);
    expect_problem(waiter, 409, "cancelled");
    release(one, holder);
    expect_state(LOCK, "{'holding':0,'waiting':0}");
}

TEST(an_id_has_16_to_128_safe_characters)
{
    granted(PUT(one, textf("/v1/locks/a/leases/%s", repeated("x", 16))));
    granted(PUT(one, textf("/v1/locks/b/leases/%s", repeated("x", 128))));
    const char *bad[] = {repeated("x", 15), repeated("x", 129), "sixteen%20with%20spaces",
                         "0123456789abcdef%00", "0123456789abcdef:"};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        expect_invalid(PUT(one, textf(LOCK "/leases/%s", bad[i])), "id");
    }
    ck_assert_int_eq(count_holding(LOCK), 0);
}

/* Under RedLock, a grant is answered while a minority of the servers still has another fence. */
TEST(a_repeat_on_the_heels_of_the_grant_keeps_the_fence)
{
    for (int i = 0; i < 200; i++) {
        const char *path = by_id(textf("/v1/locks/%d", i), "");
        struct lease lease = granted(PUT(one, path, .keep_alive = true));
        expect_reply(PUT(two, path, .keep_alive = true), 200, "{'fence':%" PRId64 "}", lease.fence);
    }
}
