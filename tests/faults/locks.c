#include "tests/faults/locks.h"

const char *acquire_path(const char *name, const char *options)
{
    return textf("/v1/locks/%s/leases?%s", name, options);
}

struct http_call *try_lock(struct instance *instance, const char *name, const char *options)
{
    return HTTP(instance, "POST", acquire_path(name, options));
}

struct held held_from(struct http_call *call)
{
    json_t *lease = http_call_json(expect_status(call, 201));
    return (struct held){
        textf("/v1/locks/%s/leases/%s", member_text(lease, "name"), member_text(lease, "lease")),
        member_integer(lease, "fence"),
    };
}

struct held take_lock(struct instance *instance, const char *name)
{
    return held_from(try_lock(instance, name, "ttl=1h&wait=20s"));
}

struct held await_grant(struct instance *instance, const char *name)
{
    struct http_call *call;
    WAIT_UNTIL((call = try_lock(instance, name, "ttl=1h"))->status == 201);
    return held_from(call);
}

void expect_renewed(struct instance *instance, struct held lock)
{
    json_t *lease =
        http_call_json(expect_status(HTTP(instance, "POST", textf("%s/renew", lock.path)), 200));
    ck_assert_int_eq(member_integer(lease, "fence"), lock.fence);
}

void expect_released(struct instance *instance, struct held lock)
{
    expect_status(HTTP(instance, "DELETE", lock.path), 204);
}

void expect_locked(struct instance *instance, const char *name)
{
    expect_problem(try_lock(instance, name, "wait=0"), 409, "locked");
}

int64_t lock_count(struct instance *instance, const char *name, const char *what)
{
    struct http_call *call = HTTP(instance, "GET", textf("/v1/locks/%s", name));
    return member_integer(http_call_json(expect_status(call, 200)), what);
}

void expect_service(struct instance *instance)
{
    static int serial;
    const char *name = textf("service-%d", ++serial);
    expect_released(instance, take_lock(instance, name));
    expect_status(HTTP(instance, "POST", textf("/v1/semaphores/%s/leases?limit=2", name)), 201);
    expect_status(
        HTTP(instance, "POST", "/v1/session", .token = name, .body = "{\"data\":{\"a\":1}}"), 201);
    expect_reply(HTTP(instance, "GET", "/v1/session", .token = name), 200, "{'data':{'a':1}}");
}

void expect_refusal(struct instance *instance, const char *words)
{
    ck_assert_int_eq(instance_wait_exit(instance), 1);
    const char *line = strstr(instance_log(instance), " error refused ");
    require(line, "nothing was refused: %s", instance_log(instance));
    expect_contains(line, words);
}

struct node *primary_with_leases(struct deployment *deployment)
{
    DEPLOYMENT_EACH (node, deployment) {
        if (node->role == NODE_PRIMARY &&
            test_redis_command(node->redis, "KEYS *:leases")->elements) {
            return node;
        }
    }
    fail_at(HERE, "no primary has a lease");
}
