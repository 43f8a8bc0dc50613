/* Waiting for a lease. */
#include "tests/api/leases.h"

API_FIXTURE

TEST(a_release_wakes_a_waiter_on_any_instance, .rounds = 4)
{
    const char *resource = single_slot(_i % 2);
    struct lease holder = acquire(one, resource, "ttl=1h");
    struct http_call *waiter = wait_for(_i / 2 ? one : two, resource, "wait=forever");
    release(one, holder);
    ck_assert_int_gt(granted(waiter).fence, holder.fence);
}

/* A waiter that found out by polling, or through a lapsing offer, would need seconds for each. */
TEST(hand_offs_between_instances_need_no_timer, .only_if = locks_have_queue)
{
    struct lease holder = acquire(one, LOCK, "ttl=1h");
    int64_t started_ms = clock_now_ms();
    for (int i = 0; i < 100; i++) {
        struct http_call *waiter = wait_for(i % 2 ? one : two, LOCK, "wait=forever&ttl=1h");
        release(i % 2 ? two : one, holder);
        holder = granted(waiter);
    }
    ck_assert_int_lt(clock_now_ms() - started_ms, WAIT_PATIENCE_MS);
}

/* One that is sent just after a hand-off is held back, for a release that here never comes. */
TEST(a_newcomer_to_a_moving_queue_takes_its_place_unprompted, .only_if = locks_have_queue)
{
    const char *query = "wait=forever&ttl=1h";
    struct lease holder = acquire(one, LOCK, "ttl=1h");
    struct http_call *first = wait_for(one, LOCK, query);
    struct http_call *second = wait_for(one, LOCK, query);
    for (int i = 0; i < 30; i++) {
        release(one, holder);
        struct http_call *newcomer = HTTP_START(one, "POST", leases_of(LOCK, query));
        WAIT_UNTIL(member_integer(http_call_json(GET(two, LOCK)), "waiting") == 2);
        holder = granted(first);
        first = second;
        second = newcomer;
    }
}

/* In a long queue, the answer to one that comes just after a hand-off is held back likewise. */
TEST(a_release_in_a_moving_queue_is_answered_unprompted, BOTH_KINDS, .only_if = locks_have_queue)
{
    const char *resource = single_slot(_i);
    struct lease holder = acquire(one, resource, "ttl=1h");
    struct http_call *waiters[80];
    for (size_t i = 0; i < COUNT_OF(waiters); i++) {
        waiters[i] = wait_for(one, resource, "wait=forever&ttl=1h");
    }
    for (size_t i = 0; i < COUNT_OF(waiters); i++) {
        if (i % 3 == 2) {
            expect_not_held(DELETE(one, textf("%s/leases/" LEASE_ID, resource)));
        }
        release(one, holder);
        holder = granted(waiters[i]);
    }
    expect_state(resource, "{'holding':1,'waiting':0}");
}

TEST(the_ttl_counts_from_the_grant_not_from_the_request)
{
    struct lease holder = acquire(one, LOCK, "");
    struct http_call *waiter = wait_for(two, LOCK, "wait=forever&ttl=700ms");
    wait_for_ms(800);
    int64_t released_ms = clock_now_ms();
    release(one, holder);
    ck_assert_double_gt(member_number(expect_reply(waiter, 201, "{'ttl':0.7}"), "expires_in"), 0);

    struct http_call *next = expect_status(POST(one, LOCK "/leases?wait=forever"), 201);
    expect_not_before(next->answered_ms, released_ms + 700);
}

TEST(a_wait_that_runs_out_leaves_the_queue, BOTH_KINDS)
{
    const char *resource = single_slot(_i);
    struct lease holder = acquire(one, resource, "");
    struct http_call *waiter = POST(two, leases_of(resource, "wait=300ms"));
    expect_busy(waiter);
    expect_not_before(waiter->answered_ms, waiter->started_ms + 300);
    WAIT_UNTIL(count_waiting(resource) == 0);
    release(one, holder);
    acquire(one, resource, "");
}

TEST(waiters_are_served_in_the_order_they_came, BOTH_KINDS, .only_if = locks_have_queue)
{
    const char *resource = single_slot(_i);
    struct lease holder = acquire(one, resource, "");
    struct http_call *waiters[12];
    for (size_t i = 0; i < COUNT_OF(waiters); i++) {
        waiters[i] = wait_for(i % 3 ? one : two, resource, "wait=forever&ttl=1h");
    }
    for (size_t i = 0; i < COUNT_OF(waiters); i++) {
        release(i % 2 ? one : two, holder);
        struct lease next = granted(waiters[i]);
        ck_assert_int_gt(next.fence, holder.fence);
        expect_state(resource, "{'holding':1,'waiting':%zu}", COUNT_OF(waiters) - i - 1);
        holder = next;
    }
}

TEST(a_caller_that_will_not_wait_cannot_overtake, BOTH_KINDS, .only_if = locks_have_queue)
{
    const char *resource = single_slot(_i);
    struct lease holder = acquire(one, resource, "");
    struct http_call *waiter = wait_for(two, resource, "wait=forever");
    child_pause(two->child);
    release(one, holder);
    expect_busy(POST(one, leases_of(resource, "")));
    child_resume(two->child);
    granted(waiter);
}

TEST(a_waiter_that_hangs_up_leaves_the_queue, BOTH_KINDS)
{
    const char *resource = single_slot(_i);
    struct lease holder = acquire(one, resource, "");
    struct http_call *gone = wait_for(two, resource, "wait=forever&ttl=1h");
    struct http_call *patient = wait_for(two, resource, "wait=forever");
    http_call_hang_up(gone);
    WAIT_UNTIL(instance_metric(two, "holdfast_waiters") == 1);
    WAIT_UNTIL(count_waiting(resource) == has_queue(resource));
    release(one, holder);
    granted(patient);
}

