/* Replicas, and what happens when one takes over. */
#include "tests/faults/locks.h"

#include <stdlib.h>

static const enum topology replicated[] = {TOPOLOGY_REPLICAS, TOPOLOGY_SENTINEL, TOPOLOGY_CLUSTER};
static const enum topology arbitrated[] = {TOPOLOGY_SENTINEL, TOPOLOGY_CLUSTER};

static struct node *primary_of_lock(struct deployment *deployment, struct instance *instance,
                                    const char *name)
{
    struct held lock = take_lock(instance, name);
    struct node *primary = primary_with_leases(deployment);
    expect_released(instance, lock);
    return primary;
}

TEST(locks_queues_and_sessions_survive_the_crash_of_a_primary, .rounds = COUNT_OF(replicated))
{
    struct deployment *deployment = DEPLOYMENT_START(.topology = replicated[_i], .faults = true);
    struct instance *first = deployment_add_instance(deployment, NULL);
    struct instance *second = deployment_add_instance(deployment, ARGS("--redis-timeout", "30s"));
    struct held lock = take_lock(first, "job");
    struct node *primary = primary_with_leases(deployment);
    struct http_call *waiter = HTTP_START(second, "POST", acquire_path("job", "wait=forever"));
    WAIT_UNTIL(lock_count(second, "job", "waiting") == 1);
    expect_status(HTTP(first, "POST", "/v1/session", .token = "t", .body = "{\"data\":{\"a\":1}}"),
                  201);

    /* With the instance gone too, only replication can have kept the lease. */
    instance_kill(first);
    child_kill(primary->redis->child);
    deployment_replace(deployment, primary, 0);
    expect_locked(second, "job");
    expect_renewed(second, lock);
    expect_reply(HTTP(second, "GET", "/v1/session", .token = "t"), 200, "{'data':{'a':1}}");
    expect_released(second, lock);
    ck_assert_int_gt(held_from(waiter).fence, lock.fence);
}

TEST(a_planned_failover_fails_no_call_on_a_lock, .rounds = COUNT_OF(replicated))
{
    struct deployment *deployment = DEPLOYMENT_START(.topology = replicated[_i]);
    struct instance *instance = deployment_add_instance(deployment, ARGS("--redis-timeout", "30s"));
    struct held lock = take_lock(instance, "job");
    struct node *successor = deployment_fail_over(deployment, primary_with_leases(deployment));
    test_redis_command(successor->redis, "SCRIPT FLUSH");
    expect_renewed(instance, lock);
    expect_locked(instance, "job");
    expect_released(instance, lock);
    ck_assert_int_gt(take_lock(instance, "job").fence, lock.fence);
}

/* One instance reaches only the new primary's side, and the others only the old one's. */
static void expect_one_side_grants(struct deployment *deployment, bool keeps_replica,
                                   const char *stale_acks)
{
    const char *const *stale_flags = ARGS("--redis-timeout", "1s", "--replica-acks", stale_acks);
    struct instance *stale = deployment_add_instance(deployment, stale_flags);
    struct instance *fresh = deployment_add_instance(deployment, ARGS("--redis-timeout", "1s"));
    struct node *primary = primary_of_lock(deployment, fresh, "job");
    uint32_t side =
        primary->party | (DEPLOYMENT_ALL_INSTANCES & ~deployment_party(deployment, fresh));
    side |= keeps_replica ? deployment_node(deployment, NODE_REPLICA, primary->shard, 0)->party : 0;
    if (deployment->topology == TOPOLOGY_SENTINEL) {
        side |= deployment_node(deployment, NODE_SENTINEL, -1, 0)->party;
    }

    deployment_partition(deployment, side, LINK_CUT);
    expect_status(try_lock(stale, "job", "ttl=1h"), 503);
    deployment_replace(deployment, primary, side);
    await_grant(fresh, "job");
    expect_status(try_lock(stale, "job", "ttl=1h"), 503);
    struct instance *latecomer = deployment_launch_instance(deployment, stale_flags);
    WAIT_UNTIL(strstr(instance_log(latecomer), "listening"));
    expect_status(try_lock(latecomer, "job", "ttl=1h"), 503);

    deployment_repoint_replicas(deployment);
    deployment_open_links(deployment);
    WAIT_WITHIN(2 * WAIT_PATIENCE_MS, try_lock(stale, "job", "ttl=1h")->status != 503);
    expect_locked(stale, "job");
    ck_assert_int_eq(lock_count(fresh, "job", "holding"), 1);
}

TEST(a_primary_that_is_cut_off_grants_nothing, .rounds = COUNT_OF(arbitrated))
{
    expect_one_side_grants(DEPLOYMENT_START(.topology = arbitrated[_i], .faults = true), false,
                           "all");
}

