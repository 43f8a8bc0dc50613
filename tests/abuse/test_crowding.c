/* More connections, bytes and requests than the service may take on. */
#include "tests/abuse/victim.h"

#include <poll.h>
#include <sys/resource.h>

#define HOLDER "/v1/locks/a/leases/the-first-holder"
#define TOKEN "Authorization: big\r\n"

enum {
    /* Of 1 MiB each. The service keeps 128 MiB of them, and allocators take their share. */
    LARGE_BODIES = 600,
    MEMORY_CAP_MIB = 400,
};

static struct wire **open_many(int count, const char *request)
{
    struct wire **wires = keep(memory_alloc((size_t)count * sizeof(struct wire *)));
    for (int i = 0; i < count; i++) {
        wires[i] = wire_open_narrow(service, request);
    }
    return wires;
}

static void reset_all(struct wire **wires, int count)
{
    for (int i = 0; i < count; i++) {
        wire_reset(wires[i]);
    }
}

static int count_with_news(struct wire **wires, int count)
{
    int found = 0;
    for (int i = 0; i < count; i++) {
        found += poll(&(struct pollfd){wires[i]->fd, POLLIN, 0}, 1, 0);
    }
    return found;
}

/* Requires that those with a reply were refused as overloaded, and counts them. */
static int count_refused(struct wire **wires, int count)
{
    int refused = 0;
    for (int i = 0; i < count; i++) {
        if (wire_has_news(wires[i])) {
            expect_contains(expect_wire_reply(wires[i], 503, "overloaded").head, "Retry-After");
            refused++;
        }
    }
    return refused;
}

TEST(more_connections_than_libmicrohttpds_default_are_served)
{
    victim_start(ARGS("--request-timeout", "1m"));
    struct wire **wires = open_many(1500, "");
    for (int i = 0; i < 1500; i++) {
        wire_send(wires[i], request_head("GET /healthz", ""));
    }
    for (int i = 0; i < 1500; i++) {
        expect_wire_reply(wires[i], 200, "ok");
    }
    victim_expect_calm();
}

TEST(past_the_connection_limit_a_client_is_told_so)
{
    victim_start(ARGS("--max-connections", "20", "--redis-timeout", "30"));
    child_pause(redis->child);
    struct wire **wires = open_many(30, request_head("GET /v1/locks/a", ""));
    WAIT_UNTIL(count_with_news(wires, 30) >= 10);
    expect_wire_reply(wires[29], 503, "--max-connections");
    victim_expect_calm();
    child_resume(redis->child);
    expect_wire_reply(wires[0], 200, "holders");
    reset_all(wires, 30);
    instance_wait_ready(service);
}

TEST(idle_connections_make_way_for_one_that_has_work)
{
    victim_start(ARGS("--max-connections", "20", "--request-timeout", "1h"));
    struct wire **wires = open_many(20, "");
    /* Connections are safe for their first second. */
    wait_for_ms(1100);
    /* The readiness probe's connection may have kept the last of those out. */
    wire_open(service, "");
    victim_expect_serving();
    ck_assert(wire_is_closed(wires[0]));
    ck_assert(!wire_is_closed(wires[15]));
}

/* Returns how many got into the queue. */
static int fill_with_waiters(int count, int most_admitted)
{
    expect_status(HTTP(service, "PUT", HOLDER "?ttl=1h"), 201);
    struct wire **wires = keep(memory_alloc((size_t)count * sizeof(struct wire *)));
    int admitted = 0;
    for (int i = 0; i < count; i++) {
        wires[i] = wire_open(service, request_head("POST /v1/locks/a/leases?wait=forever", ""));
        WAIT_UNTIL(wire_has_news(wires[i]) || victim_count("a", "waiting") > admitted);
        if (count_refused(&wires[i], 1)) {
            wire_close(wires[i]);
        } else {
            admitted++;
        }
    }
    ck_assert_int_le(admitted, most_admitted);
    expect_status(HTTP(service, "POST", HOLDER "/renew"), 200);
    expect_status(HTTP(service, "DELETE", HOLDER), 204);
    expect_wire_reply(wires[0], 201, "fence");
    return admitted;
}

TEST(waiters_leave_connections_for_the_release_that_they_wait_for)
{
    victim_start(ARGS("--max-connections", "50"));
    ck_assert_int_eq(fill_with_waiters(60, 45), 45);
}

TEST(a_burst_of_waiters_leaves_connections_too)
{
    victim_start(ARGS("--max-connections", "50", "--redis-timeout", "30"));
    expect_status(HTTP(service, "PUT", HOLDER "?ttl=1h"), 201);
    child_pause(redis->child);
    struct wire **wires = open_many(60, request_head("POST /v1/locks/a/leases?wait=forever", ""));
    WAIT_UNTIL(count_with_news(wires, 60) >= 10);
    child_resume(redis->child);
    WAIT_UNTIL(count_with_news(wires, 60) >= 15);
    WAIT_UNTIL(HTTP(service, "DELETE", HOLDER)->status == 204);
}

