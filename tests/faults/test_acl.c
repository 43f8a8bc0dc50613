/* The Redis user that docs/guarantees.md gives can do all that holdfast needs. */
#include "tests/faults/locks.h"

static const char *documented_user(void)
{
    const char *line = strstr(scratch_read("docs/guarantees.md"), "\nuser holdfast ");
    require(line, "docs/guarantees.md gives no ACL");
    const char *end = strstr(++line, deployment_is_redis_6() ? " +ssubscribe +spublish\n" : "\n");
    return textf("%.*s", (int)(end - line), line);
}

static void use_leases(struct instance *first, struct instance *second)
{
    struct held lock = take_lock(first, "job");
    struct http_call *waiter = HTTP_START(second, "POST", acquire_path("job", "wait=20s&hold"));
    struct http_call *quitter = try_lock(second, "job", "wait=200ms");
    expect_problem(quitter, 409, "locked");
    expect_renewed(second, lock);
    expect_released(first, lock);
    int64_t fence = member_integer(http_call_line(waiter), "fence");
    expect_reply(HTTP(first, "GET", "/v1/locks"), 200, "{'items':[{'name':'job'}]}");
    expect_status(HTTP(first, "DELETE", textf("/v1/locks/job/holders/%lld", (long long)fence)),
                  204);
    expect_json(http_call_line(waiter), "{'event':'lost'}");

    for (int i = 0; i < 2; i++) {
        expect_status(try_lock(first, "shared", "mode=shared"), 201);
        expect_status(HTTP(first, "POST", acquire_path("mine", "reentrant"), .token = "me"), 201);
    }
    expect_status(HTTP(second, "DELETE", "/v1/locks/mine/leases", .token = "me"), 204);
    expect_status(HTTP(first, "PUT", "/v1/semaphores/pool", .body = "{\"limit\":2}"), 201);
    expect_status(HTTP(first, "POST", "/v1/semaphores/pool/leases?ttl=100ms"), 201);
    expect_status(HTTP(first, "GET", "/v1/semaphores"), 200);
    WAIT_UNTIL(HTTP(first, "DELETE", "/v1/semaphores/pool")->status == 204);
}

static void use_sessions(struct instance *instance)
{
    static const struct {
        const char *method;
        const char *path;
        const char *body;
        int status;
    } steps[] = {
        {"POST", "/v1/session", "{'principal':'ann','data':{'a':1},'max_age':600}", 201},
        {"GET", "/v1/session?touch=false", NULL, 200},
        {"PUT", "/v1/session", "{'data':{'b':2},'principal':'bob'}", 200},
        {"PATCH", "/v1/session", "{'data':{'b':null,'c':3}}", 200},
        {"PUT", "/v1/session/data/d", "4", 204},
        {"GET", "/v1/session/data/d", NULL, 200},
        {"DELETE", "/v1/session/data/d", NULL, 204},
        {"GET", "/v1/session/check", NULL, 204},
        {"POST", "/v1/session/rotate", NULL, 200},
        {"POST", "/v1/session", "{'principal':'bob'}", 201},
        {"POST", "/v1/session/touch", "{'ttl':-1}", 204},
        {"GET", "/v1/principals/bob/sessions", NULL, 200},
        {"DELETE", "/v1/session", NULL, 204},
        {"DELETE", "/v1/principals/bob/sessions", NULL, 200},
    };
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        expect_status(HTTP(instance, steps[i].method, steps[i].path, .token = "t",
                           .body = steps[i].body ? jsonf("%s", steps[i].body) : NULL),
                      steps[i].status);
    }
}

static void use_moving_slot(struct deployment *deployment, struct instance *instance)
{
    expect_status(HTTP(instance, "POST", "/v1/session", .token = "t"), 201);
    struct slot_move move =
        deployment_begin_move(deployment, deployment_slot_of_first(deployment, "*:session:*"));
    deployment_move_key(move);
    expect_status(HTTP(instance, "GET", "/v1/session", .token = "t"), 200);
    deployment_finish_move(deployment, move);
}

static void use_restarted_server(struct deployment *deployment, struct instance *instance)
{
    struct held lock = take_lock(instance, "kept");
    deployment_restart(deployment, deployment_primary(deployment, 0));
    WAIT_UNTIL(lock_count(instance, "kept", "holding") == 1);
    expect_renewed(instance, lock);
}

static void expect_nothing_denied(struct deployment *deployment)
{
    DEPLOYMENT_EACH (node, deployment) {
        const redisReply *log = test_redis_command(node->redis, "ACL LOG");
        /* An entry is a list of names and values, and the fourth value is what was denied. */
        require(log->elements == 0, "Redis denied %s", log->element[0]->element[7]->str);
    }
}

TEST(the_documented_acl_is_enough, .rounds = TOPOLOGY_COUNT)
{
    struct deployment *deployment = DEPLOYMENT_START(.topology = _i, .config = documented_user());
    deployment->client.credentials = "holdfast:PASSWORD";
    deployment->client.database = _i == TOPOLOGY_CLUSTER ? 0 : 1;
    struct instance *first = deployment_add_instance(deployment, ARGS("--read-replicas"));
    struct instance *second = deployment_add_instance(deployment, NULL);
    use_leases(first, second);
    use_sessions(first);
    if (_i == TOPOLOGY_CLUSTER) {
        use_moving_slot(deployment, first);
    }
    expect_nothing_denied(deployment);
    if (_i == TOPOLOGY_SINGLE) {
        use_restarted_server(deployment, first);
        expect_nothing_denied(deployment);
    }
}

TEST(a_redis_without_config_keys_and_scan_works)
{
    struct deployment *deployment = DEPLOYMENT_START(
            .config =
                "rename-command CONFIG \"\"\nrename-command KEYS \"\"\nrename-command SCAN \"\"");
    struct instance *instance = deployment_add_instance(deployment, NULL);
    use_leases(instance, deployment_add_instance(deployment, NULL));
    use_sessions(instance);
}

TEST(a_user_without_channels_still_hands_locks_over)
{
    struct deployment *deployment =
        DEPLOYMENT_START(.config = textf("%s resetchannels", documented_user()));
    deployment->client.credentials = "holdfast:PASSWORD";
    struct instance *first = deployment_add_instance(deployment, NULL);
    struct instance *second = deployment_add_instance(deployment, NULL);
    struct held lock = take_lock(first, "job");
    struct http_call *waiter = HTTP_START(second, "POST", acquire_path("job", "wait=20s"));
    WAIT_UNTIL(lock_count(first, "job", "waiting") == 1);
    expect_released(first, lock);
    expect_status(waiter, 201);
    expect_contains(instance_log(second), "hints_denied");
}
