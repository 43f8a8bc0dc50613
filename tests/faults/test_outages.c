/* A Redis that freezes, restarts, fills up or forgets. */
#include "tests/faults/locks.h"

#include <stdlib.h>

enum {
    FLOOD_CALLS = 400
};

TEST(flushed_scripts_fail_no_request, .rounds = TOPOLOGY_COUNT)
{
    struct deployment *deployment = DEPLOYMENT_START(.topology = _i);
    struct instance *instance = deployment_add_instance(deployment, NULL);
    expect_service(instance);
    struct held lock = take_lock(instance, "kept");
    deployment_command_all(deployment, "SCRIPT FLUSH");
    expect_locked(instance, "kept");
    expect_renewed(instance, lock);
    expect_service(instance);
}

TEST(a_frozen_redis_gives_503_and_lost_streams_until_it_thaws)
{
    struct deployment *deployment = DEPLOYMENT_START(0);
    struct instance *instance = deployment_add_instance(deployment, ARGS("--redis-timeout", "1s"));
    struct http_call *stream = HTTP_START(instance, "POST", acquire_path("job", "hold&ttl=3s"));
    expect_json(http_call_line(stream), "{'event':'held'}");

    child_pause(deployment_primary(deployment, 0)->redis->child);
    expect_status(try_lock(instance, "other", "wait=0"), 503);
    expect_problem(HTTP(instance, "GET", "/v1/session", .token = "t"), 503, "unavailable");
    json_t *line;
    do {
        line = http_call_line(stream);
    } while (strcmp(member_text(line, "event"), "renewed") == 0);
    expect_json(line, "{'event':'lost','reason':'unconfirmed'}");
    expect_problem(HTTP(instance, "GET", "/readyz"), 503, "unavailable");
    expect_status(HTTP(instance, "GET", "/healthz"), 200);

    child_resume(deployment_primary(deployment, 0)->redis->child);
    instance_wait_ready(instance);
    expect_service(instance);
    take_lock(instance, "job");
}

static int count_ended(struct http_call *const *calls)
{
    int count = 0;
    for (int i = 0; i < FLOOD_CALLS; i++) {
        count += calls[i]->done;
    }
    return count;
}

TEST(calls_for_a_frozen_redis_are_bounded_and_the_rest_are_turned_away)
{
    struct deployment *deployment = DEPLOYMENT_START(0);
    struct instance *instance = deployment_add_instance(
        deployment, ARGS("--redis-timeout", "60s", "--redis-max-pending", "4"));
    struct held lock = take_lock(instance, "kept");
    child_pause(deployment_primary(deployment, 0)->redis->child);
    struct http_call *calls[FLOOD_CALLS];
    for (int i = 0; i < FLOOD_CALLS; i++) {
        calls[i] = HTTP_START(instance, "POST", acquire_path(textf("name-%d", i), "wait=0"));
    }
    WAIT_UNTIL(count_ended(calls) >= FLOOD_CALLS * 3 / 4);
    ck_assert_double_le(instance_metric(instance, "holdfast_redis_pending_commands"),
                        FLOOD_CALLS / 4.0);
    expect_problem(calls[FLOOD_CALLS - 1], 503, "overloaded");
    expect_contains(calls[FLOOD_CALLS - 1]->body.bytes, "--redis-max-pending");
    struct http_call *release = HTTP_START(instance, "DELETE", lock.path);

    child_resume(deployment_primary(deployment, 0)->redis->child);
    expect_status(release, 204);
    for (int i = 0; i < FLOOD_CALLS; i++) {
        bool granted = http_call_wait(calls[i])->status == 201;
        ck_assert_int_eq(lock_count(instance, textf("name-%d", i), "holding"), granted);
    }
    expect_status(calls[0], 201);
}

static const enum topology unreplicated[] = {TOPOLOGY_SINGLE, TOPOLOGY_REDLOCK};

TEST(a_lease_outlives_a_restart_without_data, .rounds = COUNT_OF(unreplicated))
{
    struct deployment *deployment = DEPLOYMENT_START(.topology = unreplicated[_i]);
    const char *const *flags = ARGS("--restart-grace", "3s");
    struct instance *holder = deployment_add_instance(deployment, flags);
    struct instance *rival = deployment_add_instance(deployment, flags);
    struct held lock = take_lock(holder, "kept");
    expect_released(rival, take_lock(holder, "released"));
    struct http_call *stream = HTTP_START(holder, "POST", acquire_path("job", "hold&ttl=15s"));
    expect_json(http_call_line(stream), "{'event':'held'}");

    DEPLOYMENT_EACH (node, deployment) {
        child_kill(node->redis->child);
    }
    DEPLOYMENT_EACH (node, deployment) {
        deployment_restart(deployment, node);
    }
    WAIT_UNTIL(strstr(HTTP(rival, "GET", "/readyz")->body.bytes, "restart grace"));
    instance_wait_ready(rival);
    expect_locked(rival, "kept");
    expect_locked(rival, "job");
    expect_status(try_lock(rival, "released", "wait=0"), 201);
    expect_json(http_call_line(stream), "{'event':'renewed'}");
    expect_renewed(rival, lock);
    expect_released(rival, lock);
    ck_assert_int_gt(take_lock(rival, "kept").fence, lock.fence);
}