TEST(a_low_descriptor_limit_lowers_the_connection_limit)
{
    victim_start(NULL);
    service->argv =
        args_join(ARGS("sh", "-c", "ulimit -n 128 && exec \"$@\"", "sh"), service->argv);
    instance_restart(service);
    ck_assert_int_gt(fill_with_waiters(150, 100), 30);

    struct wire **wires = open_many(300, request_head("POST /v1/locks/a/leases?wait=forever", ""));
    WAIT_UNTIL(count_with_news(wires, 300) >= 290);
    count_refused(wires, 300);
    victim_expect_calm();
}

TEST(without_descriptors_it_serves_those_it_has_and_then_recovers)
{
    victim_start(NULL);
    struct wire *early = wire_open(service, request_head("PUT " HOLDER, ""));
    expect_wire_reply(early, 201, "fence");
    struct rlimit usual = {0};
    ck_assert(prlimit(service->child->pid, RLIMIT_NOFILE, NULL, &usual) == 0);
    struct rlimit none = {0, usual.rlim_max};
    ck_assert(prlimit(service->child->pid, RLIMIT_NOFILE, &none, NULL) == 0);

    struct wire *late = wire_open(service, request_head("GET /healthz", ""));
    WAIT_UNTIL(strstr(instance_log(service), "accept_failed"));
    victim_expect_calm();
    wire_send(early, request_head("DELETE " HOLDER, ""));
    expect_wire_reply(early, 204, "");

    ck_assert(prlimit(service->child->pid, RLIMIT_NOFILE, &usual, NULL) == 0);
    expect_wire_reply(late, 200, "ok");
}

static const char *large_session(void)
{
    return jsonf("{'data':{'a':'%s'}}", repeated("x", MIB - 100));
}

static bool takes_a_large_body(const char *body)
{
    return HTTP(service, "POST", "/v1/session", .token = "big", .body = body)->status == 201;
}

TEST(unfinished_large_bodies_are_refused_past_a_cap)
{
    victim_start(ARGS("--request-timeout", "2m"));
    const char *body = large_session();
    const char *head = request_head("POST /v1/session", textf("Content-Length: %d\r\n", MIB));
    struct wire **wires = open_many(LARGE_BODIES, textf("%s%s", head, body));
    WAIT_UNTIL(count_with_news(wires, LARGE_BODIES) >= LARGE_BODIES - 130);
    count_refused(wires, LARGE_BODIES);
    victim_expect_serving();
    victim_expect_memory_below(MEMORY_CAP_MIB);
    reset_all(wires, LARGE_BODIES);
    WAIT_UNTIL(takes_a_large_body(body));
}

TEST(large_replies_that_nobody_reads_stay_under_a_cap, .rounds = 2)
{
    victim_start(ARGS("--request-timeout", "2m", "--redis-timeout", "1m"));
    ck_assert(takes_a_large_body(large_session()));
    struct wire **wires =
        open_many(LARGE_BODIES, request_head(_i ? "PATCH /v1/session" : "GET /v1/session", TOKEN));
    WAIT_WITHIN(2 * WAIT_PATIENCE_MS, count_with_news(wires, LARGE_BODIES) == LARGE_BODIES);
    victim_expect_serving();
    victim_expect_memory_below(MEMORY_CAP_MIB);
    reset_all(wires, LARGE_BODIES);
    WAIT_UNTIL(HTTP(service, "GET", "/v1/session", .token = "big")->status == 200);
}

TEST(a_body_of_many_small_values_takes_bounded_memory)
{
    victim_start(NULL);
    const char *body = jsonf("{'data':{'a':[%s{}]}}", repeated("{},", MIB / 3 - 100));
    ck_assert(takes_a_large_body(body));
    const char *deep = jsonf("{'data':{'a':%s", repeated("[", MIB - 100));
    expect_problem(HTTP(service, "POST", "/v1/session", .body = deep), 400, "invalid_json");
    victim_expect_memory_below(MEMORY_CAP_MIB);
}

TEST(under_overload_new_work_is_refused_and_renewals_and_releases_get_through)
{
    victim_start(ARGS("--redis-max-pending", "2", "--redis-timeout", "30"));
    expect_status(HTTP(service, "PUT", HOLDER "?ttl=1h"), 201);
    expect_status(HTTP(service, "PUT", "/v1/locks/b/leases/the-other-holder?ttl=1h"), 201);
    child_pause(redis->child);
    struct wire **wires = open_many(300, request_head("POST /v1/locks/c/leases?mode=shared", ""));
    WAIT_UNTIL(count_with_news(wires, 300) >= 200);
    expect_problem(HTTP(service, "POST", "/v1/locks/d/leases"), 503, "overloaded");
    struct http_call *renewal = HTTP_START(service, "POST", HOLDER "/renew");
    struct http_call *release =
        HTTP_START(service, "DELETE", "/v1/locks/b/leases/the-other-holder");
    expect_status(HTTP(service, "GET", "/healthz"), 200);
    victim_expect_calm();

    child_resume(redis->child);
    expect_status(renewal, 200);
    expect_status(release, 204);
    int granted = 0;
    for (int i = 0; i < 300; i++) {
        struct wire_reply reply = wire_next_reply(wires[i]);
        granted += reply.status == 201;
        require(reply.status == 201 || strstr(reply.body, "overloaded"), "%s", reply.body);
    }
    ck_assert_int_gt(granted, 0);
    ck_assert_int_eq(victim_count("c", "holding"), granted);
    ck_assert_int_eq(victim_count("d", "holding"), 0);
}