TEST(a_primary_that_is_cut_off_with_one_replica_grants_nothing, .rounds = COUNT_OF(arbitrated))
{
    expect_one_side_grants(
        DEPLOYMENT_START(.topology = arbitrated[_i], .faults = true, .replicas = 2), true, "all");
}

TEST(without_an_arbiter_a_fixed_count_of_acks_stops_a_primary_that_is_cut_off, .rounds = 2)
{
    expect_one_side_grants(DEPLOYMENT_START(.topology = TOPOLOGY_REPLICAS, .faults = true), _i == 1,
                           "2");
}

TEST(a_promotion_by_hand_is_followed_while_the_old_primary_still_runs)
{
    struct deployment *deployment = DEPLOYMENT_START(.topology = TOPOLOGY_REPLICAS);
    struct instance *first = deployment_add_instance(deployment, NULL);
    struct instance *second = deployment_add_instance(deployment, NULL);
    struct held before = take_lock(first, "before");
    struct node *old = deployment_primary(deployment, 0);
    deployment_replace(deployment, old, 0);

    struct held after = take_lock(first, "after");
    expect_locked(second, "after");
    child_kill(old->redis->child);
    expect_renewed(second, before);
    expect_renewed(second, after);
}

TEST(a_grant_that_a_replica_does_not_confirm_is_undone, .rounds = COUNT_OF(replicated))
{
    struct deployment *deployment = DEPLOYMENT_START(.topology = replicated[_i]);
    struct instance *instance = deployment_add_instance(deployment, ARGS("--redis-timeout", "1s"));
    const struct node *primary = primary_of_lock(deployment, instance, "job");
    struct child *replica =
        deployment_node(deployment, NODE_REPLICA, primary->shard, 0)->redis->child;

    child_pause(replica);
    struct http_call *refused = expect_status(try_lock(instance, "job", "ttl=1h"), 503);
    expect_contains(refused->body.bytes, "replicas");
    child_resume(replica);
    await_grant(instance, "job");
}

TEST(a_dead_replica_is_not_waited_for, .rounds = COUNT_OF(replicated))
{
    struct deployment *deployment = DEPLOYMENT_START(.topology = replicated[_i], .faults = true);
    struct instance *instance = deployment_add_instance(deployment, ARGS("--redis-timeout", "30s"));
    const struct node *primary = primary_of_lock(deployment, instance, "job");
    child_kill(deployment_node(deployment, NODE_REPLICA, primary->shard, 0)->redis->child);
    take_lock(instance, "job");
}

static long count_calls(const struct node *node, const char *command)
{
    const char *stats = test_redis_info(node->redis, textf("cmdstat_%s", command));
    return *stats ? strtol(stats + strlen("calls="), NULL, 10) : 0;
}

static long count_scripts_on_replicas(struct deployment *deployment)
{
    long count = 0;
    DEPLOYMENT_EACH (node, deployment) {
        if (node->role == NODE_REPLICA) {
            count += count_calls(node, "eval") + count_calls(node, "evalsha");
        }
    }
    return count;
}

TEST(only_inspect_and_list_go_to_replicas_and_only_when_asked, .rounds = COUNT_OF(replicated))
{
    struct deployment *deployment = DEPLOYMENT_START(.topology = replicated[_i]);
    struct instance *plain = deployment_add_instance(deployment, NULL);
    take_lock(plain, "job");
    ck_assert_int_eq(lock_count(plain, "job", "holding"), 1);
    ck_assert_int_eq(count_scripts_on_replicas(deployment), 0);

    struct instance *reader = deployment_add_instance(deployment, ARGS("--read-replicas"));
    WAIT_UNTIL(lock_count(reader, "job", "holding") == 1 &&
               count_scripts_on_replicas(deployment) > 0);
    long inspected = count_scripts_on_replicas(deployment);
    expect_reply(HTTP(reader, "GET", "/v1/locks"), 200, "{'items':[{'name':'job'}]}");
    long listed = count_scripts_on_replicas(deployment);
    ck_assert_int_gt(listed, inspected);
    expect_service(reader);
    ck_assert_int_eq(count_scripts_on_replicas(deployment), listed);

    DEPLOYMENT_EACH (node, deployment) {
        if (node->role == NODE_REPLICA) {
            child_kill(node->redis->child);
        }
    }
    ck_assert_int_eq(lock_count(reader, "job", "holding"), 1);
}

