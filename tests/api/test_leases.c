/* The life of a lease, which is the same for locks and semaphores. */
#include "tests/api/leases.h"

API_FIXTURE

TEST(a_lease_shuts_others_out_until_it_is_released, BOTH_KINDS)
{
    const char *resource = single_slot(_i);
    struct lease first = acquire(one, resource, "");
    expect_busy(POST(one, leases_of(resource, "")));
    expect_busy(POST(two, leases_of(resource, "")));
    release(two, first);

    struct lease second = acquire(two, resource, "");
    ck_assert_int_gt(second.fence, first.fence);
    ck_assert_str_ne(second.id, first.id);
}

TEST(a_grant_describes_the_lease_and_says_where_it_is)
{
    struct http_call *reply = POST(one, LOCK "/leases");
    json_t *lease = expect_reply(reply, 201, "{'name':'door','mode':'exclusive','ttl':30}");
    expect_time_left(lease, "expires_in", 30);
    ck_assert_uint_eq(strspn(member_text(lease, "lease"), "0123456789abcdef"), 32);
    ck_assert_str_eq(http_call_header(reply, "Location"), granted(reply).path);
}

TEST(a_shell_script_can_ask_for_the_bare_id, BOTH_KINDS)
{
    const char *resource = single_slot(_i);
    struct http_call *reply = POST(one, leases_of(resource, ""), .headers = {"Accept: text/plain"});
    ck_assert_uint_eq(expect_status(reply, 201)->body.size, 32);
    expect_status(DELETE(one, textf("%s/leases/%s", resource, reply->body.bytes)), 204);
}

TEST(a_client_that_accepts_json_and_text_gets_json)
{
    /* This is what axios sends. */
    const char *accept = "Accept: application/json, text/plain, */*";
    expect_reply(POST(one, LOCK "/leases", .headers = {accept}), 201, "{'name':'door'}");
}

TEST(a_second_release_is_refused_and_frees_nothing, BOTH_KINDS)
{
    const char *resource = single_slot(_i);
    struct lease lease = acquire(one, resource, "");
    release(one, lease);
    expect_not_held(DELETE(two, lease.path));

    acquire(one, resource, "");
    expect_not_held(DELETE(one, lease.path));
    expect_busy(POST(one, leases_of(resource, "")));
}

TEST(an_id_that_was_never_granted_is_not_held, BOTH_KINDS)
{
    const char *resource = single_slot(_i);
    struct lease elsewhere = acquire(one, "/v1/locks/other", "");
    acquire(one, resource, "");
    expect_not_held(DELETE(one, textf("%s/leases/%s", resource, elsewhere.id)));
    expect_not_held(POST(one, textf("%s/leases/%s/renew", resource, elsewhere.id)));
    ck_assert_int_eq(count_holding(resource), 1);
}

TEST(an_expired_holder_cannot_touch_its_successor, BOTH_KINDS)
{
    const char *resource = single_slot(_i);
    int64_t asked_ms = clock_now_ms();
    struct lease expired = acquire(one, resource, "ttl=500ms");
    struct http_call *next = POST(two, leases_of(resource, "wait=forever&ttl=1h"));
    struct lease successor = granted(next);
    expect_not_before(next->answered_ms, asked_ms + 500);
    ck_assert_int_gt(successor.fence, expired.fence);

    expect_not_held(POST(one, expired.renew_path, .body = jsonf("{'ttl':1}")));
    expect_not_held(DELETE(one, expired.path));
    json_t *state = expect_state(resource, "{'holders':[{'fence':%" PRId64 "}]}", successor.fence);
    expect_time_left(state, "holders.0.expires_in", 3600);
}

TEST(an_expired_lease_is_not_revived_even_if_nobody_wants_it, BOTH_KINDS)
{
    struct lease lease = acquire(one, single_slot(_i), "ttl=500ms");
    wait_for_ms(510);
    expect_not_held(POST(one, lease.renew_path));
    expect_not_held(DELETE(one, lease.path));
}

TEST(renewing_sets_the_time_left_and_never_adds_to_it, BOTH_KINDS)
{
    const char *resource = single_slot(_i);
    struct lease lease = acquire(one, resource, "ttl=100");
    for (int i = 0; i < 10; i++) {
        json_t *renewed =
            expect_reply(POST(i % 2 ? one : two, lease.renew_path), 200,
                         "{'lease':'%s','fence':%" PRId64 ",'ttl':100}", lease.id, lease.fence);
        expect_time_left(renewed, "expires_in", 100);
    }
    expect_time_left(inspect(resource), "holders.0.expires_in", 100);
}

