/* One server of a deployment: its connections, what it says of itself, and its part in the whole.
 */
#pragma once

#include "store/redis/connection.h"
#include "store/redis/info.h"
#include "store/redis/slots.h"
#include "store/redis/vigil.h"

#include <stdlib.h>
#include <sys/queue.h>

TAILQ_HEAD(call_list, call);

/* Why a server is not connected. */
struct trouble {
    char *why; /* NULL if it is, or has not been tried yet */
    bool logged;
};

static inline const char *trouble_reason(const struct trouble *trouble)
{
    return trouble->why ? trouble->why : "still connecting";
}

static inline void trouble_clear(struct trouble *trouble)
{
    free(trouble->why);
    *trouble = (struct trouble){0};
}

/* A connection that carries script calls. */
struct lane {
    struct connection connection;
    struct node *node;
    uint64_t loaded_scripts; /* bits of those that this connection has sent in full */
    int64_t in_flight;
    struct call_list gathered; /* to be sent together */
    int gathered_count;
    int64_t gathered_us; /* when the last of them came */
    bool awaited;        /* one of them has that pace */
    int64_t crowded_until_us;
    struct timer send, lull;
    struct vigil vigil;
    struct call_list backlog;     /* waiting for room under --redis-max-pending */
    struct call_list unconfirmed; /* answered, and waiting for replicas */
    /* Calls that need confirming are numbered as they are sent. */
    uint64_t last_sent, last_covered_by_wait;
    bool wait_pending;
    int64_t acks; /* that the last WAIT counted, or -1 */
    struct timer confirm;
};

struct node {
    TAILQ_ENTRY(node) entry;
    struct redis *redis;
    struct address address;
    char *name; /* the address, for messages */
    struct lane *lanes;

    struct server_info info; /* the latest, also while it is disconnected */
    int64_t probed_ms, replication_probed_ms;
    int64_t clock_offset_ms; /* its clock is at least this far ahead of clock_now_ms() */
    int64_t grace_ends_ms;
    int64_t disconnected_ms;
    struct trouble trouble;
    bool probing, probing_replication;
    bool tried; /* an attempt to connect has ended, either way */

    /* Set by the topology. */
    bool live;            /* a replica that could be promoted, as far as the topology knows */
    bool deposed;         /* a former primary that has not yet attached to its successor */
    char reported_ip[48]; /* what other servers call it, if that is not its address */
    enum {
        NODE_UNUSED, /* to be freed */
        NODE_IDLE,
        NODE_PRIMARY,
        NODE_REPLICA,
    } role;
    struct node *follows; /* a replica's primary */

    int64_t required_acks;
    bool behind;           /* a replica that is known to have missed confirmed writes */
    bool excuses_replicas; /* so it is watched closely, for their return */
    bool was_primary;

    bool has_listened;
    bool subscribed[BUCKET_COUNT];
    struct connection subscriber;
};

/* Finds the node with this address, or adds one that is not yet connected. */
struct node *node_get(struct redis *redis, const struct address *address);

/* Whether other servers mean this node by that address. */
bool node_is_at(const struct node *node, const struct address *address);

void node_connect(struct node *node);
void node_reconnect(struct node *node, const char *why);
void node_free(struct node *node);

static inline bool node_is_connected(const struct node *node)
{
    return node->lanes[0].connection.ready;
}

/* Asks for INFO, unless it was asked less than `max_age_ms` ago. */
void node_probe(struct node *node, int64_t now_ms, int64_t max_age_ms);

/* The same for its replication section, which is a tenth of it; now and then it asks for all. */
void node_probe_replication(struct node *node, int64_t now_ms, int64_t max_age_ms);

/* Why a connected server must not be used as a primary, or NULL. */
const char *node_refusal(const struct node *node);

/* No lease could be restored until now, so a restart grace that is running starts over. */
void node_prolong_grace(struct node *node, int64_t now_ms);

/* Takes a reply to INFO replication. Returns false if it is none. */
bool node_take_replication(struct node *node, const redisReply *reply);