TEST(a_grant_that_cannot_be_delivered_is_released, BOTH_KINDS)
{
    const char *resource = single_slot(_i);
    struct lease holder = acquire(one, resource, "");
    struct http_call *gone = wait_for(two, resource, "wait=forever&ttl=1h");
    child_pause(two->child);
    release(one, holder);
    http_call_hang_up(gone);
    child_resume(two->child);
    acquire(one, resource, "wait=forever");
}

TEST(the_waiters_of_an_instance_that_was_taken_for_dead_queue_again)
{
    struct lease holder = acquire(one, LOCK, "");
    struct http_call *frozen[] = {wait_for(two, LOCK, "wait=forever"),
                                  wait_for(two, LOCK, "wait=forever")};
    child_pause(two->child);
    release(one, holder);
    holder = acquire(one, LOCK, "wait=forever&ttl=1h");
    child_resume(two->child);
    WAIT_UNTIL(!locks_have_queue() || count_waiting(LOCK) == 2);
    expect_state(LOCK, "{'holders':[{'fence':%" PRId64 "}]}", holder.fence);
    ck_assert(!frozen[0]->done && !frozen[1]->done);

    release(one, holder);
    WAIT_UNTIL(frozen[0]->done || frozen[1]->done);
    int first = frozen[0]->done ? 0 : 1;
    ck_assert(first == 0 || !locks_have_queue());
    release(one, granted(frozen[first]));
    granted(frozen[1 - first]);
}

TEST(waiters_are_admitted_as_one_lease_after_another_expires, BOTH_KINDS)
{
    const char *resource = single_slot(_i);
    struct lease holder = acquire(one, resource, "");
    struct http_call *first = wait_for(one, resource, "wait=forever&ttl=400ms");
    struct http_call *second = wait_for(two, resource, "wait=forever&ttl=400ms");
    int64_t released_ms = clock_now_ms();
    release(one, holder);
    ck_assert_int_ne(granted(first).fence, granted(second).fence);
    expect_not_before(clock_now_ms(), released_ms + 400);
}

static void start_waiters(struct instance *instance, int count, const char *query)
{
    double wanted = instance_metric(instance, "holdfast_waiters") + count;
    for (int i = 0; i < count; i++) {
        RACE(instance, "POST", leases_of(LOCK, query), .may_fail = true);
    }
    WAIT_UNTIL(instance_metric(instance, "holdfast_waiters") == wanted);
    WAIT_UNTIL(!locks_have_queue() || count_waiting(LOCK) == (int64_t)wanted);
}

static void use_other_locks_and_sessions(void)
{
    for (int i = 0; i < 20; i++) {
        const char *name = textf("other-%d", i);
        release(one, acquire(one, textf("/v1/locks/%s", name), ""));
        expect_status(POST(one, "/v1/session", .token = name), 201);
        expect_status(DELETE(one, "/v1/session", .token = name), 204);
    }
}

TEST(a_thousand_waiters_take_no_redis_connections_and_block_nothing_else)
{
    acquire(one, LOCK, "ttl=1h");
    start_waiters(one, 1, "wait=forever");
    use_other_locks_and_sessions();
    int64_t connections = deployment_count_clients(api_redis);

    start_waiters(one, 999, "wait=forever");
    use_other_locks_and_sessions();
    /* Sentinels and the slot scan connect for a moment now and then. */
    WAIT_UNTIL(deployment_count_clients(api_redis) <= connections);

    http_call_hang_up_all();
    WAIT_UNTIL(instance_metric(one, "holdfast_waiters") == 0 && count_waiting(LOCK) == 0);
}

TEST(all_waiters_of_a_killed_instance_together_delay_the_queue_by_five_seconds_at_most)
{
    struct lease holder = acquire(one, LOCK, "ttl=1h");
    start_waiters(two, 500, "wait=forever&ttl=1h");
    struct http_call *survivor = wait_for(one, LOCK, "wait=forever");
    instance_kill(two);
    release(one, holder);
    int64_t released_ms = clock_now_ms();
    granted(survivor);
    ck_assert_int_le(survivor->answered_ms - released_ms, 5000);
    WAIT_UNTIL(count_waiting(LOCK) == 0);
}

/* Each script reads, pauses and writes, so that any overlap loses an increment. */
TEST(fifty_scripts_that_increment_a_file_through_two_instances_lose_nothing)
{
    const char *script =
        "lease=$(curl -fsS -X POST -H 'Accept: text/plain' \"$1/leases?wait=forever&ttl=5m\") &&"
        "count=$(cat \"$2\") && sleep 0.005 && echo $((count + 1)) >\"$2\" &&"
        "curl -fsS -X DELETE \"$1/leases/$lease\"";
    const char *counter = scratch_file("counter", "0\n");
    struct child *scripts[50];
    for (size_t i = 0; i < COUNT_OF(scripts); i++) {
        const char *url = textf("%s" LOCK, (i % 2 ? one : two)->target.url);
        scripts[i] = CHILD_START(.argv = ARGS("sh", "-c", script, "sh", url, counter));
    }
    for (size_t i = 0; i < COUNT_OF(scripts); i++) {
        ck_assert_int_eq(child_wait(scripts[i])->status, 0);
    }
    ck_assert_str_eq(scratch_read(counter), "50\n");
}
