#include "store/redis/hints.h"

#include "base/log.h"
#include "base/memory.h"

#include <stdlib.h>

static void forget_subscriptions(struct node *node)
{
    memset(node->subscribed, 0, sizeof node->subscribed);
}

static void ready_cb(struct connection *connection, struct slice info)
{
    (void)info;
    client_review_soon(CONTAINER_OF(connection, struct node, subscriber)->redis);
}

/* The node's lanes report its trouble. */
static void lost_cb(struct connection *connection, const char *why, bool refusal)
{
    (void)why;
    (void)refusal;
    forget_subscriptions(CONTAINER_OF(connection, struct node, subscriber));
}

static bool pushed_cb(struct connection *connection, const redisReply *reply)
{
    struct node *node = CONTAINER_OF(connection, struct node, subscriber);
    struct redis *redis = node->redis;
    struct slice kind = reply_text_at(reply, 0);
    if (slice_is(kind, "message") || slice_is(kind, "smessage")) {
        redis->options.handlers->hinted(redis->options.context, reply_text_at(reply, 2));
        return true;
    }
    if (slice_is(kind, "sunsubscribe") && topology_is_cluster(redis->topology)) {
        forget_subscriptions(node);
        redis->topology->redirected(redis->topology, node);
        return true;
    }
    return false;
}

static bool subscribed_cb(void *context, redisReply *reply)
{
    static bool warned;
    struct node *node = context;
    if (reply_is_error(reply) && !strstr(reply->str, "NOPERM")) {
        forget_subscriptions(node);
    } else if (reply_is_error(reply) && !warned) {
        warned = true;
        log_warn("hints_denied", "server", node->name, "effect",
                 "waiters on other instances are woken by polling, up to 1.5 s late");
    }
    return false;
}

static bool caught_up_cb(void *context, redisReply *reply)
{
    struct node *node = context;
    if (reply) {
        node->has_listened = true;
        node->redis->options.handlers->resubscribed(node->redis->options.context);
    }
    return false;
}

static void subscribe(struct node *node, int bucket)
{
    const struct redis *redis = node->redis;
    char *channel = memory_format("%s:%s:leases:%s", redis->settings->key_prefix,
                                  bucket_tag(bucket), redis->options.instance);
    connection_send(&node->subscriber,
                    WORDS(hints_are_sharded(node) ? "SSUBSCRIBE" : "SUBSCRIBE", channel),
                    subscribed_cb, node);
    free(channel);
}

static void review_node(struct node *node)
{
    const struct topology *topology = node->redis->topology;
    bool added = false;
    for (int bucket = 0; bucket < BUCKET_COUNT; bucket++) {
        bool wanted = topology->primary(topology, bucket_slot(bucket)) == node;
        if (wanted && !node->subscribed[bucket]) {
            subscribe(node, bucket);
            added = true;
        }
        node->subscribed[bucket] = wanted;
    }
    if (added) {
        connection_send(&node->subscriber, WORDS("PING"), caught_up_cb, node);
    }
}

void hints_review(struct redis *redis)
{
    struct node *node = NULL;
    TAILQ_FOREACH (node, &redis->nodes, entry) {
        if (node->role != NODE_PRIMARY) {
            connection_stop(&node->subscriber);
        } else if (node->subscriber.ready) {
            review_node(node);
        } else if (node_is_connected(node)) {
            connection_start(&node->subscriber);
        }
    }
}

void hints_init(struct node *node)
{
    static const struct connection_handlers handlers = {ready_cb, lost_cb, pushed_cb};
    connection_init(&node->subscriber, &handlers, &node->address, &node->redis->login);
}
