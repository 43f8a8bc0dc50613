/* The API key, and the checks that keep web pages from driving a service without one. */
#include "tests/api/leases.h"
#include "tests/api/sessions.h"

API_BARE_FIXTURE

#define KEY "the-right-api-key-0123456789"

static struct instance *start_with_key(void)
{
    return API_START(.env = ARGS("HOLDFAST_API_KEY=" KEY));
}

TEST(with_a_key_every_call_needs_it)
{
    one = start_with_key();
    const char *paths[] = {LOCK,
                           "/v1/locks",
                           SESSION,
                           (SESSION "/check"),
                           "/openapi.yaml",
                           "/v1.0/metadata",
                           "/v1/principals/u/sessions"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        expect_problem(GET(one, paths[i], .token = KEY), 401, "bad_api_key");
    }
    const char *wrong[] = {NULL, "X-Api-Key;", ("X-Api-Key: " KEY "0"), "X-Api-Key: the-right",
                           "X-Api-Key: THE-RIGHT-API-KEY-0123456789"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        expect_problem(POST(one, LOCK "/leases", .headers = {wrong[i]}), 401, "bad_api_key");
    }
    granted(POST(one, LOCK "/leases", .headers = {"x-api-key: " KEY}));
    expect_status(GET(one, "/v1.0/metadata", .headers = {"dapr-api-token: " KEY}), 200);
}

TEST(metrics_also_take_the_key_as_the_bearer_token_that_prometheus_sends)
{
    one = start_with_key();
    expect_problem(GET(one, "/metrics"), 401, "bad_api_key");
    expect_problem(GET(one, "/metrics", .token = "wrong"), 401, "bad_api_key");
    expect_status(GET(one, "/metrics", .token = KEY), 200);
    expect_status(GET(one, "/metrics", .headers = {"X-Api-Key: " KEY}), 200);
}

TEST(the_probes_and_the_dashboards_files_need_no_key)
{
    one = start_with_key();
    expect_status(GET(one, "/healthz"), 200);
    expect_status(GET(one, "/readyz"), 200);
    expect_status(GET(one, "/ui"), 302);
    expect_status(GET(one, "/ui/"), 200);
    expect_status(GET(one, "/ui/index.html"), 200);
}

TEST(a_key_file_works_as_an_editor_saves_it)
{
    const char *file = scratch_file("key", "\xEF\xBB\xBF" KEY "\r\n");
    one = API_START(.flags = ARGS("--api-key-file", file));
    expect_problem(GET(one, LOCK), 401, "bad_api_key");
    expect_status(GET(one, LOCK, .headers = {"X-Api-Key: " KEY}), 200);
}

static const char *const foreign_headers[] = {
    "Sec-Fetch-Site: cross-site",
    "Sec-Fetch-Site: same-site",
    "Origin: https://elsewhere.example",
    "Origin: http://127.0.0.1:1",
    "Origin: null",
    "Host: elsewhere.example",
    "Host: localhost.elsewhere.example",
    "Host: 127.0.0.1.elsewhere.example:7200",
};

TEST(without_a_key_another_sites_page_is_refused)
{
    one = API_START(0);
    for (size_t i = 0; i < COUNT_OF(foreign_headers); i++) {
        expect_problem(POST(one, LOCK "/leases", .headers = {foreign_headers[i]}), 403,
                       "forbidden_origin");
        expect_problem(GET(one, "/v1/locks", .headers = {foreign_headers[i]}), 403,
                       "forbidden_origin");
    }
    ck_assert_int_eq(count_holding(LOCK), 0);
}

TEST(without_a_key_local_names_and_the_dashboards_own_requests_pass)
{
    one = API_START(0);
    const char *headers[] = {"Host: localhost",      "Host: LOCALHOST:7200",
                             "Host: [::1]:7200",     "Host: 127.0.0.1",
                             "Sec-Fetch-Site: none", textf("Origin: %s", one->target.url)};
    for (size_t i = 0; i < COUNT_OF(headers); i++) {
        expect_status(GET(one, LOCK, .headers = {headers[i]}), 200);
    }
    granted(POST(one, LOCK "/leases",
                 .headers = {"Sec-Fetch-Site: same-origin", textf("Origin: %s", one->target.url)}));
}

TEST(the_probes_and_the_session_check_accept_a_browsers_forwarded_headers)
{
    one = API_START(0);
    create_session("ann", "{'principal':'u7'}");
    for (size_t i = 0; i < COUNT_OF(foreign_headers); i++) {
        expect_status(GET(one, "/healthz", .headers = {foreign_headers[i]}), 200);
        expect_status(GET(one, "/readyz", .headers = {foreign_headers[i]}), 200);
        expect_status(GET(one, SESSION "/check", .token = "ann", .headers = {foreign_headers[i]}),
                      204);
    }
}

TEST(with_the_key_any_host_and_origin_pass)
{
    one = start_with_key();
    for (size_t i = 0; i < COUNT_OF(foreign_headers); i++) {
        expect_status(GET(one, LOCK, .headers = {"X-Api-Key: " KEY, foreign_headers[i]}), 200);
    }
}

TEST(allowed_hosts_keep_a_rebound_name_out_beyond_loopback_too)
{
    int port = port_reserve();
    one = API_START(.flags = ARGS("--listen", textf("0.0.0.0:%d", port), "--no-auth",
                                  "--allowed-hosts", "holdfast, Locks.internal"),
                    .target = {.url = textf("http://127.0.0.1:%d", port)});
    const char *const allowed[] = {"Host: holdfast:7200", "Host: locks.INTERNAL",
                                   "Host: localhost"};
    for (size_t i = 0; i < COUNT_OF(allowed); i++) {
        expect_status(GET(one, LOCK, .headers = {allowed[i]}), 200);
    }
    expect_refusal(GET(one, LOCK, .headers = {"Host: holdfast.example"}), 403, "forbidden_origin",
                   "--allowed-hosts");
}