TEST(an_acquire_during_the_restart_grace_does_not_overtake_the_holder)
{
    struct deployment *deployment = DEPLOYMENT_START(.faults = true);
    const char *const *flags = ARGS("--restart-grace", "4s", "--redis-timeout", "20s");
    struct instance *holder = deployment_add_instance(deployment, flags);
    struct instance *rival = deployment_add_instance(deployment, flags);
    struct held lock = take_lock(holder, "kept");

    deployment_partition(deployment, deployment_party(deployment, holder), LINK_CUT);
    deployment_restart(deployment, deployment_primary(deployment, 0));
    WAIT_UNTIL(strstr(HTTP(rival, "GET", "/readyz")->body.bytes, "restart grace"));
    struct http_call *early = HTTP_START(rival, "POST", acquire_path("kept", "wait=0"));
    struct http_call *renewal = HTTP_START(rival, "POST", textf("%s/renew", lock.path));
    WAIT_UNTIL(
        strstr(test_redis_command(deployment_primary(deployment, 0)->redis, "INFO errorstats")->str,
               "GRACE"));
    deployment_open_links(deployment);
    expect_problem(early, 409, "locked");
    expect_status(renewal, 200);
}

TEST(a_redis_that_may_evict_is_refused_at_the_start, .rounds = TOPOLOGY_COUNT)
{
    struct deployment *deployment =
        DEPLOYMENT_START(.topology = _i, .config = "maxmemory 1gb\nmaxmemory-policy volatile-lru");
    expect_refusal(deployment_launch_instance(deployment, NULL), "maxmemory-policy to noeviction");
}

TEST(a_redis_that_starts_to_evict_is_not_used_until_it_stops)
{
    struct deployment *deployment = DEPLOYMENT_START(.config = "maxmemory 1gb");
    struct instance *instance = deployment_add_instance(
        deployment, ARGS("--redis-ping-interval", "100ms", "--redis-max-wait", "0"));
    deployment_command_all(deployment, "CONFIG SET maxmemory-policy allkeys-lru");
    WAIT_UNTIL(!instance_is_ready(instance));
    struct http_call *refused =
        expect_problem(try_lock(instance, "a", "wait=0"), 503, "unavailable");
    expect_contains(refused->body.bytes, "noeviction");

    deployment_command_all(deployment, "CONFIG SET maxmemory-policy noeviction");
    instance_wait_ready(instance);
    expect_service(instance);
}

TEST(a_full_redis_refuses_acquires_and_takes_releases)
{
    struct deployment *deployment = DEPLOYMENT_START(0);
    struct instance *instance = deployment_add_instance(deployment, NULL);
    struct held lock = take_lock(instance, "held");
    expect_status(HTTP(instance, "POST", "/v1/session", .token = "t"), 201);

    deployment_command_all(deployment, "CONFIG SET maxmemory 1");
    struct http_call *refused =
        expect_problem(try_lock(instance, "new", "wait=0"), 503, "unavailable");
    expect_contains(refused->body.bytes, "maxmemory");
    expect_problem(HTTP(instance, "POST", "/v1/session", .token = "u"), 503, "unavailable");
    expect_renewed(instance, lock);
    expect_released(instance, lock);
    expect_status(HTTP(instance, "DELETE", "/v1/session", .token = "t"), 204);

    deployment_command_all(deployment, "CONFIG SET maxmemory 0");
    expect_status(try_lock(instance, "held", "wait=0"), 201);
    expect_status(try_lock(instance, "new", "wait=0"), 201);
    expect_problem(HTTP(instance, "GET", "/v1/session", .token = "t"), 404, "no_session");
}

TEST(data_in_a_newer_format_is_refused, .rounds = TOPOLOGY_COUNT)
{
    struct deployment *deployment = DEPLOYMENT_START(.topology = _i);
    DEPLOYMENT_EACH (node, deployment) {
        /* Only the nodes that should have the key take it. */
        test_redis_try(node->redis, "SET holdfast:format 2");
    }
    expect_refusal(deployment_launch_instance(deployment, NULL), "newer");
    expect_service(deployment_add_instance(deployment, ARGS("--key-prefix", "other")));
}
