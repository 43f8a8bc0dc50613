/* Logging in to Redis, and the settings of the connections to it. */
#include "tests/faults/locks.h"

#include <stdlib.h>

static const enum topology with_databases[] = {TOPOLOGY_SINGLE, TOPOLOGY_REPLICAS,
                                               TOPOLOGY_SENTINEL, TOPOLOGY_REDLOCK};

TEST(the_user_database_and_client_name_are_used, .rounds = COUNT_OF(with_databases))
{
    struct deployment *deployment =
        DEPLOYMENT_START(.topology = with_databases[_i],
                         .config = "user app on >p@ss/word ~* &* +@all");
    deployment->client.credentials = "app:p%40ss%2Fword";
    deployment->client.database = 3;
    struct instance *instance = deployment_add_instance(
        deployment, ARGS("--redis-client-name", "billing", "--redis-connections", "3"));
    expect_service(instance);

    const struct test_redis *primary = deployment_primary(deployment, 0)->redis;
    ck_assert_str_eq(test_redis_info(primary, "db0"), "");
    expect_contains(test_redis_info(primary, "db3"), "keys=");
    int connections = 0;
    const char *list = test_redis_command(primary, "CLIENT LIST TYPE normal")->str;
    for (; (list = strstr(list, " name=billing ")); list++) {
        const char *line = textf("%.*s", (int)strcspn(list, "\n"), list);
        expect_contains(line, " user=app ");
        expect_contains(line, " db=3 ");
        connections++;
    }
    ck_assert_int_ge(connections, 3);
    expect_lacks(instance_log(instance), "word");
}

TEST(a_password_file_stands_in_for_the_urls)
{
    struct deployment *deployment = DEPLOYMENT_START(0);
    deployment->client.credentials = ":wrong";
    const char *file = scratch_file("password", DEPLOYMENT_PASSWORD "\r\n");
    expect_service(deployment_add_instance(deployment, ARGS("--redis-password-file", file)));
}

TEST(a_wrong_password_is_refused_and_not_shown, .rounds = TOPOLOGY_COUNT)
{
    struct deployment *deployment = DEPLOYMENT_START(.topology = _i);
    deployment->client.credentials = ":hunter2";
    struct instance *instance = deployment_launch_instance(deployment, NULL);
    expect_refusal(instance, "password");
    expect_lacks(instance_log(instance), "hunter2");
}

TEST(a_wrong_sentinel_password_is_refused)
{
    struct deployment *deployment = DEPLOYMENT_START(.topology = TOPOLOGY_SENTINEL);
    deployment->client.sentinel_password = DEPLOYMENT_PASSWORD;
    expect_refusal(deployment_launch_instance(deployment, NULL), "password");
}

TEST(a_missing_password_and_a_missing_database_are_refused)
{
    struct deployment *deployment = DEPLOYMENT_START(0);
    expect_refusal(
        INSTANCE_START(.redis = deployment_primary(deployment, 0)->redis->url, .no_wait = true),
        "needs a password");
    deployment->client.database = 99;
    expect_refusal(deployment_launch_instance(deployment, NULL), "database");
}

TEST(a_password_that_stops_working_gives_503_until_it_works_again)
{
    struct deployment *deployment = DEPLOYMENT_START(.config = "user app on >first ~* &* +@all");
    deployment->client.credentials = "app:first";
    struct instance *instance = deployment_add_instance(deployment, NULL);
    deployment_command_all(deployment, "ACL SETUSER app <first >second");
    deployment_command_all(deployment, "CLIENT KILL USER app");
    WAIT_UNTIL(strstr(HTTP(instance, "GET", "/readyz")->body.bytes, "password"));

    deployment_command_all(deployment, "ACL SETUSER app >first");
    instance_wait_ready(instance);
    expect_service(instance);
}

TEST(a_redis_that_is_not_up_yet_is_waited_for, .rounds = TOPOLOGY_COUNT)
{
    struct deployment *deployment = DEPLOYMENT_START(.topology = _i);
    DEPLOYMENT_EACH (node, deployment) {
        child_kill(node->redis->child);
    }
    struct instance *instance = deployment_launch_instance(deployment, NULL);
    WAIT_UNTIL(strstr(instance_log(instance), "redis_disconnected"));
    expect_status(HTTP(instance, "GET", "/healthz"), 200);
    expect_problem(HTTP(instance, "GET", "/readyz"), 503, "unavailable");

    DEPLOYMENT_EACH (node, deployment) {
        deployment_restart(deployment, node);
    }
    deployment_settle(deployment);
    instance_wait_ready(instance);
    expect_service(instance);
}

