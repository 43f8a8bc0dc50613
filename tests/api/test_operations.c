/* Probes, metrics, logs and the dashboard's files. */
#include "tests/api/leases.h"
#include "tests/api/sessions.h"

API_BARE_FIXTURE

TEST(the_probes_answer_get_and_head_and_name_the_topology)
{
    one = API_START(0);
    const char *kind = locks_have_queue() ? topology_names[api_redis->topology] : "single";
    expect_reply(GET(one, "/healthz"), 200, "{'status':'ok'}");
    expect_reply(GET(one, "/readyz"), 200, "{'status':'ready','redis':'%s'}", kind);
    expect_status(HTTP(one, "HEAD", "/readyz"), 200);
    expect_status(HTTP(one, "HEAD", LOCK), 200);
}

TEST(without_redis_the_service_is_alive_and_says_why_it_cannot_serve)
{
    int port = port_reserve();
    one = INSTANCE_START(.redis = textf("redis://127.0.0.1:%d", port), .no_wait = true,
                         .flags = ARGS("--redis-max-wait", "0"));
    WAIT_UNTIL(GET(one, "/healthz", .may_fail = true)->status == 200);
    expect_refusal(GET(one, "/readyz"), 503, "unavailable", "Redis");
    expect_problem(POST(one, LOCK "/leases"), 503, "unavailable");
    expect_problem(GET(one, "/v1/locks"), 503, "unavailable");
    expect_problem(GET(one, SESSION "/check", .token = "ann"), 503, "unavailable");
    const char *body = jsonf("{'resourceId':'door','lockOwner':'ann','expiryInSeconds':5}");
    expect_reply(POST(one, "/v1.0-alpha1/lock/s", .body = body), 500,
                 "{'errorCode':'ERR_TRY_LOCK'}");
    expect_reply(POST(one, "/v1.0-alpha1/unlock/s", .body = body), 500,
                 "{'errorCode':'ERR_UNLOCK'}");
    ck_assert_double_eq(instance_metric(one, "holdfast_ready"), 0);

    TEST_REDIS_START(.port = port);
    instance_wait_ready(one);
    ck_assert_double_eq(instance_metric(one, "holdfast_ready"), 1);
}

static double count_requests(const char *route, const char *outcome)
{
    return instance_metric(
        one, jsonf("holdfast_requests_total{route='%s',outcome='%s'}", route, outcome));
}

TEST(metrics_count_requests_by_route_and_outcome_and_carry_no_names)
{
    one = API_START(0);
    release(one, acquire(one, LOCK, ""));
    struct lease lease = acquire(one, LOCK, "label=my-label");
    expect_busy(POST(one, LOCK "/leases"));
    expect_status(DELETE(one, textf(LOCK "/holders/%" PRId64, lease.fence)), 204);
    expect_status(GET(one, "/my-unknown-path"), 404);

    ck_assert_double_eq(count_requests("acquireLock", "ok"), 2);
    ck_assert_double_eq(count_requests("acquireLock", "locked"), 1);
    ck_assert_double_eq(count_requests("releaseLock", "ok"), 1);
    ck_assert_double_eq(count_requests("none", "not_found"), 1);
    ck_assert_double_eq(instance_metric(one, "holdfast_grants_total"), 2);
    ck_assert_double_eq(instance_metric(one, "holdfast_leases_broken_total"), 1);
    ck_assert_double_ge(instance_metric(one, "holdfast_request_duration_seconds_count"), 6);
    ck_assert_double_ge(instance_metric(one, "holdfast_redis_round_trip_seconds_count"), 5);
    const char *version = "holdfast_build_info{version=\"" HOLDFAST_VERSION "\"}";
    ck_assert_double_eq(instance_metric(one, version), 1);
    expect_lacks(GET(one, "/metrics")->body.bytes, "door");
    expect_lacks(GET(one, "/metrics")->body.bytes, "my-");
}

