/* Steps that the tests of sessions share. */
#pragma once

#include "tests/api/fixture.h"

#define SESSION "/v1/session"
#define PEEK SESSION "?touch=false"

/* The body is written as for jsonf. Each gives the reply. */
#define create_session(who, ...)                                                                   \
    expect_status(POST(one, SESSION, .token = (who), .body = jsonf(__VA_ARGS__)), 201)
#define expect_no_session(call) expect_problem(call, 404, "no_session")

/* Reads it through the other instance, without touching it. */
#define expect_session(who, ...) expect_reply(GET(two, PEEK, .token = (who)), 200, __VA_ARGS__)

static inline const char *etag_of(const struct http_call *reply)
{
    const char *etag = http_call_header(reply, "ETag");
    require(etag, "no ETag: %s", http_call_describe(reply));
    return etag;
}

static inline size_t count_attributes(json_t *session)
{
    return json_object_size(member(session, "data"));
}
