/*
 * The API tests share one Redis deployment, of the kind that $HOLDFAST_TEST_TOPOLOGY names. Each
 * test has its own key prefix and instances. Every reply is held against openapi.yaml.
 */
#pragma once

#include "tests/support/deployment.h"
#include "tests/support/support.h"

#include <inttypes.h>

#define GET(to, ...) HTTP(to, "GET", __VA_ARGS__)
#define POST(to, ...) HTTP(to, "POST", __VA_ARGS__)
#define PUT(to, ...) HTTP(to, "PUT", __VA_ARGS__)
#define PATCH(to, ...) HTTP(to, "PATCH", __VA_ARGS__)
#define DELETE(to, ...) HTTP(to, "DELETE", __VA_ARGS__)
/* Calls that are opened together are sent together, at the next wait. */
#define RACE(...) http_call_open(HTTP_OPTIONS(__VA_ARGS__))

/* Starts the instances `one` and `two` before each test. */
#define API_FIXTURE API_FIXTURE_WITH(api_setup_with_instances)
/* For tests that start their own. */
#define API_BARE_FIXTURE API_FIXTURE_WITH(api_setup)
#define API_FIXTURE_WITH(function)                                                                 \
    FIXTURE(.shared_setup = api_shared_setup, .setup = (function), .teardown = api_teardown)

extern struct instance *one;
extern struct instance *two;
extern struct deployment *api_redis;
extern const char *api_prefix;

void api_shared_setup(void);
void api_setup(void);
void api_setup_with_instances(void);
void api_teardown(void);

/* Another instance on the same data: API_START(.flags = ARGS("--max-body", "1024")) */
#define API_START(...) api_start(&(struct instance_options){__VA_ARGS__})
struct instance *api_start(const struct instance_options *options);

const char *api_topology(void);

/* RedLock keeps no queue of waiters for locks. */
bool locks_have_queue(void);
bool on_plain_single_redis(void);

/* The names and contents of this test's keys, on all nodes, as text. */
const char *api_stored(void);
size_t api_most_keys_on_a_node(void);

/* Follows `cursor` from a path that has a query, and returns the `list` members of all pages. */
json_t *api_collect_pages(const char *path, const char *list, size_t most_per_page);

/* A 400 whose detail mentions `culprit`. */
#define expect_invalid(call, culprit) expect_refusal(call, 400, "invalid_request", culprit)
#define expect_refusal(call, status, code, culprit)                                                \
    expect_contains(member_text(http_call_json(expect_problem(call, status, code)), "detail"),     \
                    culprit)

/* Seconds in a reply, which may have run down since by as long as a test is ever kept waiting. */
#define expect_time_left(json, path, seconds) expect_time_left_at(HERE, json, path, seconds)
void expect_time_left_at(struct place place, json_t *json, const char *path, double seconds);

/* Only lower bounds hold on a busy machine. This one allows for clocks that round differently. */
#define expect_not_before(moment_ms, earliest_ms) ck_assert_int_ge(moment_ms, (earliest_ms)-5)