TEST(metrics_follow_waiters_and_streams_and_time_the_wait)
{
    one = API_START(0);
    struct lease lease = held(HTTP_START(one, "POST", LOCK "/leases?hold"));
    struct http_call *waiter = wait_for(one, LOCK, "wait=forever");
    WAIT_UNTIL(instance_metric(one, "holdfast_waiters") == 1);
    ck_assert_double_eq(instance_metric(one, "holdfast_streams"), 1);
    ck_assert_double_ge(instance_metric(one, "holdfast_connections"), 3);
    wait_for_ms(100);
    release(one, lease);
    granted(waiter);

    ck_assert_double_eq(instance_metric(one, "holdfast_wait_duration_seconds_count"), 1);
    ck_assert_double_ge(instance_metric(one, "holdfast_wait_duration_seconds_sum"), 0.09);
    WAIT_UNTIL(instance_metric(one, "holdfast_streams") == 0 &&
               instance_metric(one, "holdfast_waiters") == 0 &&
               instance_metric(one, "holdfast_connections") == 1);
}

TEST(even_the_debug_log_holds_no_secret)
{
    one = API_START(.flags = ARGS("--log-level", "debug"),
                    .env = ARGS("HOLDFAST_API_KEY=secret-api-key-0123456789"),
                    .target = {.api_key = "secret-api-key-0123456789"});
    create_session("secret-token", "{'data':{'card':'secret-value'}}");
    POST(one, SESSION "/rotate", .token = "secret-token", .body = jsonf("{'id':'secret-id'}"));
    GET(one, SESSION, .headers = {"Cookie: SESSION=secret-id"});
    struct http_call *stream = HTTP_START(one, "PUT", LOCK "/leases/secret-lease-0123456789?hold");
    struct lease lease = held(stream);
    POST(one, textf("%s?ttl=never", lease.renew_path));
    GET(one, textf("%s/nowhere", lease.path));
    DELETE(one, textf(LOCK "/holders/%" PRId64, lease.fence));
    http_call_wait(stream);
    one->target.api_key = "secret-but-wrong";
    expect_status(DELETE(one, lease.path), 401);
    instance_stop(one);

    expect_contains(instance_log(one), "lease_broken");
    /* The deployment's passwords have this word too. */
    expect_lacks(instance_log(one), "secret");
    expect_lacks(child_stdout(one->child), "secret");
}

static json_t *find_event(const char *log, const char *event)
{
    json_t *found = NULL;
    for (struct slice rest = slice_trim(slice_of(log)); rest.bytes;) {
        struct slice line = slice_split(&rest, '\n');
        json_t *entry = json_loadb(line.bytes, line.size, 0, NULL);
        require(entry, "this log line is not JSON: %.*s", SLICE_ARGS(line));
        found = strcmp(member_text(keep(entry), "event"), event) == 0 ? entry : found;
    }
    return found;
}

TEST(breaks_and_lost_leases_are_logged_at_every_level)
{
    one = API_START(.flags = ARGS("--log-level", "error", "--log-format", "json"));
    struct http_call *stream = HTTP_START(one, "POST", "/v1/locks/a%20%22b%22/leases?hold");
    int64_t fence = held(stream).fence;
    expect_status(DELETE(one, textf("/v1/locks/a%%20%%22b%%22/holders/%" PRId64, fence)), 204);
    http_call_wait(stream);
    instance_stop(one);

    const char *log = instance_log(one);
    ck_assert_str_eq(member_text(find_event(log, "lease_broken"), "name"), "a \"b\"");
    expect_json(find_event(log, "lease_lost"), "{'level':'warn','reason':'broken'}");
    ck_assert_ptr_null(find_event(log, "listening"));
}

TEST(the_dashboard_is_served_and_no_other_embedded_file)
{
    one = API_START(0);
    expect_contains(http_call_header(expect_status(GET(one, "/ui"), 302), "Location"), "ui/");
    ck_assert(strcmp(GET(one, "/ui/")->body.bytes, scratch_read("routes/ui/index.html")) == 0);
    const char *others[] = {"missing.js", "acquire.lua", "openapi.yaml", "..%2Findex.html"};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        expect_problem(GET(one, textf("/ui/%s", others[i])), 404, "not_found");
    }
}
