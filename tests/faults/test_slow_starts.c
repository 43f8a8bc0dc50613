/*
 * A restarted Redis may refuse every command for longer than the restart grace. The holder's
 * instance is kept frozen until Redis takes writes, so the grace must still be running then.
 */
#include "tests/faults/locks.h"

#define GRACE ARGS("--restart-grace", "1500ms")

static void expect_kept_after_thaw(struct instance *holder, struct instance *rival,
                                   struct held lock)
{
    struct http_call *attempt = HTTP_START(rival, "POST", acquire_path("job", ""));
    /* Long enough for a rival that is not held back to be granted. */
    wait_for_ms(200);
    child_resume(holder->child);
    WAIT_UNTIL(attempt->done);
    ck_assert_int_ne(attempt->status, 201);
    instance_wait_ready(rival);
    expect_locked(rival, "job");
    expect_renewed(holder, lock);
}

TEST(a_lease_outlives_a_restart_from_an_old_snapshot_that_loads_slowly)
{
    struct deployment *deployment =
        DEPLOYMENT_START(.config =
                             "key-load-delay 1500\nloading-process-events-interval-bytes 1024\n");
    struct test_redis *redis = deployment_primary(deployment, 0)->redis;
    struct instance *holder = deployment_add_instance(deployment, GRACE);
    struct instance *rival = deployment_add_instance(deployment, GRACE);
    test_redis_command(redis, "EVAL %s 0",
                       "for i = 1, 2000 do redis.call('SET', i, redis.sha1hex(i)) end");
    test_redis_command(redis, "SAVE");
    struct held lock = take_lock(holder, "job");

    child_pause(holder->child);
    test_redis_restart(redis);
    WAIT_UNTIL(strcmp(test_redis_info(redis, "loading"), "0") == 0);
    expect_kept_after_thaw(holder, rival, lock);
}

TEST(a_lease_outlives_a_cluster_node_that_restarts_empty_and_waits_to_rejoin)
{
    struct deployment *deployment = DEPLOYMENT_START(.topology = TOPOLOGY_CLUSTER);
    struct instance *holder = deployment_add_instance(deployment, GRACE);
    struct instance *rival = deployment_add_instance(deployment, GRACE);
    struct held lock = take_lock(holder, "job");
    struct test_redis *redis = primary_with_leases(deployment)->redis;

    child_pause(holder->child);
    test_redis_restart(redis);
    WAIT_UNTIL(strstr(test_redis_command(redis, "CLUSTER INFO")->str, "cluster_state:ok"));
    expect_kept_after_thaw(holder, rival, lock);
}