TEST(a_job_keeps_its_lock_through_a_failover, .rounds = COUNT_OF(arbitrated), .timeout_s = 150)
{
    enum {
        TTL_MS = 18000
    };
    struct deployment *deployment = DEPLOYMENT_START(.topology = arbitrated[_i], .faults = true);
    struct instance *instance = deployment_add_instance(deployment, NULL);
    struct instance *other = deployment_add_instance(deployment, ARGS("--redis-timeout", "30s"));
    const char *script = textf("echo $HOLDFAST_FENCE; until [ -e %s ]; do sleep 0.1; done; exit 7",
                               scratch_path("finish"));
    struct child *job =
        CHILD_START(.argv = ARGS(instance_program(), "run", "--url", instance->target.url, "--ttl",
                                 textf("%dms", TTL_MS), "job", "--", "sh", "-c", script));
    WAIT_UNTIL(strchr(child_stdout(job), '\n'));
    struct http_call *rival = HTTP_START(other, "POST", acquire_path("job", "wait=forever"));
    WAIT_UNTIL(lock_count(other, "job", "waiting") == 1);

    struct node *primary = primary_with_leases(deployment);
    child_kill(primary->redis->child);
    int64_t unrenewed_end_ms = clock_now_ms() + TTL_MS;
    deployment_replace(deployment, primary, 0);
    wait_for_ms(unrenewed_end_ms - clock_now_ms());
    require(!child_has_ended(job), "the job was stopped: %s", child_stderr(job));
    require(!rival->done, "%s", http_call_describe(rival));

    scratch_file("finish", "");
    ck_assert_int_eq(child_wait(job)->status, 7);
    ck_assert_int_gt(held_from(rival).fence, strtoll(child_stdout(job), NULL, 10));
}

/* Sentinel promotes a replica in just this way, and so loses its own links to it for a second. */
TEST(a_replica_that_drops_its_clients_as_it_is_promoted_is_not_written_off, .rounds = 2)
{
    struct deployment *deployment =
        DEPLOYMENT_START(.topology = _i ? TOPOLOGY_REPLICAS : TOPOLOGY_SENTINEL);
    struct instance *instance =
        deployment_add_instance(deployment, ARGS("--redis-timeout", "700ms"));
    struct test_redis *promoted = deployment_node(deployment, NODE_REPLICA, 0, 0)->redis;
    expect_service(instance);

    /* Without its port it stays out of reach until the attempt is over. */
    test_redis_command(promoted, "CONFIG SET port 0");
    test_redis_command(promoted, "CLIENT KILL TYPE normal");
    test_redis_command(promoted, "REPLICAOF NO ONE");
    expect_status(try_lock(instance, "job", ""), 503);
}

static bool has_only_replica(const struct node *primary)
{
    return strcmp(test_redis_info(primary->redis, "connected_slaves"), "1") == 0 &&
           strstr(test_redis_info(primary->redis, "slave0"), "online");
}

/* The one that is cut off could be promoted, and WAIT does not say which of them has confirmed. */
TEST(a_replica_that_returns_cannot_confirm_for_one_that_is_cut_off, .rounds = 2)
{
    struct deployment *deployment =
        DEPLOYMENT_START(.topology = _i ? TOPOLOGY_REPLICAS : TOPOLOGY_SENTINEL, .faults = true);
    struct instance *instance = deployment_add_instance(deployment, ARGS("--redis-timeout", "30s"));
    uint32_t service = deployment_party(deployment, instance);
    const struct node *primary = deployment_primary(deployment, 0);
    uint32_t cut_off = deployment_node(deployment, NODE_REPLICA, 0, 0)->party;
    uint32_t returning = deployment_node(deployment, NODE_REPLICA, 0, 1)->party;
    deployment_partition(deployment, returning, LINK_CUT);
    take_lock(instance, "earlier");

    /* They change places while the acquire is on its way. */
    deployment_set_links(deployment, service, primary->party, LINK_BLACK_HOLE);
    struct http_call *acquire = HTTP_START(instance, "POST", acquire_path("job", ""));
    WAIT_UNTIL(instance_metric(instance, "holdfast_redis_pending_commands") > 0);
    deployment_set_links(deployment, cut_off, primary->party, LINK_CUT);
    WAIT_UNTIL(strcmp(test_redis_info(primary->redis, "connected_slaves"), "0") == 0);
    deployment_set_links(deployment, returning, primary->party, LINK_OPEN);
    WAIT_UNTIL(has_only_replica(primary));
    long waits = count_calls(primary, "wait");
    deployment_set_links(deployment, service, primary->party, LINK_OPEN);
    WAIT_UNTIL(acquire->done || count_calls(primary, "wait") >= waits + 5);
    require(!acquire->done, "%s", http_call_describe(acquire));

    deployment_open_links(deployment);
    held_from(acquire);
}