TEST(a_host_name_in_the_url_is_resolved, .rounds = TOPOLOGY_COUNT)
{
    struct deployment *deployment = DEPLOYMENT_START(.topology = _i, .tls = true);
    deployment->client.host = "localhost";
    expect_service(deployment_add_instance(deployment, NULL));
}

TEST(a_request_waits_for_a_connection_as_long_as_max_wait_allows)
{
    struct deployment *deployment = DEPLOYMENT_START(.faults = true);
    struct instance *patient = deployment_add_instance(deployment, ARGS("--redis-timeout", "1h"));
    struct instance *hasty =
        deployment_add_instance(deployment, ARGS("--redis-timeout", "1h", "--redis-max-wait", "0"));
    struct instance *middling = deployment_add_instance(
        deployment, ARGS("--redis-timeout", "1h", "--redis-max-wait", "300ms"));
    deployment_partition(deployment, DEPLOYMENT_ALL_INSTANCES, LINK_CUT);
    WAIT_UNTIL(!instance_is_ready(patient) && !instance_is_ready(hasty) &&
               !instance_is_ready(middling));

    struct http_call *waiting = HTTP_START(patient, "POST", acquire_path("a", "wait=0"));
    expect_problem(try_lock(hasty, "b", "wait=0"), 503, "unavailable");
    struct http_call *late = expect_problem(try_lock(middling, "c", "wait=0"), 503, "unavailable");
    ck_assert_int_ge(late->ended_ms - late->started_ms, 299);
    deployment_open_links(deployment);
    expect_status(waiting, 201);
}

TEST(an_idle_connection_that_died_in_silence_is_noticed)
{
    struct deployment *deployment = DEPLOYMENT_START(.faults = true);
    struct instance *pinging = deployment_add_instance(
        deployment, ARGS("--redis-ping-interval", "100ms", "--redis-timeout", "500ms"));
    deployment_partition(deployment, DEPLOYMENT_ALL_INSTANCES, LINK_BLACK_HOLE);
    WAIT_UNTIL(strstr(instance_log(pinging), "did not answer within --redis-timeout"));
    ck_assert(!instance_is_ready(pinging));

    deployment_open_links(deployment);
    instance_wait_ready(pinging);
    ck_assert_double_ge(instance_metric(pinging, "holdfast_redis_reconnects_total"), 1);
}

TEST(pings_keep_redis_from_closing_an_idle_connection)
{
    struct deployment *deployment = DEPLOYMENT_START(.config = "timeout 1");
    const struct test_redis *redis = deployment_primary(deployment, 0)->redis;
    struct instance *pinging =
        deployment_add_instance(deployment, ARGS("--redis-ping-interval", "100ms"));
    WAIT_UNTIL(strtol(test_redis_info(redis, "uptime_in_seconds"), NULL, 10) >= 4);
    ck_assert_double_eq(instance_metric(pinging, "holdfast_redis_reconnects_total"), 0);
}

/* Sends acquires and session reads that the instance finds all at once. */
static void expect_burst_is_served(struct instance *instance, const char *prefix)
{
    struct http_call *acquires[16];
    struct http_call *reads[COUNT_OF(acquires)];
    child_pause(instance->child);
    for (size_t i = 0; i < COUNT_OF(acquires); i++) {
        const char *name = textf("%s-%zu", prefix, i);
        acquires[i] = HTTP_START(instance, "POST", acquire_path(name, ""));
        reads[i] = HTTP_START(instance, "GET", "/v1/session", .token = name);
    }
    child_resume(instance->child);
    for (size_t i = 0; i < COUNT_OF(acquires); i++) {
        held_from(acquires[i]);
        expect_problem(reads[i], 404, "no_session");
    }
}

/* As a managed Redis does that shards behind one address. This one is a Cluster in disguise. */
TEST(a_server_that_refuses_keys_of_several_slots_is_not_sent_them_again)
{
    struct deployment *deployment =
        DEPLOYMENT_START(.faults = true, .config = "cluster-enabled yes");
    const struct node *node = deployment_primary(deployment, 0);
    proxy_rewrite(node->proxy, "cluster_enabled:1", "cluster_enabled:0");
    test_redis_command(node->redis, "CLUSTER ADDSLOTSRANGE 0 16383");
    WAIT_UNTIL(strstr(test_redis_command(node->redis, "CLUSTER INFO")->str, "cluster_state:ok"));
    struct instance *instance = deployment_add_instance(deployment, NULL);

    expect_burst_is_served(instance, "first");
    const char *refusals = test_redis_info(node->redis, "errorstat_CROSSSLOT");
    expect_contains(refusals, "count=");
    expect_burst_is_served(instance, "second");
    ck_assert_str_eq(test_redis_info(node->redis, "errorstat_CROSSSLOT"), refusals);
}
