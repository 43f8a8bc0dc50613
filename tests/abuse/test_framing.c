/* Requests that are malformed, ambiguous or too large, and unusual ones that must work. */
#include "tests/abuse/victim.h"

#include <sys/socket.h>

#define ACQUIRE "POST /v1/locks/a/leases"
#define CHUNKED "Transfer-Encoding: chunked\r\n"

static void start(void)
{
    victim_start(ARGS("--max-body", "65536"));
}

FIXTURE(.setup = start, .teardown = victim_expect_serving)

/* Nothing that follows a refused request on its connection may be taken for another. */
static void expect_refusal(const char *request, int status, const char *part)
{
    const char *hidden = request_head("POST /v1/locks/hidden/leases", "");
    struct wire *wire = wire_open(service, textf("%s%s", request, hidden));
    struct wire_reply reply = wire_next_reply(wire);
    require(reply.status == status && strstr(reply.body, part), "%.200s\ngot: %s%s", request,
            reply.head, reply.body);
    WAIT_UNTIL(wire_is_closed(wire));
    expect_lacks(wire->unread.bytes, "fence");
    expect_reply(HTTP(service, "GET", "/v1/locks"), 200, "{'items':[]}");
}

TEST(headers_that_a_proxy_could_read_differently_are_refused)
{
    static const char *const cases[][2] = {
        {"Content-Length: 5\r\n" CHUNKED, "one Content-Length or one"},
        {CHUNKED "Content-Length: 5\r\n", "one Content-Length or one"},
        {"Content-Length: 5\r\nContent-Length: 0\r\n", "one Content-Length or one"},
        {"Content-Length: 5\r\ncontent-length: 5\r\n", "one Content-Length or one"},
        {CHUNKED CHUNKED, "one Content-Length or one"},
        {"Transfer-Encoding: gzip, chunked\r\n", "is chunked"},
        {"Transfer-Encoding: identity\r\n", "is chunked"},
        {"Transfer-Encoding:\r\n", ""},
        {"Content-Length : 5\r\n", ""},
        {"Transfer-Encoding\t: chunked\r\n", ""},
        {"Content-Length: +5\r\n", ""},
        {"Content-Length: -5\r\n", ""},
        {"Content-Length: 0x5\r\n", ""},
        {"Content-Length: 5, 5\r\n", ""},
        {"Content-Length:\r\n", ""},
        {"Content-Length:\r\n 5\r\n", ""},
        {"Transfer-Encoding:\r\n chunked\r\n", ""},
        {"X: a\rContent-Length: 5\r\n", ""},
        {"\rContent-Length: 5\r\n", ""},
        {"Host: localhost\r\n", "one Host"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        expect_refusal(textf("%s0\r\n\r\n", request_head(ACQUIRE, cases[i][0])), 400, cases[i][1]);
    }
}

TEST(malformed_chunks_are_refused)
{
    static const char *const bodies[] = {"zz\r\n{}\r\n0\r\n\r\n", "-2\r\n{}\r\n0\r\n\r\n",
                                         "1\r\n{}}}\r\n0\r\n\r\n"};
    for (size_t i = 0; i < COUNT_OF(bodies); i++) {
        expect_refusal(textf("%s%s", request_head(ACQUIRE, CHUNKED), bodies[i]), 400, "");
    }
}

TEST(what_is_not_http_is_turned_away)
{
    static const char *const openings[] = {
        "\x16\x03\x01\x02\xfe\x01\r\n\r\n", "*1\r\n$4\r\nPING\r\n\r\n",
        "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", "GET /healthz HTTP/9.9\r\n\r\n",
        "GET /healthz HTTP/1.1\r\nno colon\r\n\r\n"};
    for (size_t i = 0; i < COUNT_OF(openings); i++) {
        struct wire *wire = wire_open(service, openings[i]);
        int status = wire_next_reply(wire).status;
        require(status == 0 || status == 400 || status == 505, "case %zu got %d", i, status);
        WAIT_UNTIL(wire_is_closed(wire));
    }
}

TEST(headers_are_accepted_up_to_the_limit_and_refused_past_it)
{
    const char *fits = textf("Authorization: Bearer %s\r\n", repeated("t", 16000));
    expect_wire_reply(wire_open(service, request_head("GET /v1/locks/a", fits)), 200, "holders");
    expect_refusal(request_head(ACQUIRE, textf("X-Pad: %s\r\n", repeated("x", 16384))), 431,
                   "16384 bytes");
    expect_refusal(request_head(textf(ACQUIRE "?label=%s", repeated("x", 16384)), ""), 431,
                   "16384 bytes");
    expect_refusal(request_head(ACQUIRE, textf("X-Pad: %s\r\n", repeated("x", MIB))), 431, "");
    expect_refusal(request_head(textf(ACQUIRE "%s", repeated("x", MIB)), ""), 414, "");
    expect_refusal(request_head(ACQUIRE, repeated("a:b\r\n", 10000)), 431, "");
}

/* libmicrohttpd keeps a second copy of them in the memory that the reply's headers also need. */
TEST(large_cookies_are_served_or_refused_but_never_left_without_a_reply)
{
    expect_status(HTTP(service, "POST", "/v1/session", .token = "mine"), 201);
    for (size_t size = 12288; size < 16384; size += 16) {
        const char *cookie = textf("Cookie: other=%s; SESSION=mine\r\n", repeated("x", size));
        struct wire *wire = wire_open(service, request_head("GET /v1/session", cookie));
        int status = wire_next_reply(wire).status;
        require(status == 200 || (status == 431 && size > 12288), "%zu bytes got %d", size, status);
        wire_close(wire);
    }
}

/* What is pipelined behind a request takes that memory too, and the connection may be dropped. */
TEST(a_reply_that_finds_no_room_costs_only_its_connection)
{
    const char *behind = request_head("GET /healthz", textf("X: %s\r\n", repeated("x", 4000)));
    for (size_t size = 9500; size < 11000; size += 16) {
        const char *headers = textf("Cookie: SESSION=%s\r\nX: %s\r\n", repeated("x", size),
                                    repeated("x", 16100 - size));
        struct wire *wire =
            wire_open(service, textf("%s%s", request_head("GET /v1/session", headers), behind));
        int status = wire_next_reply(wire).status;
        require(status == 404 || status == 431 || status == 0, "%zu bytes got %d", size, status);
        wire_close(wire);
    }
    expect_status(HTTP(service, "GET", "/healthz"), 200);
}

TEST(a_length_over_the_limit_is_refused_before_the_body_is_sent, .rounds = 2)
{
    const char *headers =
        textf("Content-Length: 65537\r\n%s", _i ? "Expect: 100-continue\r\n" : "");
    expect_wire_reply(wire_open(service, request_head(ACQUIRE, headers)), 413, "65536 bytes");
    expect_refusal(request_head(ACQUIRE, "Content-Length: 99999999999999999\r\n"), 413, "");
}

TEST(a_client_that_sends_all_of_a_large_body_first_still_reads_the_refusal)
{
    const char *head = request_head(ACQUIRE, textf("Content-Length: %d\r\n", 8 * MIB));
    struct wire *wire = wire_open(service, textf("%s%s", head, repeated(" ", 8 * (size_t)MIB)));
    expect_wire_reply(wire, 413, "too_large");
}

TEST(chunks_without_end_are_cut_off, .rounds = 3)
{
    const char *const floods[][2] = {{"", repeated("10\r\n                \r\n", 1000)},
                                     {"1;", repeated("extension", 1000)},
                                     {"0\r\n", repeated("Trailer: x\r\n", 1000)}};
    /* A line that is too long for libmicrohttpd is no longer read, and so runs out of time. */
    service =
        _i ? INSTANCE_START(.redis = redis->url, .flags = ARGS("--request-timeout", "1")) : service;
    struct wire *wire = wire_open(service, request_head(ACQUIRE, CHUNKED));
    wire_send(wire, floods[_i][0]);
    for (int round = 0; round < 100 && !wire_has_news(wire); round++) {
        wire_send(wire, floods[_i][1]);
    }
    struct wire_reply reply = wire_next_reply(wire);
    require(_i ? reply.status == 0 || reply.status >= 400 : reply.status == 413, "%s", reply.head);
    WAIT_UNTIL(wire_is_closed(wire));
    ck_assert_int_eq(victim_count("a", "holding"), 0);
}

TEST(a_request_that_arrives_byte_by_byte_is_served)
{
    const char *request = textf("%s%s", request_head(ACQUIRE, CHUNKED),
                                "4;note=x\r\n{\"tt\r\n5\r\nl\":7}\r\n0\r\nTrailer: x\r\n\r\n");
    struct wire *wire = wire_open(service, "");
    for (; *request; request++) {
        wire_send(wire, (char[]){*request, '\0'});
        http_call_pump(1);
    }
    expect_wire_reply(wire, 201, "\"ttl\":7,");
}

TEST(a_client_that_expects_100_continue_is_told_to_go_on)
{
    struct wire *wire =
        wire_open(service, request_head(ACQUIRE, "Content-Length: 2\r\nExpect: 100-continue\r\n"));
    expect_wire_reply(wire, 100, "");
    wire_send(wire, "{}");
    expect_wire_reply(wire, 201, "fence");
}

TEST(pipelined_requests_are_answered_in_order_past_refusals)
{
    const char *round =
        textf("%s{}%s%s%s{",
              request_head("PUT /v1/locks/a/leases/0123456789abcdef", "Content-Length: 2\r\n"),
              request_head("GET /nowhere", ""),
              request_head("DELETE /v1/locks/a/leases/0123456789abcdef", ""),
              request_head(ACQUIRE, "Content-Length: 1\r\n"));
    struct wire *wire = wire_open(service, repeated(round, 100));
    for (int i = 0; i < 100; i++) {
        expect_wire_reply(wire, 201, "fence");
        expect_wire_reply(wire, 404, "not_found");
        expect_wire_reply(wire, 204, "");
        expect_wire_reply(wire, 400, "invalid_json");
    }
}

TEST(a_client_that_stops_sending_after_its_request_still_gets_the_reply)
{
    struct wire *wire = wire_open(service, "GET /v1/locks/a HTTP/1.0\n\n");
    shutdown(wire->fd, SHUT_WR);
    expect_wire_reply(wire, 200, "holders");
    WAIT_UNTIL(wire_is_closed(wire));
}

TEST(escapes_in_a_path_neither_split_it_nor_cut_it_short)
{
    struct wire *wire = wire_open(service, request_head("POST /v1/locks/a%2Fleases", ""));
    expect_wire_reply(wire, 405, "method_not_allowed");
    wire_send(wire, request_head("POST /v1/locks/a/leases%00x", ""));
    expect_wire_reply(wire, 404, "not_found");
    wire_send(wire, request_head("POST /v1/locks/a%00b/leases", ""));
    expect_wire_reply(wire, 400, "control characters");
    wire_send(wire, request_head("POST /v1/locks/a%252Fb/leases", ""));
    expect_wire_reply(wire, 201, "\"name\":\"a%2Fb\"");
}
