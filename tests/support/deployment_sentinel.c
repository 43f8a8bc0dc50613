#include "tests/support/deployment_parts.h"
#include "tests/support/support.h"

const char *sentinel_config(struct deployment *deployment)
{
    int patience_ms = deployment_patience_ms(deployment);
    return textf("sentinel announce-ip 127.0.0.1\n"
                 "sentinel monitor " DEPLOYMENT_SERVICE_NAME " 127.0.0.1 %d 2\n"
                 "sentinel auth-pass " DEPLOYMENT_SERVICE_NAME " " DEPLOYMENT_PASSWORD "\n"
                 "sentinel down-after-milliseconds " DEPLOYMENT_SERVICE_NAME " %d\n"
                 "sentinel failover-timeout " DEPLOYMENT_SERVICE_NAME " %d\n",
                 deployment_primary(deployment, 0)->redis->port, patience_ms, 3 * patience_ms);
}

/* Redis 6.2 lacks the command, so its Sentinels take ten seconds or more to settle. */
void sentinel_hasten(const struct node *sentinel)
{
    test_redis_try(sentinel->redis,
                   "SENTINEL DEBUG info-period 1000 publish-period 300 tilt-period 1000");
}

static const char *field(const redisReply *pairs, const char *name)
{
    for (size_t i = 0; i + 1 < pairs->elements; i += 2) {
        if (strcmp(pairs->element[i]->str, name) == 0) {
            return pairs->element[i + 1]->str;
        }
    }
    return "";
}

static const char *peers_objection(const struct node *sentinel, const char *kind, int count)
{
    const redisReply *list =
        test_redis_command(sentinel->redis, "SENTINEL %s " DEPLOYMENT_SERVICE_NAME, kind);
    for (size_t i = 0; i < list->elements; i++) {
        const redisReply *peer = list->element[i];
        const char *flags = field(peer, "flags");
        const char *link = field(peer, "master-link-status");
        if (strstr(flags, "s_down") || strstr(flags, "disconnected") || strcmp(link, "err") == 0) {
            return textf("sees %s as %s %s", field(peer, "port"), flags, link);
        }
    }
    return list->elements == (size_t)count ? NULL : textf("knows %zu %s", list->elements, kind);
}

static const char *objection_of(struct deployment *deployment, const struct node *sentinel)
{
    const redisReply *primary =
        test_redis_command(sentinel->redis, "SENTINEL MASTER " DEPLOYMENT_SERVICE_NAME);
    const char *view = textf("%s as %s", field(primary, "port"), field(primary, "flags"));
    if (strcmp(view, textf("%d as master", deployment_primary(deployment, 0)->redis->port)) != 0) {
        return textf("sees %s", view);
    }
    int replicas = deployment->options.replicas;
    int other_sentinels = deployment->node_count - replicas - 2;
    const char *objection = peers_objection(sentinel, "REPLICAS", replicas);
    return objection ? objection : peers_objection(sentinel, "SENTINELS", other_sentinels);
}

const char *sentinel_objection(struct deployment *deployment)
{
    DEPLOYMENT_EACH (node, deployment) {
        const char *objection = node->role == NODE_SENTINEL ? objection_of(deployment, node) : NULL;
        if (objection) {
            return textf("Sentinel %d %s", node->redis->port, objection);
        }
    }
    return NULL;
}
