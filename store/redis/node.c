#include "store/redis/node.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "store/redis/client.h"
#include "store/redis/confirm.h"
#include "store/redis/hints.h"
#include "store/redis/lane.h"

#include <stdlib.h>

enum {
    OLDEST_VERSION = 602,
    /* A primary of a Cluster refuses every command for this long after it starts. */
    CLUSTER_REJOIN_MS = 2000,
};

/*
 * Uptime is the difference of two times cut to whole seconds, so the server may have started up to
 * a second later than it suggests. The grace must not end early.
 */
static void start_grace(struct node *node, int64_t now_ms)
{
    int64_t grace_ms = node->redis->settings->restart_grace_ms;
    grace_ms += grace_ms && node->info.cluster ? CLUSTER_REJOIN_MS : 0;
    int64_t up_ms = (node->info.uptime_s - 1) * 1000 + node->info.time_ms % 1000;
    node->grace_ends_ms = grace_ms ? now_ms - (up_ms > 0 ? up_ms : 0) + grace_ms : 0;
}

void node_prolong_grace(struct node *node, int64_t now_ms)
{
    int64_t ends_ms = now_ms + node->redis->settings->restart_grace_ms;
    if ((node->info.loading || now_ms < node->grace_ends_ms) && ends_ms > node->grace_ends_ms) {
        node->grace_ends_ms = ends_ms;
    }
}

static void take_info(struct node *node, struct slice text)
{
    char earlier_run_id[INFO_ID_SIZE];
    memcpy(earlier_run_id, node->info.run_id, sizeof earlier_run_id);
    int64_t now_ms = clock_now_ms();
    if (node->info.loading) {
        /* It may have been loading until just now. */
        node_prolong_grace(node, now_ms);
    }
    info_parse(text, &node->info);
    node->clock_offset_ms = node->info.time_ms - now_ms;
    if (strcmp(earlier_run_id, node->info.run_id) != 0) {
        start_grace(node, now_ms);
    }
    confirm_count_replicas(node);
    client_review_soon(node->redis);
}

static bool probed_cb(void *context, redisReply *reply)
{
    struct node *node = context;
    node->probing = false;
    if (reply && !reply_is_error(reply)) {
        take_info(node, reply_text(reply));
    }
    return false;
}

void node_probe(struct node *node, int64_t now_ms, int64_t max_age_ms)
{
    if (now_ms - node->probed_ms >= max_age_ms && !node->probing && node_is_connected(node)) {
        node->probing = true;
        node->probed_ms = node->replication_probed_ms = now_ms;
        connection_send(&node->lanes[0].connection, WORDS("INFO"), probed_cb, node);
    }
}

bool node_take_replication(struct node *node, const redisReply *reply)
{
    if (!reply || reply_is_error(reply)) {
        return false;
    }
    info_parse_replication(reply_text(reply), &node->info);
    confirm_count_replicas(node);
    return true;
}

static bool replication_probed_cb(void *context, redisReply *reply)
{
    struct node *node = context;
    node->probing_replication = false;
    if (node_take_replication(node, reply)) {
        client_review_soon(node->redis);
    }
    return false;
}

void node_probe_replication(struct node *node, int64_t now_ms, int64_t max_age_ms)
{
    node_probe(node, now_ms, node->redis->settings->ping_interval_ms);
    if (now_ms - node->replication_probed_ms >= max_age_ms && !node->probing_replication &&
        node_is_connected(node)) {
        node->probing_replication = true;
        node->replication_probed_ms = now_ms;
        connection_send(&node->lanes[0].connection, WORDS("INFO", "replication"),
                        replication_probed_cb, node);
    }
}

static void lane_ready_cb(struct connection *connection, struct slice info)
{
    struct lane *lane = CONTAINER_OF(connection, struct lane, connection);
    struct node *node = lane->node;
    lane->loaded_scripts = 0;
    node->probed_ms = node->replication_probed_ms = clock_now_ms();
    take_info(node, info);
    if (node->info.cluster && node->redis->settings->read_replicas) {
        connection_send(connection, WORDS("READONLY"), NULL, NULL);
    }
    if (lane == node->lanes) {
        node->tried = true;
        trouble_clear(&node->trouble);
        log_info("redis_connected", "server", node->name);
    }
}

static void lane_lost_cb(struct connection *connection, const char *why, bool refusal)
{
    struct lane *lane = CONTAINER_OF(connection, struct lane, connection);
    struct node *node = lane->node;
    lane_give_up(lane);
    if (lane == node->lanes && connection->started) {
        node->tried = true;
        node->disconnected_ms = node->trouble.why ? node->disconnected_ms : clock_now_ms();
        client_note_trouble(node->redis, node->name, &node->trouble, why, refusal);
    }
}

bool node_is_at(const struct node *node, const struct address *address)
{
    return node->address.port == address->port &&
           (strcmp(node->address.host, address->host) == 0 ||
            strcmp(node->reported_ip, address->host) == 0 ||
            strcmp(node->lanes[0].connection.link.peer_ip, address->host) == 0);
}

static struct node *find(const struct redis *redis, const struct address *address)
{
    struct node *node = NULL;
    TAILQ_FOREACH (node, &redis->nodes, entry) {
        if (address_equal(&node->address, address)) {
            break;
        }
    }
    return node;
}

struct node *node_get(struct redis *redis, const struct address *address)
{
    static const struct connection_handlers handlers = {lane_ready_cb, lane_lost_cb, NULL};
    struct node *node = find(redis, address);
    if (node) {
        return node;
    }
    node = memory_zeroed(sizeof *node);
    node->redis = redis;
    node->address = *address;
    node->name = address_format(address);
    node->behind = redis->has_served;
    node->lanes = memory_zeroed((size_t)redis->settings->connections * sizeof *node->lanes);
    for (int64_t i = 0; i < redis->settings->connections; i++) {
        struct lane *lane = &node->lanes[i];
        connection_init(&lane->connection, &handlers, &node->address, &redis->login);
        lane_init(lane, node);
    }
    hints_init(node);
    TAILQ_INSERT_TAIL(&redis->nodes, node, entry);
    return node;
}

void node_connect(struct node *node)
{
    for (int64_t i = 0; i < node->redis->settings->connections; i++) {
        connection_start(&node->lanes[i].connection);
    }
}

void node_reconnect(struct node *node, const char *why)
{
    for (int64_t i = 0; i < node->redis->settings->connections; i++) {
        connection_restart(&node->lanes[i].connection, why);
    }
    connection_restart(&node->subscriber, why);
}

void node_free(struct node *node)
{
    for (int64_t i = 0; i < node->redis->settings->connections; i++) {
        connection_stop(&node->lanes[i].connection);
    }
    connection_stop(&node->subscriber);
    TAILQ_REMOVE(&node->redis->nodes, node, entry);
    info_free(&node->info);
    free(node->lanes);
    trouble_clear(&node->trouble);
    free(node->name);
    free(node);
}

const char *node_refusal(const struct node *node)
{
    if (node->info.sentinel) {
        return "it is a Sentinel; use a URL such as redis+sentinel://a:26379,b:26379,c:26379/NAME";
    }
    if (node->info.version < OLDEST_VERSION) {
        return "it is older than Redis 6.2";
    }
    if (node->info.may_evict) {
        return "it may evict keys, and so a held lock; set its maxmemory-policy to noeviction";
    }
    return NULL;
}
