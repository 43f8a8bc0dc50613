#include "tests/api/leases.h"

void configure_pool(int limit)
{
    struct http_call *reply = PUT(one, POOL, .body = jsonf("{'limit':%d}", limit));
    require(reply->status == 200 || reply->status == 201, "%s", http_call_describe(reply));
}

const char *single_slot(int round)
{
    if (round == 0) {
        return LOCK;
    }
    configure_pool(1);
    return POOL;
}

static bool is_lock(const char *path)
{
    return slice_starts_with(slice_of(path), "/v1/locks/");
}

bool has_queue(const char *resource)
{
    return !is_lock(resource) || locks_have_queue();
}

const char *leases_of(const char *resource, const char *query)
{
    return textf("%s/leases%s%s", resource, *query ? "?" : "", query);
}

static const char *resource_of(const char *path)
{
    return textf("%.*s", (int)(strstr(path, "/leases") - path), path);
}

static struct lease lease_in(struct place place, const struct http_call *call, json_t *json)
{
    struct lease lease = {
        .id = json_string_value(member_at(place, json, "lease", "string")),
        .fence = json_integer_value(member_at(place, json, "fence", "integer")),
    };
    lease.path = textf("%s/leases/%s", resource_of(call->request.path), lease.id);
    lease.renew_path = textf("%s/renew", lease.path);
    return lease;
}

struct lease granted_at(struct place place, struct http_call *call)
{
    return lease_in(place, call, http_call_json(expect_status_at(place, call, 201)));
}

struct lease held_at(struct place place, struct http_call *stream)
{
    json_t *line = expect_json_at(place, http_call_line(stream), jsonf("{'event':'held'}"));
    return lease_in(place, stream, line);
}

void expect_busy_at(struct place place, struct http_call *call)
{
    bool lock = is_lock(call->request.path);
    expect_problem_at(place, call, lock ? 409 : 429, lock ? "locked" : "no_permits");
}

json_t *inspect(const char *resource)
{
    return http_call_json(expect_status(GET(one, resource), 200));
}

int64_t count_waiting(const char *resource)
{
    return member_integer(inspect(resource), "waiting");
}

int64_t count_holding(const char *resource)
{
    return member_integer(inspect(resource), "holding");
}

/* Without a queue in Redis, only the instance knows of its waiters. */
static int64_t count_waiters(const struct http_call_options *options)
{
    const char *resource = resource_of(options->path);
    if (has_queue(resource)) {
        return count_waiting(resource);
    }
    struct instance *instance = CONTAINER_OF(options->target, struct instance, target);
    return (int64_t)instance_metric(instance, "holdfast_waiters");
}

struct http_call *queue_up(const struct http_call_options *options)
{
    int64_t before = count_waiters(options);
    struct http_call *call = http_call_open(options);
    WAIT_UNTIL(call->status || count_waiters(options) > before);
    if (call->status) {
        fail_at(options->place, "it did not have to wait: %s", http_call_describe(call));
    }
    return call;
}

json_t *last_event(struct http_call *stream)
{
    json_t *line = NULL;
    int64_t deadline_ms = clock_now_ms() + WAIT_PATIENCE_MS;
    do {
        line = http_call_line(stream);
        require(line && clock_now_ms() < deadline_ms, "no last event: %s",
                http_call_describe(stream));
    } while (strcmp(member_text(line, "event"), "renewed") == 0);
    require(!http_call_line(stream), "the stream goes on: %s", http_call_describe(stream));
    return line;
}
