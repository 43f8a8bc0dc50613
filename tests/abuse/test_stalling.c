/* Clients that are slow, never read, or vanish at an awkward moment. */
#include "tests/abuse/victim.h"

#include <sys/socket.h>

#define WAIT_FOR_A "POST /v1/locks/a/leases?wait=forever"
#define HOLDER "/v1/locks/a/leases/the-first-holder"

enum {
    CROWD = 50
};

static int idle_descriptors;

static void start_with_timeout(const char *timeout)
{
    victim_start(ARGS("--request-timeout", timeout));
    victim_expect_serving();
    idle_descriptors = victim_count_descriptors();
}

static void expect_connections_gone(void)
{
    WAIT_UNTIL(instance_metric(service, "holdfast_connections") == 1);
    /* Its subscription to Redis may have come after the first count. */
    WAIT_UNTIL(victim_count_descriptors() <= idle_descriptors + 1);
}

FIXTURE(.teardown = victim_expect_serving)

TEST(connections_that_never_speak_are_closed_without_a_reply)
{
    start_with_timeout("1");
    struct wire *wires[CROWD];
    for (int i = 0; i < CROWD; i++) {
        wires[i] = wire_open(service, i % 2 ? "" : "GET /heal");
    }
    victim_expect_serving();
    for (int i = 0; i < CROWD; i++) {
        ck_assert_int_eq(wire_next_reply(wires[i]).status, 0);
    }
    expect_connections_gone();
}

static bool drip(struct wire *wire, const char *drop)
{
    wire_send(wire, drop);
    return wire_has_news(wire);
}

TEST(a_request_that_trickles_in_for_ever_is_timed_out, .rounds = 4)
{
    const char *const trickles[][2] = {
        {"POST /v1/session HTTP/1.1\r\nX-Slow: ", "x"},
        {request_head("POST /v1/session", "Content-Length: 1000000\r\n"), " "},
        {request_head("POST /v1/session", "Transfer-Encoding: chunked\r\n"), "1\r\n \r\n"},
        {request_head("POST /v1/session", "Content-Length: 2\r\n"), ""},
    };
    start_with_timeout("1");
    struct wire *wire = wire_open(service, trickles[_i][0]);
    victim_expect_serving();
    WAIT_UNTIL(drip(wire, trickles[_i][1]));
    expect_wire_reply(wire, 408, "request_timeout");
    wire_close(wire);
    expect_connections_gone();
}

TEST(the_timeout_spares_idle_connections_waiters_and_streams)
{
    start_with_timeout("1");
    struct wire *idle = wire_open(service, request_head("GET /healthz", ""));
    expect_wire_reply(idle, 200, "ok");
    struct wire *stream = wire_open(service, request_head("PUT " HOLDER "?hold", ""));
    expect_wire_reply(stream, 201, "");
    struct wire *waiter = wire_open(service, request_head(WAIT_FOR_A, ""));
    WAIT_UNTIL(victim_count("a", "waiting") == 1);
    ck_assert_int_eq(wire_next_reply(wire_open(service, "")).status, 0);

    ck_assert(!wire_is_closed(stream));
    wire_send(idle, request_head("DELETE " HOLDER, ""));
    expect_wire_reply(idle, 204, "");
    expect_wire_reply(waiter, 201, "fence");
}

TEST(a_client_that_asks_and_never_reads_is_dropped)
{
    start_with_timeout("1");
    struct wire *wire = wire_open_narrow(service, "");
    wire_offer(wire, repeated(request_head("GET /openapi.yaml", ""), 2000));
    victim_expect_serving();
    expect_connections_gone();
    victim_expect_memory_below(100);
}

TEST(stalled_connections_cost_no_processor_time)
{
    start_with_timeout("1m");
    expect_status(HTTP(service, "PUT", HOLDER), 201);
    const char *more = request_head("GET /healthz", "");
    wire_open(service, "");
    wire_open(service, "POST /v1/session HTTP/1.1\r\nX-Slow: ");
    wire_open(service, request_head("POST /v1/session", "Content-Length: 2\r\n"));
    wire_offer(wire_open_narrow(service, ""),
               repeated(request_head("GET /openapi.yaml", ""), 2000));
    struct wire *parked[] = {wire_open(service, request_head(WAIT_FOR_A, "")),
                             wire_open(service, request_head("POST /v1/locks/b/leases?hold", ""))};
    WAIT_UNTIL(victim_count("a", "waiting") == 1 && victim_count("b", "holding") == 1);
    for (size_t i = 0; i < COUNT_OF(parked); i++) {
        wire_send(parked[i], more);
    }
    victim_expect_calm();

    expect_status(HTTP(service, "DELETE", HOLDER), 204);
    expect_wire_reply(parked[0], 201, "fence");
    expect_wire_reply(parked[0], 200, "ok");
}

