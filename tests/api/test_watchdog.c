/* `hold`: the stream that keeps a lease alive, and tells how it ended. */
#include "tests/api/leases.h"

API_FIXTURE

#define HOLD(to, resource, query) HTTP_START(to, "POST", leases_of(resource, query))

static void expect_renewals(struct http_call *stream, int count)
{
    for (int i = 0; i < count; i++) {
        expect_json(http_call_line(stream), "{'event':'renewed'}");
    }
}

TEST(a_stream_keeps_its_lease_past_the_ttl_until_it_is_released)
{
    struct http_call *streams[] = {HOLD(one, LOCK, "hold&ttl=1.8"),
                                   HOLD(one, single_slot(1), "hold&ttl=1.8")};
    struct lease leases[] = {held(streams[0]), held(streams[1])};
    for (size_t i = 0; i < COUNT_OF(streams); i++) {
        ck_assert_int_eq(streams[i]->status, 201);
        int renewals = 0;
        while (renewals < 4 || clock_now_ms() < streams[i]->started_ms + 2000) {
            expect_renewals(streams[i], 1);
            renewals++;
        }
        /* One every third of the ttl, and one for each node that was subscribed to meanwhile. */
        ck_assert_int_le(renewals, 4 + api_redis->node_count);
        expect_busy(POST(two, leases_of(i ? POOL : LOCK, "")));
        release(i ? one : two, leases[i]);
        expect_json(last_event(streams[i]), "{'event':'released'}");
    }
}

TEST(a_stream_starts_only_when_the_lease_is_granted)
{
    struct lease holder = acquire(one, LOCK, "");
    expect_busy(POST(two, LOCK "/leases?hold"));
    struct http_call *stream = wait_for(two, LOCK, "hold&wait=forever");
    release(one, holder);
    ck_assert_int_gt(held(stream).fence, holder.fence);
}

TEST(renewal_stops_when_the_client_is_killed)
{
    const char *url = textf("%s" LOCK "/leases?hold&ttl=1.2", one->target.url);
    struct child *client = CHILD_START(.argv = ARGS("curl", "-sN", "-X", "POST", url));
    WAIT_UNTIL(strstr(child_stdout(client), "renewed"));
    child_kill(client);
    WAIT_UNTIL(instance_metric(one, "holdfast_streams") == 0);
    wait_for_ms(1200);
    acquire(two, LOCK, "wait=500ms");
}

TEST(by_default_a_closed_stream_leaves_its_lease_to_expire, BOTH_KINDS)
{
    struct http_call *stream = HOLD(two, single_slot(_i), "hold&on_close=expire");
    struct lease lease = held(stream);
    http_call_hang_up(stream);
    WAIT_UNTIL(instance_metric(two, "holdfast_streams") == 0);
    instance_stop(two);
    expect_status(POST(one, lease.renew_path), 200);
}

TEST(on_close_release_frees_the_lease_with_the_connection, BOTH_KINDS)
{
    const char *resource = single_slot(_i);
    struct http_call *stream = HOLD(one, resource, "hold&on_close=release&ttl=1h");
    held(stream);
    struct http_call *waiter = wait_for(two, resource, "wait=forever");
    http_call_hang_up(stream);
    granted(waiter);
}

/* With a ttl of an hour, no renewal can be what brings the news. */
TEST(a_stream_hears_at_once_that_its_lease_was_broken, .rounds = 4)
{
    const char *resource = single_slot(_i % 2);
    struct http_call *stream = HOLD(one, resource, "hold&ttl=1h");
    const char *path = textf("%s/holders/%" PRId64, resource, held(stream).fence);
    expect_status(DELETE(_i / 2 ? one : two, path), 204);
    expect_json(last_event(stream), "{'event':'lost','reason':'broken'}");
}

TEST(a_stream_hears_of_a_release_by_identity)
{
    struct http_call *stream = HTTP_START(one, "POST", LOCK "/leases?hold&ttl=1h", .token = "ann");
    held(stream);
    expect_status(DELETE(two, LOCK "/leases", .token = "ann"), 204);
    expect_json(last_event(stream), "{'event':'released'}");
}

TEST(a_stream_whose_instance_was_frozen_past_the_ttl_reports_the_loss)
{
    struct http_call *stream = HOLD(two, LOCK, "hold&ttl=1");
    struct lease frozen = held(stream);
    child_pause(two->child);
    struct lease successor = acquire(one, LOCK, "wait=forever");
    child_resume(two->child);
    expect_json(last_event(stream), "{'event':'lost'}");
    ck_assert_int_gt(successor.fence, frozen.fence);
    expect_state(LOCK, "{'holders':[{'fence':%" PRId64 "}]}", successor.fence);
    expect_contains(instance_log(two), "lease_lost");
    ck_assert_double_eq(instance_metric(two, "holdfast_leases_lost_total"), 1);
}

TEST(renewing_with_hold_takes_over_from_an_older_stream, .rounds = 4)
{
    struct http_call *older = HOLD(one, single_slot(_i % 2), "hold&on_close=release&ttl=1h");
    struct lease lease = held(older);
    struct http_call *newer =
        HTTP_START(_i / 2 ? one : two, "POST", textf("%s?hold", lease.renew_path));
    ck_assert_int_eq(held(newer).fence, lease.fence);
    ck_assert_int_eq(newer->status, 200);
    expect_json(last_event(older), "{'event':'detached'}");

    release(one, lease);
    expect_json(last_event(newer), "{'event':'released'}");
}

TEST(a_plain_lease_can_be_handed_to_the_watchdog)
{
    struct lease lease = acquire(one, LOCK, "");
    struct http_call *stream =
        HTTP_START(two, "POST", lease.renew_path, .body = jsonf("{'hold':true,'ttl':1.5}"));
    expect_json(http_call_line(stream), "{'event':'held','ttl':1.5}");
    expect_renewals(stream, 1);
    release(one, lease);
    expect_not_held(POST(one, textf("%s?hold", lease.renew_path)));
}

TEST(a_break_is_not_missed_while_the_instance_is_resubscribing)
{
    struct http_call *stream = HOLD(two, LOCK, "hold&ttl=1h");
    const char *path = textf(LOCK "/holders/%" PRId64, held(stream).fence);
    child_pause(two->child);
    deployment_command_all(api_redis, "CLIENT KILL TYPE pubsub");
    expect_status(DELETE(one, path), 204);
    child_resume(two->child);
    expect_json(last_event(stream), "{'event':'lost'}");
}
