/* The reader of CLUSTER NODES is private to its file, so that is compiled in, without its nodes. */
#define node_get fuzz_node_get
#include "store/redis/cluster.c" // NOLINT(bugprone-suspicious-include)

#include "tests/fuzz/fuzz.h"

struct node *fuzz_node_get(struct redis *redis, const struct address *address)
{
    holds(address->port > 0 && address->port <= UINT16_MAX && address->host[0]);
    struct node *node = NULL;
    TAILQ_FOREACH (node, &redis->nodes, entry) {
        if (address_equal(&node->address, address)) {
            return node;
        }
    }
    node = memory_zeroed(sizeof *node);
    node->address = *address;
    TAILQ_INSERT_TAIL(&redis->nodes, node, entry);
    return node;
}

static void fuzz(struct slice input)
{
    static struct redis redis;
    static struct cluster cluster = {.redis = &redis, .view_source = {"source", 1}};
    TAILQ_INIT(&redis.nodes);
    redis.url.tls = input.size % 2;
    cluster.view =
        &(redisReply){.type = REDIS_REPLY_STRING, .str = (char *)input.bytes, .len = input.size};
    take_view(&cluster);
    cluster.view = NULL;

    /* The nodes of the view before have been freed, so an owner that is left over is caught. */
    int owned = 0;
    for (int slot = 0; slot < SLOT_COUNT; slot++) {
        const struct node *owner = cluster.owners[slot];
        holds(!owner || owner->role != NODE_UNUSED);
        owned += owner != NULL;
    }
    holds(cluster.complete == (owned == SLOT_COUNT));
    holds(!owned || contains(input, slice_of("master")));
    for (struct node *node = TAILQ_FIRST(&redis.nodes), *next = NULL; node; node = next) {
        next = TAILQ_NEXT(node, entry);
        free(node);
    }
}
