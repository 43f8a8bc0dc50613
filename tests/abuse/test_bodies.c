/* Bodies as editors, shells and other programs mangle them. */
#include "tests/abuse/victim.h"

#define BODY(text)                                                                                 \
    {                                                                                              \
        text, sizeof(text) - 1                                                                     \
    }

static void start(void)
{
    victim_start(NULL);
}

FIXTURE(.setup = start)

static struct http_call *create(struct slice body)
{
    return HTTP(service, "POST", "/v1/session", .token = "t", .body = body.bytes,
                .body_size = body.size);
}

TEST(line_ends_and_escapes_do_not_change_what_a_body_means)
{
    static const struct slice bodies[] = {
        BODY("{\r\"data\":\r{\"é\":1.10}\r,\r\"ttl\":60\r}\r"),
        BODY("\xEF\xBB\xBF\r\n{\n\t\"data\" : { \"é\" : 1.10 },\r\n  \n\"ttl\":\"1m\"}\n\n\n"),
        BODY("{\"ttl\":6.0e1,\"d\\u0061ta\":{\"\\u00e9\":1.10}}"),
    };
    for (size_t i = 0; i < COUNT_OF(bodies); i++) {
        expect_reply(create(bodies[i]), 201, "{'ttl':60}");
        ck_assert_str_eq(HTTP(service, "GET", "/v1/session/data/%C3%A9", .token = "t")->body.bytes,
                         "1.10");
        expect_status(HTTP(service, "DELETE", "/v1/session", .token = "t"), 204);
    }
}

TEST(what_only_looks_like_json_is_refused_with_its_place)
{
    static const struct {
        struct slice body;
        const char *detail;
    } cases[] = {
        {BODY("```json\n{}\n```"), "line 1, column 1"},
        {BODY("'{\"data\":{}}'"), "line 1, column 1"},
        {BODY("{“data”:{}}"), "double quotes"},
        {BODY("{\n// the cart\n\"data\":{}}"), "line 2, column 1"},
        {BODY("{\"data\":{\"a\":1,\r\n}}"), "line 2, column 1"},
        {BODY("{\"data\":{\"a\":NaN}}"), "NaN"},
        {BODY("{\"data\":{\"a\":\"Z\xF6\"}}"), "UTF-8"},
        {BODY("{\"data\":{\"a\":1,\"\\u0061\":2}}"), "duplicate key"},
        /* jansson skips this NUL without counting it, which would cut the value short. */
        {BODY("{\"data\":{\"a\":{\"b\":1\0}}"), "line 1"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        expect_contains(expect_problem(create(cases[i].body), 400, "invalid_json")->body.bytes,
                        cases[i].detail);
    }
    expect_problem(HTTP(service, "GET", "/v1/session", .token = "t"), 404, "no_session");
}
