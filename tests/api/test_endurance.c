/* Wrong clocks, dropped connections, crashes, and what is left in Redis after long use. */
#include "tests/api/leases.h"
#include "tests/api/sessions.h"
#include "tests/support/wall_clock.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

API_BARE_FIXTURE

enum {
    MAX_WAITERS = 100000
};

static int64_t seconds_from_now(const char *timestamp)
{
    struct tm parts = {0};
    require(strptime(timestamp, "%FT%T", &parts), "no timestamp starts %s", timestamp);
    return timegm(&parts) - time(NULL);
}

TEST(a_service_whose_clock_is_an_hour_off_behaves_the_same, .rounds = 2)
{
    int offset_s = _i ? 3600 : -3600;
    one = API_START(0);
    two = API_START(.env = wall_clock_off_by(offset_s));
    ck_assert_int_lt(llabs(seconds_from_now(instance_log(two)) - offset_s), 60);

    struct lease before = acquire(one, LOCK, "ttl=10m");
    expect_busy(POST(two, LOCK "/leases"));
    expect_time_left(expect_reply(POST(two, before.renew_path), 200, "{}"), "expires_in", 600);
    struct http_call *stream = wait_for(two, LOCK, "wait=1m&hold&ttl=1.5");
    release(one, before);
    struct lease skewed = held(stream);
    ck_assert_int_gt(skewed.fence, before.fence);
    expect_json(http_call_line(stream), "{'event':'renewed'}");
    ck_assert_int_lt(llabs(seconds_from_now(member_text(inspect(LOCK), "holders.0.acquired_at"))),
                     60);
    http_call_hang_up(stream);
    ck_assert_int_gt(acquire(one, LOCK, "wait=forever").fence, skewed.fence);

    expect_status(POST(two, SESSION, .token = "ann", .body = jsonf("{'max_age':600}")), 201);
    json_t *session = expect_reply(GET(one, PEEK, .token = "ann"), 200, "{}");
    expect_time_left(session, "expires_in", 600);
    ck_assert_int_lt(llabs(seconds_from_now(member_text(session, "created_at"))), 60);
}

TEST(a_failed_renewal_is_retried_and_a_hundred_other_streams_never_notice)
{
    struct deployment *redis = DEPLOYMENT_START(.topology = api_redis->topology, .faults = true,
                                                .tls = false /* the proxy must read the name */);
    one = deployment_add_instance(redis, NULL);
    struct http_call *streams[101];
    for (size_t i = 0; i < COUNT_OF(streams); i++) {
        const char *name = i ? textf("other-%zu", i) : "unlucky";
        streams[i] = RACE(one, "POST", textf("/v1/locks/%s/leases?hold&ttl=4", name));
    }
    struct lease leases[COUNT_OF(streams)];
    for (size_t i = 0; i < COUNT_OF(streams); i++) {
        leases[i] = held(streams[i]);
    }
    DEPLOYMENT_EACH (node, redis) {
        if (node->role == NODE_PRIMARY || node->role == NODE_REDLOCK) {
            proxy_drop_reply(node->proxy, "unlucky");
        }
    }
    for (size_t i = 0; i < 2 * COUNT_OF(streams); i++) {
        expect_json(http_call_line(streams[i % COUNT_OF(streams)]), "{'event':'renewed'}");
    }
    int dropped = 0;
    DEPLOYMENT_EACH (node, redis) {
        dropped += proxy_dropped_replies(node->proxy);
    }
    ck_assert_int_gt(dropped, 0);
    ck_assert_double_gt(instance_metric(one, "holdfast_redis_reconnects_total"), 0);
    for (size_t i = 0; i < COUNT_OF(streams); i++) {
        release(one, leases[i]);
        expect_json(last_event(streams[i]), "{'event':'released'}");
    }
}

TEST(a_renewal_that_times_out_is_tried_again_before_the_lease_is_given_up,
     .only_if = on_plain_single_redis)
{
    struct test_redis *redis = TEST_REDIS_START(0);
    one = INSTANCE_START(.redis = redis->url, .flags = ARGS("--redis-timeout", "1"));
    struct http_call *stream = HTTP_START(one, "POST", LOCK "/leases?hold&ttl=9");
    struct lease lease = held(stream);
    child_pause(redis->child);
    /* The renewal goes out after 3 s and fails after 4; the lease is given up after 7.5. */
    wait_for_ms(4200);
    child_resume(redis->child);
    expect_json(http_call_line(stream), "{'event':'renewed'}");
    release(one, lease);
    expect_json(last_event(stream), "{'event':'released'}");
}