TEST(requests_that_wait_for_a_stalled_redis_cost_no_processor_time)
{
    victim_start(ARGS("--redis-timeout", "30"));
    child_pause(redis->child);
    struct wire *staying = wire_open(service, request_head("GET /v1/locks/a", ""));
    wire_close(wire_open(service, request_head("GET /v1/locks/a", "")));
    wire_reset(wire_open(service, request_head("POST /v1/locks/a/leases", "")));
    victim_expect_calm();
    child_resume(redis->child);
    expect_wire_reply(staying, 200, "holders");
}

static void hang_up(struct wire *wire, int manner)
{
    if (manner == 0) {
        wire_reset(wire);
    } else if (manner == 1) {
        wire_close(wire);
    } else {
        shutdown(wire->fd, SHUT_WR);
    }
}

TEST(a_request_that_is_cut_off_at_any_byte_does_nothing, .rounds = 3)
{
    start_with_timeout("1m");
    const char *request =
        textf("%s2\r\n{}\r\n0\r\n\r\n",
              request_head("POST /v1/locks/a/leases", "Transfer-Encoding: chunked\r\n"));
    for (int size = 0; request[size]; size++) {
        struct wire *wire = wire_open(service, textf("%.*s", size, request));
        /* By the time this is answered, the bytes above have been read. */
        expect_status(HTTP(service, "GET", "/healthz"), 200);
        hang_up(wire, _i);
    }
    expect_connections_gone();
    ck_assert_int_eq(victim_count("a", "holding"), 0);
}

TEST(a_request_that_is_cut_off_along_with_its_last_bytes_is_forgotten, .rounds = 3)
{
    start_with_timeout("1");
    const char *request = textf("%s{", request_head("POST /v1/session", "Content-Length: 2\r\n"));
    for (int size = 0; request[size]; size++) {
        hang_up(wire_open(service, textf("%.*s", size + 1, request)), _i);
    }
    victim_expect_serving();
    expect_connections_gone();
}

TEST(waiters_that_vanish_leave_the_queue, .rounds = 3)
{
    start_with_timeout("1m");
    expect_status(HTTP(service, "PUT", HOLDER "?ttl=1h"), 201);
    struct wire *wires[CROWD];
    for (int i = 0; i < CROWD; i++) {
        wires[i] = wire_open(service, request_head(WAIT_FOR_A, ""));
    }
    WAIT_UNTIL(victim_count("a", "waiting") == CROWD);
    for (int i = 0; i < CROWD; i++) {
        wire_send(wires[i], i % 2 ? "GET /unread" : "");
        hang_up(wires[i], _i);
        hang_up(wire_open(service, request_head(WAIT_FOR_A, "")), _i);
    }
    victim_expect_serving();
    expect_connections_gone();
    WAIT_UNTIL(victim_count("a", "waiting") == 0);
}

TEST(a_grant_whose_client_vanished_meanwhile_is_released, .rounds = 2)
{
    start_with_timeout("1m");
    child_pause(redis->child);
    struct wire *wires[CROWD];
    for (int i = 0; i < CROWD; i++) {
        const char *line = textf("POST /v1/locks/a/leases?mode=shared&ttl=1h&hold=%d", i % 2);
        wires[i] = wire_open(service, request_head(line, ""));
    }
    WAIT_UNTIL(instance_metric(service, "holdfast_redis_pending_commands") >= 1);
    for (int i = 0; i < CROWD; i++) {
        hang_up(wires[i], _i);
    }
    /* A grant that comes back at once is written without a look at its connection. */
    wait_for_ms(50);
    child_resume(redis->child);
    victim_expect_serving();
    expect_connections_gone();
    WAIT_UNTIL(victim_count("a", "holding") == 0);
}

TEST(a_stream_that_is_reset_frees_its_lease)
{
    start_with_timeout("1m");
    struct wire *wire =
        wire_open(service, request_head("PUT " HOLDER "?hold&on_close=release&ttl=1h", ""));
    WAIT_UNTIL(wire_has_news(wire) && strstr(wire->unread.bytes, "held"));
    wire_reset(wire);
    WAIT_UNTIL(victim_count("a", "holding") == 0);
    expect_connections_gone();
}

TEST(a_stream_that_is_never_read_stops_being_renewed)
{
    start_with_timeout("1m");
    wire_open_narrow(service, request_head("PUT " HOLDER "?hold&ttl=150ms", ""));
    WAIT_UNTIL(instance_metric(service, "holdfast_grants_total") == 2);
    WAIT_UNTIL(victim_count("a", "holding") == 0);
    expect_connections_gone();
}

TEST(stalled_clients_do_not_keep_the_service_from_stopping)
{
    start_with_timeout("1h");
    wire_open(service, "");
    wire_open(service, request_head("POST /v1/session", "Content-Length: 2\r\n"));
    wire_offer(wire_open_narrow(service, ""),
               repeated(request_head("GET /openapi.yaml", ""), 2000));
    wire_open_narrow(service, request_head("PUT " HOLDER "?hold", ""));
    WAIT_UNTIL(victim_count("a", "holding") == 1);
    instance_stop(service);
    instance_restart(service);
}
