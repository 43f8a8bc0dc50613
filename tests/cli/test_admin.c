/* ls, show, break and ready, and the ways to reach the service. */
#include "cli/grid.h"
#include "tests/cli/cli.h"
#include "tests/support/deployment.h"

#include <arpa/inet.h>
#include <unistd.h>

FIXTURE(.setup = cli_start_service)

enum {
    MORE_THAN_A_PAGE = 1010
};

static json_t *parsed(const char *text)
{
    json_t *json = json_loads(text, 0, NULL);
    require(json, "not JSON: %s", text);
    return keep(json);
}

static const char *fence_of(json_t *lease)
{
    return textf("%lld", (long long)member_integer(lease, "fence"));
}

TEST(ls_lists_locks_in_order_with_their_holders)
{
    ck_assert_str_eq(HOLDFAST_OUTPUT("ls"), "");
    ck_assert_str_eq(HOLDFAST_OUTPUT("ls", "--json"), "[]\n");
    cli_take_lock("日本", "second");
    json_t *lease = cli_take_lock("deploy", "first");
    const char *table = HOLDFAST_OUTPUT("ls");
    expect_contains(table, textf("NAME    HOLDING  WAITING  MODE       FENCE             "
                                 "EXPIRES_IN  LABEL\n"
                                 "deploy  1        0        exclusive  %s  ",
                                 fence_of(lease)));
    expect_contains(table, "first\n日本    1  ");
    expect_lacks(table, member_text(lease, "lease"));
    expect_json(parsed(HOLDFAST_OUTPUT("ls", "--json", "--prefix", "日")),
                "[{'name':'日本','holders':[{'label':'second'}]}]");
}

TEST(show_and_break_free_a_stuck_lock)
{
    const char *fence = fence_of(cli_take_lock("-x/y", "stuck job"));
    const char *table = HOLDFAST_OUTPUT("show", "--", "-x/y");
    expect_contains(table, textf("\n%s  exclusive  20", fence));
    expect_contains(table, "stuck job\n");
    expect_exit(HOLDFAST_START("break", "--", "-x/y", "1"), 1);
    expect_json(parsed(HOLDFAST_OUTPUT("break", "--json", "--", "-x/y", fence)),
                "{'name':'-x/y','fence':%s,'broken':true}", fence);
    ck_assert_str_eq(HOLDFAST_OUTPUT("show", "--", "-x/y"),
                     "NAME  HOLDING  WAITING\n-x/y  0        0\n");
}

TEST(semaphores_are_listed_shown_and_broken)
{
    expect_exit(HOLDFAST_START("show", "--semaphore", "pool"), 1);
    json_t *lease =
        http_call_json(HTTP(service, "POST", "/v1/semaphores/pool/leases?limit=5&permits=2"));
    ck_assert_str_eq(HOLDFAST_OUTPUT("ls", "--semaphore"),
                     "NAME  LIMIT  AVAILABLE  HOLDING  WAITING\n"
                     "pool  5      3          1        0\n");
    expect_contains(HOLDFAST_OUTPUT("show", "pool", "--semaphore"),
                    textf("%s  2  ", fence_of(lease)));
    expect_contains(HOLDFAST_OUTPUT("break", "--semaphore", "pool", fence_of(lease)), "Broke");
    ck_assert_str_eq(HOLDFAST_OUTPUT("ls", "--semaphore"), "");
}

TEST(a_per_caller_lock_is_reached_through_its_caller)
{
    json_t *lease =
        http_call_json(HTTP(service, "POST", "/v1/locks/order/leases?per_caller", .token = "t"));
    const char *caller = member_text(parsed(HOLDFAST_OUTPUT("ls", "--json")), "0.caller");
    expect_contains(HOLDFAST_OUTPUT("ls"), textf("order  %s  1", caller));
    expect_json(parsed(HOLDFAST_OUTPUT("show", "--json", "order")), "{'holding':0}");
    expect_contains(HOLDFAST_OUTPUT("show", "--caller", caller, "order"), fence_of(lease));
    HOLDFAST_OUTPUT("break", "--caller", caller, "order", fence_of(lease));
    ck_assert_str_eq(HOLDFAST_OUTPUT("ls"), "");
}

TEST(ls_and_show_read_every_page)
{
    for (int i = 0; i < MORE_THAN_A_PAGE; i++) {
        const char *paths[] = {textf("/v1/locks/n%d/leases?ttl=5m", i),
                               "/v1/semaphores/pool/leases?limit=2000&ttl=5m"};
        for (size_t j = 0; j < COUNT_OF(paths); j++) {
            expect_status(HTTP(service, "POST", paths[j], .keep_alive = true), 201);
        }
    }
    ck_assert_int_eq(json_array_size(parsed(HOLDFAST_OUTPUT("ls", "--json"))), MORE_THAN_A_PAGE);
    json_t *pool = parsed(HOLDFAST_OUTPUT("show", "--semaphore", "--json", "pool"));
    ck_assert_int_eq(json_array_size(member(pool, "holders")), MORE_THAN_A_PAGE);
}

