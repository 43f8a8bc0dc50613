/* Locks on five independent servers, some of which fail. */
#include "tests/faults/locks.h"

static struct deployment *deployment;
static struct instance *first;
static struct instance *second;

static void start(void)
{
    deployment = DEPLOYMENT_START(.topology = TOPOLOGY_REDLOCK, .faults = true, .durable = true);
    first = deployment_add_instance(deployment, ARGS("--redis-timeout", "2s"));
    second = deployment_add_instance(deployment, ARGS("--redis-timeout", "2s"));
}

FIXTURE(.setup = start)

static struct node *server(int index)
{
    return deployment_node(deployment, NODE_REDLOCK, -1, index % 5);
}

/* Nothing waits for a RedLock server to reconnect, and /readyz may not yet know of a loss. */
static void await_majority(void)
{
    WAIT_UNTIL(HTTP(first, "GET", "/v1/locks/job")->status == 200);
    WAIT_UNTIL(HTTP(second, "GET", "/v1/locks/job")->status == 200);
}

TEST(fences_rise_whichever_two_servers_are_down)
{
    int64_t fence = 0;
    for (int down = 0; down < 5; down++) {
        child_kill(server(down)->redis->child);
        child_kill(server(down + 1)->redis->child);
        await_majority();
        struct held lock = take_lock(down % 2 ? first : second, "job");
        ck_assert_int_gt(lock.fence, fence);
        fence = lock.fence;
        expect_locked(first, "job");
        expect_renewed(second, lock);
        expect_released(first, lock);
        deployment_restart(deployment, server(down));
        deployment_restart(deployment, server(down + 1));
    }
}

TEST(two_frozen_servers_stop_nothing)
{
    child_pause(server(0)->redis->child);
    child_pause(server(1)->redis->child);
    struct held lock = take_lock(first, "job");
    expect_locked(second, "job");
    struct http_call *waiter = HTTP_START(second, "POST", acquire_path("job", "wait=20s"));
    expect_renewed(first, lock);
    expect_released(first, lock);
    ck_assert_int_gt(held_from(waiter).fence, lock.fence);
}

TEST(without_a_majority_nothing_is_granted_or_left_held)
{
    for (int i = 0; i < 3; i++) {
        child_kill(server(i)->redis->child);
    }
    WAIT_UNTIL(!instance_is_ready(first));
    expect_status(try_lock(first, "job", "ttl=1h"), 503);
    expect_status(HTTP(first, "POST", "/v1/session", .token = "t"), 201);

    /* The majority now needs both of the servers that saw the failed attempt. */
    deployment_restart(deployment, server(0));
    await_majority();
    take_lock(second, "job");
}

TEST(majorities_that_share_one_server_admit_one_holder)
{
    deployment_set_links(deployment, deployment_party(deployment, first),
                         server(0)->party | server(1)->party, LINK_CUT);
    deployment_set_links(deployment, deployment_party(deployment, second),
                         server(3)->party | server(4)->party, LINK_CUT);
    struct held lock = take_lock(first, "job");
    int status = try_lock(second, "job", "wait=200ms")->status;
    require(status == 409 || status == 503, "the second acquire got %d", status);
    expect_released(first, lock);
    ck_assert_int_gt(take_lock(second, "job").fence, lock.fence);
}

TEST(a_stream_ends_as_lost_when_the_majority_goes)
{
    struct http_call *stream = HTTP_START(first, "POST", acquire_path("job", "hold&ttl=3s"));
    expect_json(http_call_line(stream), "{'event':'held'}");
    child_kill(server(0)->redis->child);
    child_kill(server(1)->redis->child);
    expect_json(http_call_line(stream), "{'event':'renewed'}");
    child_kill(server(2)->redis->child);
    expect_contains(http_call_wait(stream)->body.bytes, "\"unconfirmed\"");
}