TEST(sessions_and_leases_survive_the_killing_of_holdfast_and_its_durable_redis)
{
    struct test_redis *redis = TEST_REDIS_START(.durable = true);
    one = INSTANCE_START(.redis = redis->url);
    const char *etag = etag_of(create_session("ann", "{'data':{'n':19.99},'principal':'u7'}"));
    create_session("bob", "{}");
    expect_status(DELETE(one, SESSION, .token = "bob"), 204);
    struct lease lease = acquire(one, LOCK, "ttl=1h");
    instance_kill(one);
    test_redis_restart(redis);

    two = INSTANCE_START(.redis = redis->url);
    struct http_call *read = GET(two, SESSION, .token = "ann");
    expect_reply(read, 200, "{'data':{'n':19.99},'principal':'u7'}");
    ck_assert_str_eq(etag_of(read), etag);
    expect_no_session(GET(two, SESSION, .token = "bob"));
    expect_busy(POST(two, LOCK "/leases"));
    release(two, lease);
    ck_assert_int_gt(acquire(two, LOCK, "").fence, lease.fence);
}

/* One curl process walks through the names, which is far quicker than a call for each. */
static void call_for_each_name(const char *method, int names, const char *status)
{
    const char *url = textf("%s/v1/locks/once-[1-%d]/leases/" LEASE_ID "%s", one->target.url, names,
                            strcmp(method, "PUT") == 0 ? "?ttl=1h" : "");
    struct child *curl =
        CHILD_START(.argv = ARGS("curl", "-s", "--parallel", "--parallel-immediate",
                                 "--parallel-max", "64", "-X", method, "-H", "Accept: text/plain",
                                 "-w", "=%{http_code}\n", url));
    WAIT_WITHIN(5 * WAIT_PATIENCE_MS, child_has_ended(curl));
    int matching = 0;
    for (struct slice rest = slice_of(child_stdout(curl)); slice_split(&rest, '='), rest.bytes;) {
        matching += slice_starts_with(rest, status);
    }
    ck_assert_int_eq(matching, names);
}

TEST(names_that_were_locked_once_leave_a_fixed_number_of_keys, .timeout_s = 400)
{
    /* The keys are the same on every topology, so one of them gets the long run. */
    int names = on_plain_single_redis() ? 100000 : 3000;
    one = API_START(0);
    call_for_each_name("PUT", names, "201");
    call_for_each_name("DELETE", names, "204");
    ck_assert_uint_le(api_most_keys_on_a_node(), 3 * 256 + 1);
    WAIT_UNTIL(!strstr(api_stored(), "once-"));
}

TEST(what_has_expired_is_removed_from_redis_though_nobody_asks, .only_if = on_plain_single_redis,
     .timeout_s = 150)
{
    one = API_START(0);
    acquire(one, "/v1/locks/forgotten-lock", "ttl=2");
    acquire(one, "/v1/semaphores/forgotten-semaphore", "limit=2&ttl=2");
    create_session("ann", "{'data':{'n':'forgotten-value'},'principal':'forgotten-user','ttl':2}");
    expect_contains(api_stored(), "forgotten-lock");
    WAIT_WITHIN(4 * WAIT_PATIENCE_MS, !strstr(api_stored(), "forgotten"));
}

/* Behind a live one, its waiters stay. So a test can fill the queue with few connections. */
static void add_waiters_of_a_killed_instance(void)
{
    static const char request[] =
        "POST " LOCK "/leases?wait=forever HTTP/1.1\r\nHost: localhost\r\n\r\n";
    int sockets[2000];
    int64_t wanted = count_waiting(LOCK) + (int64_t)COUNT_OF(sockets);
    wanted = wanted < MAX_WAITERS ? wanted : MAX_WAITERS;
    struct instance *doomed = API_START(.flags = ARGS("--redis-max-pending", "4096"));
    for (size_t i = 0; i < COUNT_OF(sockets); i++) {
        sockets[i] = port_connect(doomed->port);
        require(write(sockets[i], request, strlen(request)) > 0, "cannot send request %zu", i);
    }
    WAIT_UNTIL(count_waiting(LOCK) == wanted);
    instance_kill(doomed);
    for (size_t i = 0; i < COUNT_OF(sockets); i++) {
        /* A reset leaves no socket behind in TIME_WAIT. */
        struct linger reset = {.l_onoff = 1};
        setsockopt(sockets[i], SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
        close(sockets[i]);
    }
}

TEST(a_name_takes_a_hundred_thousand_waiters_and_no_more, .only_if = on_plain_single_redis,
     .timeout_s = 300)
{
    one = API_START(0);
    struct lease holder = acquire(one, LOCK, "ttl=1h");
    struct http_call *head = wait_for(one, LOCK, "wait=forever");
    while (count_waiting(LOCK) < MAX_WAITERS) {
        add_waiters_of_a_killed_instance();
    }
    expect_refusal(POST(one, LOCK "/leases?wait=forever"), 429, "queue_full", "100000");
    expect_busy(POST(one, LOCK "/leases"));
    ck_assert_int_eq(count_waiting(LOCK), MAX_WAITERS);
    release(one, holder);
    granted(head);
}