/* The service refuses such labels, but the table does not rely on that. */
TEST(a_table_shows_control_characters_as_escapes)
{
    struct grid grid = {.columns = ARGS("label")};
    struct buffer out = {0};
    grid_add_row(&grid, parsed("{\"label\":\"\\u001b[2J\\u009b1m\\r\\n\"}"));
    grid_render(&grid, &out);
    ck_assert_str_eq(out.bytes, "LABEL\n\"\\u001b[2J\\u009b1m\\u000d\\u000a\"\n");
    buffer_free(&out);
    grid_free(&grid);
}

TEST(ready_follows_redis_and_says_why_not)
{
    ck_assert_str_eq(HOLDFAST_OUTPUT("ready"), "ready\n");
    child_kill(redis->child);
    WAIT_UNTIL(!instance_is_ready(service));
    expect_contains(expect_exit(HOLDFAST_START("ready"), 69), "Redis");
}

TEST(every_command_exits_69_without_a_service_and_shows_no_password)
{
    const char *const *commands[] = {ARGS("ready"), ARGS("ls"), ARGS("show", "a"),
                                     ARGS("break", "a", "1"), ARGS("run", "a", "--", "true")};
    int port = port_reserve();
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        const char *said =
            expect_exit(cli_start(commands[i],
                                  ARGS(textf("HOLDFAST_URL=http://me:hunter2@127.0.0.1:%d", port))),
                        69);
        expect_contains(said, textf("cannot reach the service at http://127.0.0.1:%d:", port));
        expect_lacks(said, "hunter2");
    }
}

TEST(a_frozen_service_is_given_up_on_after_the_timeout)
{
    child_pause(service->child);
    expect_exit(HOLDFAST_START("ready", "--timeout", "100ms"), 69);
    expect_exit(HOLDFAST_START("run", "--wait=0", "--timeout=100ms", "a", "--", "true"), 69);
}

static void expect_reachable(const char *url, const char *const *env)
{
    expect_exit(cli_start(ARGS("run", "--url", url, "a", "--", "true"), env), 0);
    expect_exit(cli_start(ARGS("ls", "--url", url), env), 0);
}

TEST(loopback_is_reached_however_it_is_spelled_and_never_through_a_proxy)
{
    const char *proxy = textf("http://127.0.0.1:%d", port_reserve());
    const char *const *env =
        ARGS(textf("http_proxy=%s", proxy), textf("ALL_PROXY=%s", proxy), "no_proxy", "NO_PROXY");
    expect_reachable(textf("http://127.0.0.1:%d/", service->port), env);
    expect_reachable(textf("localhost:%d", service->port), env);
    expect_reachable(textf("HTTP://LOCALHOST:%d", service->port), env);
}

TEST(the_service_is_reached_on_a_unix_socket)
{
    const char *path = scratch_path("s");
    INSTANCE_START(.redis = redis->url, .flags = ARGS("--listen", textf("unix:%s", path)),
                   .target = {.url = "http://localhost", .unix_socket = path});
    expect_reachable(textf("unix:%s", path), NULL);
    expect_reachable(textf("unix://%s", path), NULL);
    expect_reachable("unix:s", NULL);
}

static bool has_ipv6_loopback(void)
{
    struct sockaddr_in6 address = {.sin6_family = AF_INET6, .sin6_addr = IN6ADDR_LOOPBACK_INIT};
    int probe = socket(AF_INET6, SOCK_STREAM, 0);
    if (probe < 0) {
        return false;
    }
    bool bound = bind(probe, (struct sockaddr *)&address, sizeof address) == 0;
    close(probe);
    return bound;
}

TEST(the_service_is_reached_on_ipv6, .only_if = has_ipv6_loopback)
{
    const char *address = textf("[::1]:%d", port_reserve());
    const char *url = textf("http://%s", address);
    INSTANCE_START(.redis = redis->url, .flags = ARGS("--listen", address), .target.url = url);
    expect_reachable(url, NULL);
}

TEST(the_service_is_reached_over_tls_only_with_the_right_authority_and_name)
{
    struct certificate authority = certificate_new_authority();
    struct certificate own = certificate_issue(authority, "IP:127.0.0.1");
    struct instance *tls =
        INSTANCE_START(.redis = redis->url, .target.ca_file = authority.cert_file,
                       .flags = ARGS("--tls-cert", own.cert_file, "--tls-key", own.key_file));
    expect_reachable(tls->target.url, ARGS(textf("HOLDFAST_CA=%s", authority.cert_file)));
    expect_contains(expect_exit(HOLDFAST_START("ls", "--url", tls->target.url), 69), "certificate");
    const char *other_name = textf("https://localhost:%d", tls->port);
    expect_contains(
        expect_exit(HOLDFAST_START("ls", "--url", other_name, "--ca", authority.cert_file), 69),
        "localhost");
}

TEST(the_api_key_is_sent_and_a_wrong_one_is_explained)
{
    const char *url =
        INSTANCE_START(.redis = redis->url, .env = ARGS("HOLDFAST_API_KEY=open sesame"))
            ->target.url;
    expect_reachable(url, ARGS("HOLDFAST_API_KEY=open sesame"));
    expect_contains(expect_exit(HOLDFAST_START("ls", "--url", url), 69), "needs an API key");
    const char *said = expect_exit(
        cli_start(ARGS("run", "--url", url, "a", "--", "true"), ARGS("HOLDFAST_API_KEY=barley")),
        69);
    expect_contains(said, "refused the API key");
    expect_lacks(said, "barley");
}
