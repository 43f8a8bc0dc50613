/*
 * The servers that the URL lists: one server, or a primary with replicas and no arbiter.
 *
 * Every instance must choose the same primary, so the choice rests only on what the servers say
 * now. When several claim the role, one that was promoted wins over the one that it followed.
 */
#include "base/clock.h"
#include "base/memory.h"
#include "store/redis/client.h"

#include <stdlib.h>

enum {
    PROBE_AGE_MS = 200,
    REDIAL_MS = 1000,
};

struct listed {
    struct topology topology;
    struct redis *redis;
    struct node *primary;
    bool ambiguous;
    int64_t redialled_ms;
};

static bool claims_primary(const struct node *node)
{
    return node_is_connected(node) && (node->info.primary || node->info.sentinel);
}

static bool replicates(const struct node *node, const struct node *primary)
{
    return node_is_connected(node) && !node->info.primary &&
           (strcmp(node->info.history, primary->info.history) == 0 ||
            node_is_at(primary, &node->info.following));
}

/* Ranks a claimant; 0 if another server was promoted in its place. */
static int rank(const struct redis *redis, const struct node *claimant)
{
    bool followed = false;
    const struct node *node = NULL;
    TAILQ_FOREACH (node, &redis->nodes, entry) {
        if (claims_primary(node) &&
            strcmp(node->info.parent_history, claimant->info.history) == 0) {
            return 0;
        }
        followed |= replicates(node, claimant);
    }
    return 1 + followed + 2 * (claimant->info.parent_history[0] != '\0');
}

static struct node *choose_primary(struct listed *listed)
{
    struct node *best = NULL;
    int best_rank = 0;
    listed->ambiguous = false;
    struct node *node = NULL;
    TAILQ_FOREACH (node, &listed->redis->nodes, entry) {
        if (!node->tried) {
            return NULL;
        }
        int node_rank = claims_primary(node) ? rank(listed->redis, node) : 0;
        if (node_rank > best_rank) {
            best = node;
            best_rank = node_rank;
            listed->ambiguous = false;
        } else if (best && node_rank == best_rank) {
            /* Two names for one server are no conflict. */
            listed->ambiguous |= strcmp(node->info.run_id, best->info.run_id) != 0;
        }
    }
    return listed->ambiguous ? NULL : best;
}

static void review(struct topology *topology)
{
    struct listed *listed = CONTAINER_OF(topology, struct listed, topology);
    struct redis *redis = listed->redis;
    listed->primary =
        redis->url.address_count == 1 ? TAILQ_FIRST(&redis->nodes) : choose_primary(listed);
    struct node *node = NULL;
    TAILQ_FOREACH (node, &redis->nodes, entry) {
        node_connect(node);
        bool just_lost = node->live && !node_is_connected(node) &&
                         clock_now_ms() - node->disconnected_ms < TOPOLOGY_REPLICA_PATIENCE_MS;
        node->live = listed->primary && node != listed->primary &&
                     (just_lost || replicates(node, listed->primary));
        node->follows = node != listed->primary ? listed->primary : NULL;
        node->role = node == listed->primary ? NODE_PRIMARY : node->live ? NODE_REPLICA : NODE_IDLE;
    }
}

static struct node *primary(const struct topology *topology, int slot)
{
    (void)slot;
    return CONTAINER_OF(topology, struct listed, topology)->primary;
}

static void explain(const struct topology *topology, struct buffer *why)
{
    const struct listed *listed = CONTAINER_OF(topology, struct listed, topology);
    buffer_add_text(why,
                    listed->ambiguous
                        ? "Several of the listed Redis servers are primaries. Make all but "
                          "one replicas, or give independent servers with --redlock."
                        : "None of the listed Redis servers is a primary that can be reached.");
}

static void tick(struct topology *topology, int64_t now_ms, bool stalled)
{
    struct listed *listed = CONTAINER_OF(topology, struct listed, topology);
    struct node *node = listed->primary;
    if (listed->redis->url.address_count > 1) {
        TAILQ_FOREACH (node, &listed->redis->nodes, entry) {
            node_probe_replication(node, now_ms, stalled ? 0 : PROBE_AGE_MS);
        }
    } else if (node && !node->info.primary && now_ms - listed->redialled_ms >= REDIAL_MS) {
        /* After a managed failover, the same name leads to the new primary. */
        listed->redialled_ms = now_ms;
        node_reconnect(node, "it is a replica, not a primary");
    }
}

static void free_listed(struct topology *topology)
{
    free(CONTAINER_OF(topology, struct listed, topology));
}

struct topology *listed_topology_new(struct redis *redis)
{
    struct listed *listed = memory_zeroed(sizeof *listed);
    listed->redis = redis;
    listed->topology = (struct topology){
        .name = redis->url.address_count == 1 ? "single" : "replicas",
        .review = review,
        .primary = primary,
        .explain = explain,
        .tick = tick,
        .free = free_listed,
    };
    for (size_t i = 0; i < redis->url.address_count; i++) {
        node_get(redis, &redis->url.addresses[i]);
    }
    return &listed->topology;
}
