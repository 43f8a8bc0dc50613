/* How options, names and bodies are read, and how bad ones are refused. */
#include "tests/api/leases.h"

API_FIXTURE

/* Releases the lease again, and returns the reply's body. */
static json_t *try_options(const char *query, const char *body)
{
    struct http_call *reply = POST(one, leases_of(LOCK, query), .body = body);
    DELETE(one, granted(reply).path);
    return http_call_json(reply);
}

static void expect_nothing_was_taken(void)
{
    expect_json(api_collect_pages("/v1/locks?", "items", 100), "[]");
    expect_json(api_collect_pages("/v1/semaphores?", "items", 100), "[]");
}

TEST(durations_are_seconds_or_carry_a_unit)
{
    static const struct {
        const char *text, *seconds;
    } durations[] = {
        {"30", "30"},  {"0.5", "0.5"},   {"500ms", "0.5"}, {"30s", "30"},
        {"5m", "300"}, {"1.5h", "5400"}, {"7d", "604800"},
    };
    for (size_t i = 0; i < COUNT_OF(durations); i++) {
        const char *text = durations[i].text;
        expect_json(try_options(textf("ttl=%s", text), NULL), "{'ttl':%s}", durations[i].seconds);
        expect_json(try_options("", jsonf("{'ttl':'%s'}", text)), "{'ttl':%s}",
                    durations[i].seconds);
    }
    expect_json(try_options("", jsonf("{'ttl':2.5,'wait':-1}")), "{'ttl':2.5}");
    expect_json(try_options("ttl=60&wait=-1", NULL), "{'ttl':60}");
    expect_reply(POST(one, POOL "/leases?limit=1&ttl=100ms"), 201, "{'ttl':0.1}");
}

TEST(booleans_are_words_or_digits_in_any_letter_case)
{
    const char *yes[] = {"reentrant", "reentrant=true", "reentrant=TRUE", "reentrant=1"};
    const char *no[] = {"reentrant=false", "reentrant=False", "reentrant=0"};
    granted(POST(one, LOCK "/leases", .token = "ann"));
    for (size_t i = 0; i < COUNT_OF(yes); i++) {
        granted(POST(one, leases_of(LOCK, yes[i]), .token = "ann"));
    }
    for (size_t i = 0; i < COUNT_OF(no); i++) {
        expect_busy(POST(one, leases_of(LOCK, no[i]), .token = "ann"));
    }
    granted(POST(one, LOCK "/leases", .token = "ann", .body = jsonf("{'reentrant':true}")));
}

TEST(options_may_be_split_between_query_and_body_or_repeated_alike)
{
    expect_json(try_options("ttl=5", jsonf("{'mode':'shared'}")), "{'ttl':5,'mode':'shared'}");
    expect_json(try_options("ttl=5&&ttl=5&", NULL), "{'ttl':5}");
    expect_json(try_options("ttl=1m", jsonf("{'ttl':60}")), "{'ttl':60}");
}

TEST(a_label_in_the_query_is_decoded)
{
    acquire(one, LOCK, "label=build+7%20%26%2B%C3%A9");
    expect_state(LOCK, "{'holders':[{'label':'build 7 &+é'}]}");
    acquire(one, POOL, textf("limit=2&label=%s", repeated("x", 256)));
    acquire(one, POOL, "limit=2");
    expect_state(POOL, "{'holders':[{'label':'%s'},{'label':null}]}", repeated("x", 256));
}

TEST(a_body_is_json_whatever_its_content_type_and_however_it_was_saved)
{
    expect_json(try_options("", ""), "{'ttl':30}");
    expect_json(try_options("", "\xEF\xBB\xBF{\r\n\t\"ttl\": 5\r\n}\r\n"), "{'ttl':5}");
    expect_reply(POST(one, LOCK "/leases", .body = jsonf("{'ttl':7}"),
                      .headers = {"Content-Type: text/xml", "Transfer-Encoding: chunked"}),
                 201, "{'ttl':7}");
}

