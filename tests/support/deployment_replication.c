/* Who is a primary: waiting for agreement, and changing it. */
#include "tests/support/deployment_parts.h"
#include "tests/support/support.h"

const char *replication_config(struct deployment *deployment, const struct node *node)
{
    if (node->role != NODE_REPLICA) {
        return "";
    }
    return textf("replicaof 127.0.0.1 %d", deployment_primary(deployment, 0)->redis->port);
}

/* No answer is no failure: a Sentinel closes all connections of a node that it reconfigures. */
static bool reports(const struct node *node, const char *words)
{
    const redisReply *info = test_redis_try(node->redis, "INFO replication");
    return info && strstr(info->str, words);
}

static bool is_primary(const struct node *node)
{
    return reports(node, "role:master");
}

static bool follows(const struct node *replica, const struct node *primary)
{
    return reports(replica,
                   textf("master_port:%d\r\nmaster_link_status:up", primary->redis->port)) &&
           reports(primary, textf("port=%d,state=online", replica->redis->port));
}

static bool shard_has_settled(struct deployment *deployment, int shard)
{
    struct node *primary = NULL;
    DEPLOYMENT_EACH (node, deployment) {
        if (node->shard == shard && is_primary(node)) {
            primary = node;
        }
    }
    DEPLOYMENT_EACH (node, deployment) {
        if (node->shard == shard) {
            if (!primary || (node != primary && !follows(node, primary))) {
                return false;
            }
            node->role = node == primary ? NODE_PRIMARY : NODE_REPLICA;
        }
    }
    return true;
}

static const char *find_objection(struct deployment *deployment)
{
    for (int shard = 0; shard < deployment->shard_count; shard++) {
        if (!shard_has_settled(deployment, shard)) {
            return textf("shard %d is not one primary and its replicas", shard);
        }
    }
    return deployment->topology == TOPOLOGY_CLUSTER ? cluster_objection(deployment)
                                                    : sentinel_objection(deployment);
}

void deployment_settle(struct deployment *deployment)
{
    const struct wait_state state = {clock_now_ms(), 2 * WAIT_PATIENCE_MS};
    for (const char *objection; (objection = find_objection(deployment));) {
        wait_step(&state, HERE, textf("settled, for %s", objection));
    }
}

static bool is_candidate(const struct node *node, const struct node *primary, uint32_t unreachable)
{
    return node->shard == primary->shard && node != primary && !(node->party & unreachable);
}

static struct node *find_successor(struct deployment *deployment, const struct node *primary,
                                   uint32_t unreachable)
{
    DEPLOYMENT_EACH (node, deployment) {
        if (is_candidate(node, primary, unreachable) && is_primary(node)) {
            return node;
        }
    }
    return NULL;
}

static struct node *await_successor(struct deployment *deployment, struct node *primary,
                                    uint32_t unreachable)
{
    struct node *successor;
    WAIT_WITHIN(2 * WAIT_PATIENCE_MS,
                (successor = find_successor(deployment, primary, unreachable)));
    primary->role = NODE_REPLICA;
    successor->role = NODE_PRIMARY;
    return successor;
}

/* What an operator does: the first replica becomes the primary, and the others follow it. */
static void promote_by_hand(struct deployment *deployment, const struct node *primary,
                            uint32_t unreachable)
{
    const struct node *chosen = NULL;
    DEPLOYMENT_EACH (node, deployment) {
        if (!is_candidate(node, primary, unreachable)) {
            continue;
        }
        if (chosen) {
            test_redis_command(node->redis, "REPLICAOF 127.0.0.1 %d", chosen->redis->port);
        } else {
            test_redis_command(node->redis, "REPLICAOF NO ONE");
            chosen = node;
        }
    }
}

struct node *deployment_replace(struct deployment *deployment, struct node *primary,
                                uint32_t unreachable)
{
    if (deployment->topology == TOPOLOGY_REPLICAS) {
        promote_by_hand(deployment, primary, unreachable);
    }
    return await_successor(deployment, primary, unreachable);
}

void deployment_repoint_replicas(struct deployment *deployment)
{
    int port = deployment_primary(deployment, 0)->redis->port;
    DEPLOYMENT_EACH (node, deployment) {
        if (deployment->topology == TOPOLOGY_REPLICAS && node->role == NODE_REPLICA) {
            test_redis_command(node->redis, "REPLICAOF 127.0.0.1 %d", port);
        }
    }
}

/* Sentinel and Cluster turn a request down, or give up on it, if the moment does not suit them. */
static bool ask_for_failover(struct deployment *deployment, const struct node *primary,
                             int64_t *ask_at_ms)
{
    if (find_successor(deployment, primary, 0)) {
        return true;
    }
    if (clock_now_ms() < *ask_at_ms) {
        return false;
    }
    const struct node *replica = deployment_node(deployment, NODE_REPLICA, primary->shard, 0);
    redisReply *reply;
    if (deployment->topology == TOPOLOGY_SENTINEL) {
        reply = test_redis_try(deployment_node(deployment, NODE_SENTINEL, -1, 0)->redis,
                               "SENTINEL FAILOVER " DEPLOYMENT_SERVICE_NAME);
    } else if (deployment->topology == TOPOLOGY_CLUSTER) {
        reply = test_redis_try(replica->redis, "CLUSTER FAILOVER");
    } else {
        reply = test_redis_try(primary->redis, "FAILOVER TO 127.0.0.1 %d", replica->redis->port);
    }
    *ask_at_ms = clock_now_ms() + (reply && reply->type != REDIS_REPLY_ERROR ? 6000 : 100);
    return false;
}

struct node *deployment_fail_over(struct deployment *deployment, struct node *primary)
{
    int64_t ask_at_ms = 0;
    WAIT_UNTIL(ask_for_failover(deployment, primary, &ask_at_ms));
    struct node *successor = await_successor(deployment, primary, 0);
    if (deployment->topology == TOPOLOGY_REPLICAS) {
        WAIT_UNTIL(
            strcmp(test_redis_info(primary->redis, "master_failover_state"), "no-failover") == 0);
        deployment_repoint_replicas(deployment);
    }
    return successor;
}
