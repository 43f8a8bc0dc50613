/* The fixture checks every reply. These tests cover the route table, and the checks themselves. */
#include "routes/table.h"
#include "tests/api/fixture.h"
#include "tests/api/transcript.h"

API_BARE_FIXTURE

static const char *route_lines(size_t first)
{
    const char *lines = "";
    for (size_t i = first; i < route_count; i++) {
        const struct route *route = &route_table[i];
        lines = jsonf("%s{'method':'%s','path':'%s','operation':'%s','options':%d}\n", lines,
                      route->method, route->path, route->operation,
                      __builtin_popcountll(route->options & ~WITH_OWN_BODY));
    }
    return lines;
}

TEST(the_route_table_and_the_document_list_the_same_operations)
{
    ck_assert_str_eq(transcript_ask_checker("routes", route_lines(0)), "");
}

TEST(a_missing_or_extra_route_is_noticed)
{
    const char *lines =
        jsonf("%s{'method':'GET','path':'/x','operation':'x','options':0}\n", route_lines(1));
    const char *faults = transcript_ask_checker("routes", lines);
    expect_contains(faults, "not documented: GET /x x");
    expect_contains(
        faults, textf("not in the route table: %s %s", route_table[0].method, route_table[0].path));
}

TEST(the_service_serves_the_document)
{
    struct http_call *reply = expect_status(GET(API_START(0), "/openapi.yaml"), 200);
    ck_assert(strcmp(reply->body.bytes, scratch_read("openapi.yaml")) == 0);
    expect_contains(reply->body.bytes, "version: " HOLDFAST_VERSION "\n");
}

/* Overwrites the first `from`, so `to` has the same length. */
static void garble(char *text, const char *from, const char *to)
{
    char *found = strstr(text, from);
    require(found && strlen(from) == strlen(to), "cannot put %s for %s in %s", to, from, text);
    memcpy(found, to, strlen(from)); // NOLINT(bugprone-not-null-terminated-result): mid-string
}

TEST(a_reply_that_departs_from_the_document_is_noticed)
{
    static const struct {
        const char *query, *from, *to, *fault;
        bool in_headers;
    } departures[] = {
        {"", "\"fence\"", "\"fense\"", "'fence' is a required property", false},
        {"", "\"ttl\"", "\"age\"", "'age' was unexpected", false},
        {"", "exclusive", "inclusive", "$.mode", false},
        {"", "{", "[", "not JSON", false},
        {"", "Location", "Position", "location is missing", true},
        {"", "Location", "Position", "position is not documented", true},
        {"", "application/json", "application/yaml", "content type", true},
        {"?hold", "\"held\"", "\"hold\"", "line 1", false},
    };
    one = API_START(0);
    for (size_t i = 0; i < COUNT_OF(departures); i++) {
        struct http_call *call =
            HTTP_START(one, "POST", textf("/v1/locks/%zu/leases%s", i, departures[i].query));
        WAIT_UNTIL(strchr(call->body.bytes, '\n'));
        http_call_hang_up(call);
        ck_assert_str_eq(transcript_check(), "");

        garble(departures[i].in_headers ? call->headers.bytes : call->body.bytes,
               departures[i].from, departures[i].to);
        http_call_observer(call);
        expect_contains(transcript_check(), departures[i].fault);
    }
}

TEST(an_undocumented_status_code_or_option_is_noticed)
{
    one = API_START(0);
    struct http_call *call = GET(one, "/v1/semaphores/unknown");
    garble(call->body.bytes, "no_semaphore", "no_attribute");
    http_call_observer(call);
    expect_contains(transcript_check(), "$.code");

    call = GET(one, "/v1/locks");
    call->request.path = "/v1/locks?colour=red";
    http_call_observer(call);
    expect_contains(transcript_check(), "the option colour");

    call->status = 202;
    http_call_observer(call);
    expect_contains(transcript_check(), "status is not documented");
}
