/*
 * Which server is the primary of each slot, and which are its replicas.
 *
 * A topology's callbacks only record what they hear. It changes nodes' roles in `review`, all at
 * once, so that a primary is never paired with the replicas of another moment.
 */
#pragma once

#include "store/redis/node.h"

enum {
    /*
     * A replica that is out of reach must still confirm for this long. A promotion drops the
     * replica's clients, and a Sentinel takes a second to connect again.
     */
    TOPOLOGY_REPLICA_PATIENCE_MS = 3000
};

struct topology {
    const char *name;
    /* Sets every node's role, and connects those that the topology itself must talk to. */
    void (*review)(struct topology *topology);
    /* NULL while there is none. */
    struct node *(*primary)(const struct topology *topology, int slot);
    /* Why some slot has no primary. */
    void (*explain)(const struct topology *topology, struct buffer *why);
    /* Runs ten times a second. `stalled`: calls are waiting, so it should look harder. */
    void (*tick)(struct topology *topology, int64_t now_ms, bool stalled);
    /* Only in a Cluster. This node says that a slot is not its own. */
    void (*redirected)(struct topology *topology, struct node *node);
    void (*free)(struct topology *topology);
};

static inline bool topology_is_cluster(const struct topology *topology)
{
    return topology->redirected != NULL;
}

/* One server, or a primary with its replicas. */
struct topology *listed_topology_new(struct redis *redis);
struct topology *sentinel_topology_new(struct redis *redis);
struct topology *cluster_topology_new(struct redis *redis);