TEST(a_ttl_given_to_renew_becomes_the_leases_own)
{
    struct lease lease = acquire(one, LOCK, "ttl=1m");
    expect_reply(POST(two, textf("%s?ttl=1h", lease.renew_path)), 200, "{'ttl':3600}");
    expect_reply(POST(one, lease.renew_path), 200, "{'ttl':3600}");
    expect_time_left(inspect(LOCK), "holders.0.expires_in", 3600);
}

TEST(shortening_a_lease_brings_the_next_grant_forward, BOTH_KINDS)
{
    const char *resource = single_slot(_i);
    struct lease lease = acquire(one, resource, "ttl=1h");
    struct http_call *waiter = wait_for(two, resource, "wait=forever");
    expect_status(POST(one, textf("%s?ttl=500ms", lease.renew_path)), 200);
    granted(waiter);
}

TEST(fences_rise_across_instances_and_idle_spells, BOTH_KINDS)
{
    const char *resource = single_slot(_i);
    int64_t last = 0;
    for (int i = 0; i < 30; i++) {
        struct lease lease = acquire(i % 3 ? one : two, resource, "");
        ck_assert_int_gt(lease.fence, last);
        last = lease.fence;
        release(one, lease);
    }
}

TEST(of_many_who_ask_at_once_exactly_one_is_granted, BOTH_KINDS)
{
    const char *resource = single_slot(_i);
    /* RedLock's contenders can split the vote, and need time to try again. */
    const char *path = leases_of(resource, has_queue(resource) ? "" : "wait=2");
    struct http_call *calls[40];
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        calls[i] = RACE(i % 2 ? one : two, "POST", path);
    }
    int winners = 0;
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        if (http_call_wait(calls[i])->status == 201) {
            winners++;
        } else {
            expect_busy(calls[i]);
        }
    }
    ck_assert_int_eq(winners, 1);
}

TEST(a_caller_can_release_all_its_leases_without_their_ids)
{
    configure_pool(3);
    granted(POST(one, POOL "/leases", .token = "ann"));
    granted(POST(two, POOL "/leases", .token = "ann"));
    struct lease other = granted(POST(one, POOL "/leases", .token = "bob"));
    expect_problem(DELETE(one, POOL "/leases"), 401, "identity_required");
    expect_status(DELETE(one, POOL "/leases", .token = "ann"), 204);
    expect_state(POOL, "{'available':2,'holders':[{'fence':%" PRId64 "}]}", other.fence);
}

TEST(releasing_by_identity_leaves_anothers_lock_alone)
{
    granted(POST(one, LOCK "/leases", .token = "ann"));
    expect_not_held(DELETE(two, LOCK "/leases", .token = "bob"));
    ck_assert_int_eq(count_holding(LOCK), 1);
    expect_status(DELETE(two, LOCK "/leases", .token = "ann"), 204);
    ck_assert_int_eq(count_holding(LOCK), 0);
}

TEST(breaking_a_lease_ends_it_and_admits_the_next_waiter, BOTH_KINDS)
{
    const char *resource = single_slot(_i);
    struct lease stuck = acquire(one, resource, "ttl=1h");
    struct http_call *waiter = wait_for(two, resource, "wait=forever");
    expect_not_held(DELETE(one, textf("%s/holders/%" PRId64, resource, stuck.fence - 1)));
    ck_assert(!waiter->done);

    const char *path = textf("%s/holders/%" PRId64, resource, stuck.fence);
    expect_status(DELETE(two, path), 204);
    ck_assert_int_gt(granted(waiter).fence, stuck.fence);
    expect_not_held(POST(one, stuck.renew_path));
    expect_not_held(DELETE(two, path));
    ck_assert_int_eq(count_holding(resource), 1);
}

TEST(a_lease_outlives_the_instance_that_granted_it, BOTH_KINDS)
{
    const char *resource = single_slot(_i);
    struct lease lease = acquire(two, resource, "");
    instance_kill(two);
    expect_busy(POST(one, leases_of(resource, "")));
    expect_status(POST(one, lease.renew_path), 200);
    release(one, lease);
}

TEST(locks_and_semaphores_have_separate_names)
{
    struct lease lock = acquire(one, "/v1/locks/same", "");
    acquire(one, "/v1/semaphores/same", "limit=1");
    expect_not_held(DELETE(one, textf("/v1/semaphores/same/leases/%s", lock.id)));
    release(one, lock);
    ck_assert_int_eq(count_holding("/v1/semaphores/same"), 1);
}
