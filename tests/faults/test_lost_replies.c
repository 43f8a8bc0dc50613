/* A command runs in Redis, or may yet, and holdfast does not hear of it. */
#include "tests/faults/locks.h"

static struct deployment *deployment;
static struct instance *instance;

static void start(enum topology topology, const char *timeout)
{
    deployment = DEPLOYMENT_START(.topology = topology, .faults = true);
    instance = deployment_add_instance(deployment, ARGS("--redis-timeout", timeout));
}

static int count_dropped(void)
{
    int count = 0;
    DEPLOYMENT_EACH (node, deployment) {
        count += proxy_dropped_replies(node->proxy);
    }
    return count;
}

static void set_marker(const char *marker)
{
    DEPLOYMENT_EACH (node, deployment) {
        proxy_drop_reply(node->proxy, node->role == NODE_REPLICA ? NULL : marker);
    }
}

/* Every node drops its reply to the first command that has the marker. */
static struct http_call *call_unheard(const char *marker, const char *method, const char *path,
                                      const char *body)
{
    instance_wait_ready(instance);
    int before = count_dropped();
    set_marker(marker);
    struct http_call *call = HTTP(instance, method, path, .body = body, .token = "user");
    set_marker(NULL);
    require(count_dropped() > before, "no reply was dropped");
    return call;
}

/* Every topology but the last. */
TEST(a_lost_reply_gives_the_true_outcome_or_says_that_it_is_unknown, .rounds = TOPOLOGY_REDLOCK)
{
    start(_i, "5s");
    struct held lock =
        held_from(call_unheard("marked", "POST", acquire_path("marked", "ttl=1h"), NULL));
    ck_assert_int_eq(lock_count(instance, "marked", "holding"), 1);
    expect_status(call_unheard("marked", "POST", textf("%s/renew", lock.path), NULL), 200);
    expect_status(call_unheard("marked", "DELETE", lock.path, NULL), 204);
    ck_assert_int_eq(lock_count(instance, "marked", "holding"), 0);

    /* A second try could overwrite someone's later write. */
    expect_status(HTTP(instance, "POST", "/v1/session", .token = "user"), 201);
    expect_problem(call_unheard("marked", "PUT", "/v1/session/data/marked", "1"), 503,
                   "outcome_unknown");
    expect_reply(HTTP(instance, "GET", "/v1/session", .token = "user"), 200,
                 "{'data':{'marked':1}}");
}

/* Nothing waits for a RedLock server to reconnect, so the call is not tried again. */
TEST(lost_redlock_replies_are_unknown_and_leave_nothing_held)
{
    start(TOPOLOGY_REDLOCK, "5s");
    expect_problem(call_unheard("marked", "POST", acquire_path("marked", "ttl=1h"), NULL), 503,
                   "outcome_unknown");
    await_grant(instance, "marked");
    struct held lock = await_grant(instance, "second");
    expect_problem(call_unheard("second", "DELETE", lock.path, NULL), 503, "outcome_unknown");
    await_grant(instance, "second");
}

static bool has_run_script_in_vain(const struct node *node)
{
    return strstr(test_redis_command(node->redis, "INFO errorstats")->str, "TOOLATE");
}

TEST(an_acquire_that_arrives_after_its_deadline_takes_nothing)
{
    start(TOPOLOGY_SINGLE, "1s");
    struct instance *other = deployment_add_instance(deployment, NULL);
    deployment_partition(deployment, deployment_party(deployment, instance), LINK_BLACK_HOLE);
    expect_problem(try_lock(instance, "late", "ttl=1h"), 503, "outcome_unknown");
    /* So that no clean-up can hide a grant. */
    instance_kill(instance);

    deployment_open_links(deployment);
    WAIT_UNTIL(has_run_script_in_vain(deployment_primary(deployment, 0)));
    expect_status(try_lock(other, "late", "wait=0"), 201);
}