TEST(a_bad_option_in_the_query_is_named_and_changes_nothing)
{
    static const struct {
        const char *resource, *query, *culprit;
    } cases[] = {
        {LOCK, "tll=5", "tll"},
        {LOCK, "ttl=5&ttl=6", "ttl"},
        {LOCK, "ttl=", "ttl"},
        {LOCK, "ttl", "ttl"},
        {LOCK, "ttl=soon", "ttl"},
        {LOCK, "ttl=5x", "ttl"},
        {LOCK, "ttl=nan", "ttl"},
        {LOCK, "ttl=0", "ttl"},
        {LOCK, "ttl=99ms", "ttl"},
        {LOCK, "ttl=604801", "ttl"},
        {LOCK, "ttl=99999999999999999999999d", "ttl"},
        {LOCK, "ttl=-1", "hold"},
        {LOCK, "ttl=forever", "hold"},
        {LOCK, "ttl=5%00", "ttl"},
        {LOCK, "wait=-2", "wait"},
        {LOCK, "hold=maybe", "hold"},
        {LOCK, "hold&on_close=explode", "on_close"},
        {LOCK, "on_close=release", "on_close"},
        {LOCK, "mode=both", "mode"},
        {LOCK, "mode=shared&reentrant", "reentrant"},
        {LOCK, "per_caller=2", "per_caller"},
        {LOCK, "label=a%0Ab", "label"},
        {LOCK, "label=%FF", "label"},
        {LOCK, "label=100%", "label"},
        {LOCK, "permits=1", "permits"},
        {LOCK, "limit=1", "limit"},
        {POOL, "limit=2&mode=shared", "mode"},
        {POOL, "limit=2&reentrant", "reentrant"},
        {POOL, "limit=2&permits=0", "permits"},
        {POOL, "limit=2&permits=-1", "permits"},
        {POOL, "limit=2&permits=1.5", "permits"},
        {POOL, "limit=0", "limit"},
        {POOL, "limit=1000001", "limit"},
        {POOL, "limit=many", "limit"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        expect_invalid(POST(one, leases_of(cases[i].resource, cases[i].query), .token = "ann"),
                       cases[i].culprit);
    }
    expect_invalid(POST(one, textf(LOCK "/leases?label=%s", repeated("x", 257))), "256");
    expect_nothing_was_taken();
}

TEST(a_bad_option_in_the_body_is_named_and_changes_nothing)
{
    static const struct {
        const char *body, *culprit;
    } cases[] = {
        {"{'timeout':5}", "timeout"}, {"{'ttl':true}", "ttl"},   {"{'ttl':[5]}", "ttl"},
        {"{'ttl':1e300}", "ttl"},     {"{'wait':{}}", "wait"},   {"{'hold':'yes'}", "hold"},
        {"{'mode':7}", "mode"},       {"{'label':[]}", "label"}, {"{'label':'a\\u0000'}", "label"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        expect_invalid(POST(one, LOCK "/leases", .body = jsonf("%s", cases[i].body)),
                       cases[i].culprit);
    }
    expect_invalid(POST(one, LOCK "/leases?ttl=5", .body = jsonf("{'ttl':6}")), "ttl");
    expect_nothing_was_taken();
}

TEST(a_body_that_is_not_json_is_told_what_is_wrong_and_where)
{
    static const struct {
        const char *body, *culprit;
    } cases[] = {
        {"{\n'ttl': 5,\n}", "line 3"}, {"{'ttl':5", "line 1"},   {"{'ttl':5} x", "line 1"},
        {"{'ttl':5,'ttl':5}", "ttl"},  {"ttl=5&wait=1", "form"}, {"{'label':'\xE9'}", "UTF-8"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        expect_refusal(POST(one, LOCK "/leases", .body = jsonf("%s", cases[i].body)), 400,
                       "invalid_json", cases[i].culprit);
    }
    expect_refusal(POST(one, LOCK "/leases", .body = "\xFF\xFE{\0}\0", .body_size = 6), 400,
                   "invalid_json", "UTF-16");
    expect_contains(expect_status(POST(one, LOCK "/leases", .body = "[]"), 400)->body.bytes,
                    "object");
    expect_nothing_was_taken();
}

TEST(the_other_calls_check_their_options_too)
{
    struct lease lease = acquire(one, LOCK, "ttl=1h");
    expect_invalid(POST(one, textf("%s?ttl=forever", lease.renew_path)), "hold");
    expect_invalid(POST(one, textf("%s?ttl=1&wait=1", lease.renew_path)), "wait");
    expect_invalid(DELETE(one, textf("%s?force", lease.path)), "force");
    expect_invalid(DELETE(one, LOCK "/holders/first"), "fence");
    expect_invalid(GET(one, LOCK "?caller=ann"), "caller");
    expect_invalid(GET(one, textf(LOCK "?caller=%s", repeated("z", 32))), "caller");
    expect_invalid(GET(one, textf(LOCK "?per_caller&caller=%s", repeated("a", 32)), .token = "ann"),
                   "per_caller");
    expect_invalid(PUT(one, POOL "?limit=1", .headers = {"If-None-Match: \"7\""}), "If-None-Match");
    const char *paged[] = {LOCK, "/v1/locks", "/v1/semaphores", "/v1/principals/ann/sessions"};
    for (size_t i = 0; i < COUNT_OF(paged); i++) {
        expect_invalid(GET(one, textf("%s?count=0", paged[i])), "count");
        expect_invalid(GET(one, textf("%s?count=1001", paged[i])), "count");
        expect_invalid(GET(one, textf("%s?cursor=nonsense!", paged[i])), "cursor");
        expect_invalid(GET(one, textf("%s?page=2", paged[i])), "page");
    }
    expect_time_left(inspect(LOCK), "holders.0.expires_in", 3600);
}

TEST(a_name_must_be_short_printable_utf8)
{
    const char *names[] = {"a%00b", "a%0Ab", "a%7F", "%C3", "%C0%AF", "%ED%A0%80", "%C2%85"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        expect_invalid(POST(one, textf("/v1/locks/%s/leases", names[i])), "name");
    }
    expect_invalid(POST(one, "/v1/locks/100%/leases"), "%");
    expect_invalid(POST(one, textf("/v1/locks/%s/leases", repeated("x", 257))), "256");
    expect_invalid(POST(one, textf("/v1/locks/%s/leases", repeated("%C3%A9", 129))), "256");
    expect_nothing_was_taken();
}

TEST(an_empty_segment_never_reaches_another_route)
{
    granted(POST(one, LOCK "/leases", .token = "ann"));
    expect_status(POST(one, "/v1/session", .token = "ann"), 201);
    const char *paths[] = {LOCK "/leases/",   "/v1/locks//leases", LOCK "/holders/",
                           "/v1/semaphores/", "/v1/session/data/", "/v1/principals//sessions",
                           "/v1/session/"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        expect_problem(DELETE(one, paths[i], .token = "ann"), 404, "not_found");
    }
    expect_problem(GET(one, "/v1/locks/"), 404, "not_found");
    ck_assert_int_eq(count_holding(LOCK), 1);
    expect_status(GET(one, "/v1/session", .token = "ann"), 200);
}

TEST(an_unknown_path_or_method_is_refused_with_the_alternatives)
{
    expect_problem(GET(one, "/v2/locks"), 404, "not_found");
    expect_problem(GET(one, LOCK "/leases/" LEASE_ID "/renew/more"), 404, "not_found");
    struct http_call *reply = expect_problem(GET(one, LOCK "/leases"), 405, "method_not_allowed");
    expect_contains(http_call_header(reply, "Allow"), "POST");
    expect_contains(http_call_header(reply, "Allow"), "DELETE");
    expect_lacks(http_call_header(reply, "Allow"), "GET");
    expect_problem(PUT(one, LOCK), 405, "method_not_allowed");
}

TEST(oversized_requests_are_refused_with_the_limit)
{
    const char *padding = textf("X-Padding: %s", repeated("x", 15000));
    expect_status(GET(one, LOCK, .headers = {padding}), 200);
    padding = textf("X-Padding: %s", repeated("x", 16400));
    expect_refusal(GET(one, LOCK, .headers = {padding}), 431, "too_large", "16");

    struct instance *strict = API_START(.flags = ARGS("--max-body", "2048"));
    expect_refusal(POST(strict, LOCK "/leases", .body = textf("{}%s", repeated(" ", 2047))), 413,
                   "too_large", "2048");
    granted(POST(strict, LOCK "/leases", .body = textf("{}%s", repeated(" ", 2046))));
}
