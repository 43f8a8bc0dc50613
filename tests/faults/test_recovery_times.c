/*
 * A measurement for `make recovery-times`, which sets no bound: the time from Redis's return to
 * the first grant, for a client that asks again as soon as it is refused.
 */
#include "tests/faults/locks.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    TRIALS = 5,
    OUTAGE_MS = 1000,
    GRACE_MS = 4000, /* the longest, which is a Cluster's */
};

enum failure {
    CRASH,
    SILENCE,
    CUT,
};

static const struct scenario {
    const char *name;
    enum topology topology;
    enum failure failure;
    const char *grace;
} scenarios[] = {
    {"single, restarted", TOPOLOGY_SINGLE, CRASH, "2s"},
    {"single, restarted, no grace", TOPOLOGY_SINGLE, CRASH, "0"},
    {"single, link cut", TOPOLOGY_SINGLE, CUT, "2s"},
    {"replicas, primary killed", TOPOLOGY_REPLICAS, CRASH, "2s"},
    {"replicas, primary silent", TOPOLOGY_REPLICAS, SILENCE, "2s"},
    {"sentinel, primary killed", TOPOLOGY_SENTINEL, CRASH, "2s"},
    {"sentinel, primary silent", TOPOLOGY_SENTINEL, SILENCE, "2s"},
    {"cluster, primary killed", TOPOLOGY_CLUSTER, CRASH, "2s"},
    {"cluster, primary silent", TOPOLOGY_CLUSTER, SILENCE, "2s"},
    {"redlock, majority restarted", TOPOLOGY_REDLOCK, CRASH, "2s"},
    {"redlock, majority cut off", TOPOLOGY_REDLOCK, CUT, "2s"},
};

struct trial {
    const struct scenario *scenario;
    struct deployment *deployment;
    struct instance *instance;
    struct node *primary;
    uint32_t failed; /* parties */
    struct http_call *call;
};

static bool is_measuring(void)
{
    return getenv("HOLDFAST_TEST_MEASURE") != NULL;
}

static bool keep_asking(struct trial *trial)
{
    if (!trial->call || (trial->call->done && trial->call->status != 201)) {
        trial->call = HTTP_START(trial->instance, "POST", acquire_path("job", "mode=shared"));
    }
    wait_for_ms(2);
    return trial->call->status == 201;
}

static void break_redis(struct trial *trial)
{
    struct deployment *deployment = trial->deployment;
    bool redlock = deployment->topology == TOPOLOGY_REDLOCK;
    trial->primary = redlock ? NULL : primary_with_leases(deployment);
    trial->failed = redlock ? 0 : trial->primary->party;
    for (int i = 0; redlock && i < 3; i++) {
        trial->failed |= deployment_node(deployment, NODE_REDLOCK, -1, i)->party;
    }
    if (trial->scenario->failure != CRASH) {
        deployment_partition(deployment, trial->failed,
                             trial->scenario->failure == CUT ? LINK_CUT : LINK_BLACK_HOLE);
        return;
    }
    DEPLOYMENT_EACH (node, deployment) {
        if (node->party & trial->failed) {
            child_kill(node->redis->child);
        }
    }
}

static void repair_redis(struct trial *trial)
{
    DEPLOYMENT_EACH (node, trial->deployment) {
        if (node->party & trial->failed && trial->scenario->failure == CRASH) {
            deployment_restart(trial->deployment, node);
        }
    }
    deployment_repoint_replicas(trial->deployment);
    deployment_open_links(trial->deployment);
}

/* Whether a Sentinel names another primary, or a Cluster's replica has become one. */
static bool has_failed_over(const struct trial *trial)
{
    const char *old_port = textf("%d", trial->primary->redis->port);
    DEPLOYMENT_EACH (node, trial->deployment) {
        if (node->role == NODE_SENTINEL) {
            const redisReply *address = test_redis_command(
                node->redis, "SENTINEL GET-MASTER-ADDR-BY-NAME " DEPLOYMENT_SERVICE_NAME);
            if (strcmp(address->element[1]->str, old_port) != 0) {
                return true;
            }
        } else if (trial->deployment->topology == TOPOLOGY_CLUSTER && node->role == NODE_REPLICA &&
                   strcmp(test_redis_command(node->redis, "ROLE")->element[0]->str, "master") ==
                       0) {
            return true;
        }
    }
    return false;
}

static int64_t run_trial(struct trial trial)
{
    enum topology topology = trial.deployment->topology;
    bool arbitrated = topology == TOPOLOGY_SENTINEL || topology == TOPOLOGY_CLUSTER;
    bool replaced = arbitrated || topology == TOPOLOGY_REPLICAS;
    held_from(try_lock(trial.instance, "job", "mode=shared"));
    break_redis(&trial);
    int64_t repair_at_ms = clock_now_ms() + OUTAGE_MS;
    while (arbitrated ? !has_failed_over(&trial) : clock_now_ms() < repair_at_ms) {
        keep_asking(&trial);
    }
    if (!replaced) {
        repair_redis(&trial);
    } else if (!arbitrated) {
        deployment_replace(trial.deployment, trial.primary, 0);
    }

    int64_t returned_ms = clock_now_ms();
    while (!keep_asking(&trial)) {
    }
    int64_t taken_ms = trial.call->answered_ms - returned_ms;
    if (replaced) {
        repair_redis(&trial);
    }
    deployment_settle(trial.deployment);
    instance_wait_ready(trial.instance);
    /* The next trial must not promote a server that is still in its restart grace. */
    wait_for_ms(replaced && trial.scenario->failure == CRASH ? GRACE_MS : 0);
    return taken_ms;
}

TEST(time_to_the_first_grant, .only_if = is_measuring, .rounds = COUNT_OF(scenarios),
     .timeout_s = 300)
{
    const struct scenario *scenario = &scenarios[_i];
    struct trial trial = {
        .scenario = scenario,
        .deployment = DEPLOYMENT_START(.topology = scenario->topology, .faults = true),
    };
    trial.instance =
        deployment_add_instance(trial.deployment, ARGS("--restart-grace", scenario->grace));
    struct buffer line = {0};
    for (int i = 0; i < TRIALS; i++) {
        buffer_format(&line, " %5d", (int)run_trial(trial));
    }
    printf("%-28s%s ms\n", scenario->name, line.bytes);
    buffer_free(&line);
}
