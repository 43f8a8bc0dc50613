/*
 * The primary that Sentinels name.
 *
 * Every listed Sentinel is polled, and the answer with the highest configuration epoch decides.
 * A replica is written off only when a majority of them has answered with that epoch and none of
 * those has reached it lately: a Sentinel that is cut off with the primary must not excuse the
 * replicas on the other side.
 */
#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "store/redis/client.h"

#include <stdlib.h>

enum {
    POLL_MS = 300,
    FRESH_MS = 1500,
};

struct watcher {
    struct connection connection;
    struct sentinels *sentinels;
    char *name;
    struct trouble trouble;
    bool polling;
    redisReply *next_replicas; /* the parts of the answer that is arriving */
    int64_t next_epoch;

    int64_t answered_ms; /* 0 while there is no answer */
    int64_t epoch;
    struct address primary;
    redisReply *replicas;
};

struct sentinels {
    struct topology topology;
    struct redis *redis;
    struct login login;
    struct node *primary;
    int64_t epoch;
    int64_t polled_ms;
    size_t count;
    struct watcher watchers[];
};

/* Sentinel describes a server as a list of names and values. */
static struct slice property(const redisReply *server, const char *name)
{
    for (size_t i = 0; i + 1 < reply_count(server); i += 2) {
        if (slice_is(reply_text_at(server, i), name)) {
            return reply_text_at(server, i + 1);
        }
    }
    return (struct slice){0};
}

static bool replicas_cb(void *context, redisReply *reply)
{
    struct watcher *watcher = context;
    freeReplyObject(watcher->next_replicas);
    watcher->next_replicas = reply;
    return true;
}

static bool epoch_cb(void *context, redisReply *reply)
{
    struct watcher *watcher = context;
    if (!slice_to_integer(property(reply, "config-epoch"), &watcher->next_epoch)) {
        watcher->next_epoch = -1;
    }
    return false;
}

static bool address_cb(void *context, redisReply *reply)
{
    struct watcher *watcher = context;
    struct redis *redis = watcher->sentinels->redis;
    watcher->polling = false;
    watcher->answered_ms = 0;
    if (watcher->next_epoch >= 0 && !reply_is_error(watcher->next_replicas) &&
        address_set(&watcher->primary, reply_text_at(reply, 0), reply_text_at(reply, 1))) {
        watcher->answered_ms = clock_now_ms();
        watcher->epoch = watcher->next_epoch;
        freeReplyObject(watcher->replicas);
        watcher->replicas = watcher->next_replicas;
        watcher->next_replicas = NULL;
        trouble_clear(&watcher->trouble);
        client_review_soon(redis);
    } else if (reply) {
        client_note_trouble(redis, watcher->name, &watcher->trouble,
                            reply_is_error(reply)
                                ? reply->str
                                : "this Sentinel watches no primary of the name in the URL",
                            false);
    }
    return false;
}

/* The replicas are asked for first, so that they are never newer than the primary. */
static void poll_watcher(struct watcher *watcher)
{
    struct connection *connection = &watcher->connection;
    const char *name = watcher->sentinels->redis->url.sentinel_name;
    if (connection->ready && !watcher->polling) {
        watcher->polling = true;
        connection_send(connection, WORDS("SENTINEL", "REPLICAS", name), replicas_cb, watcher);
        connection_send(connection, WORDS("SENTINEL", "MASTER", name), epoch_cb, watcher);
        connection_send(connection, WORDS("SENTINEL", "GET-MASTER-ADDR-BY-NAME", name), address_cb,
                        watcher);
    }
}

static void ready_cb(struct connection *connection, struct slice info)
{
    (void)info;
    poll_watcher(CONTAINER_OF(connection, struct watcher, connection));
}

static void lost_cb(struct connection *connection, const char *why, bool refusal)
{
    struct watcher *watcher = CONTAINER_OF(connection, struct watcher, connection);
    watcher->answered_ms = 0;
    if (connection->started) {
        client_note_trouble(watcher->sentinels->redis, watcher->name, &watcher->trouble, why,
                            refusal);
    }
}

static bool is_fresh(const struct watcher *watcher, int64_t now_ms)
{
    return watcher->answered_ms && now_ms - watcher->answered_ms < FRESH_MS;
}

static bool may_be_promoted(const redisReply *server, const char *flags)
{
    int64_t silent_ms = 0;
    slice_to_integer(property(server, "last-ok-ping-reply"), &silent_ms);
    return strstr(flags, "promoted") || silent_ms < TOPOLOGY_REPLICA_PATIENCE_MS;
}

static void take_replicas(struct sentinels *sentinels, const struct watcher *watcher, bool majority)
{
    for (size_t i = 0; i < reply_count(watcher->replicas); i++) {
        const redisReply *server = reply_at(watcher->replicas, i);
        const char *flags = property(server, "flags").bytes;
        struct address address = {0};
        if (!flags || !address_set(&address, property(server, "ip"), property(server, "port"))) {
            continue;
        }
        struct node *node = node_get(sentinels->redis, &address);
        if (node != sentinels->primary) {
            bool reachable = !strstr(flags, "s_down") && !strstr(flags, "disconnected");
            node->role = NODE_REPLICA;
            node->follows = sentinels->primary;
            node->live |= reachable || !majority || may_be_promoted(server, flags);
            node->deposed &= !(reachable && slice_is(property(server, "master-link-status"), "ok"));
        }
    }
}

static void take_primary(struct sentinels *sentinels, const struct watcher *newest)
{
    struct node *former = sentinels->primary;
    struct node *node = NULL;
    TAILQ_FOREACH (node, &sentinels->redis->nodes, entry) {
        /* A former primary is remembered until the Sentinels list it as a replica. */
        node->role = node->deposed ? NODE_IDLE : NODE_UNUSED;
        node->follows = NULL;
        node->live = false;
    }
    sentinels->primary = node_get(sentinels->redis, &newest->primary);
    sentinels->primary->role = NODE_PRIMARY;
    sentinels->primary->deposed = false;
    if (former && former != sentinels->primary && newest->epoch > sentinels->epoch) {
        /* After SENTINEL FAILOVER it stays a primary for some 10 s, and can confirm nothing. */
        former->deposed = true;
        former->role = NODE_IDLE;
    }
    sentinels->epoch = newest->epoch;
}

static void review(struct topology *topology)
{
    struct sentinels *sentinels = CONTAINER_OF(topology, struct sentinels, topology);
    struct watcher *end = sentinels->watchers + sentinels->count;
    int64_t now_ms = clock_now_ms();
    const struct watcher *newest = NULL;
    size_t agreeing = 0;
    for (const struct watcher *watcher = sentinels->watchers; watcher < end; watcher++) {
        if (is_fresh(watcher, now_ms) && (!newest || watcher->epoch >= newest->epoch)) {
            agreeing = newest && watcher->epoch == newest->epoch ? agreeing + 1 : 1;
            newest = watcher;
        }
    }
    if (!newest) {
        struct node *node = NULL;
        TAILQ_FOREACH (node, &sentinels->redis->nodes, entry) {
            node->live = node->role == NODE_REPLICA;
        }
        return;
    }
    take_primary(sentinels, newest);
    for (const struct watcher *watcher = sentinels->watchers; watcher < end; watcher++) {
        if (is_fresh(watcher, now_ms) && watcher->epoch == newest->epoch) {
            take_replicas(sentinels, watcher, agreeing > sentinels->count / 2);
        }
    }
}

static struct node *primary(const struct topology *topology, int slot)
{
    (void)slot;
    return CONTAINER_OF(topology, struct sentinels, topology)->primary;
}

static void explain(const struct topology *topology, struct buffer *why)
{
    const struct watcher *first = CONTAINER_OF(topology, struct sentinels, topology)->watchers;
    buffer_format(why, "No Sentinel has named a primary yet (%s: %s).", first->name,
                  trouble_reason(&first->trouble));
}

static void tick(struct topology *topology, int64_t now_ms, bool stalled)
{
    struct sentinels *sentinels = CONTAINER_OF(topology, struct sentinels, topology);
    if (stalled || now_ms - sentinels->polled_ms >= POLL_MS) {
        sentinels->polled_ms = now_ms;
        for (size_t i = 0; i < sentinels->count; i++) {
            poll_watcher(&sentinels->watchers[i]);
        }
        client_review_soon(sentinels->redis);
    }
}

static void free_sentinels(struct topology *topology)
{
    struct sentinels *sentinels = CONTAINER_OF(topology, struct sentinels, topology);
    for (size_t i = 0; i < sentinels->count; i++) {
        struct watcher *watcher = &sentinels->watchers[i];
        connection_stop(&watcher->connection);
        freeReplyObject(watcher->next_replicas);
        freeReplyObject(watcher->replicas);
        trouble_clear(&watcher->trouble);
        free(watcher->name);
    }
    free(sentinels);
}

struct topology *sentinel_topology_new(struct redis *redis)
{
    static const struct connection_handlers handlers = {ready_cb, lost_cb, NULL};
    size_t count = redis->url.address_count;
    struct sentinels *sentinels = memory_zeroed(sizeof *sentinels + count * sizeof(struct watcher));
    sentinels->topology = (struct topology){
        .name = "sentinel",
        .review = review,
        .primary = primary,
        .explain = explain,
        .tick = tick,
        .free = free_sentinels,
    };
    sentinels->redis = redis;
    sentinels->count = count;
    sentinels->login = (struct login){.settings = redis->settings,
                                      .tls_context = redis->login.tls_context,
                                      .password = redis->settings->sentinel_password};
    for (size_t i = 0; i < count; i++) {
        struct watcher *watcher = &sentinels->watchers[i];
        watcher->sentinels = sentinels;
        watcher->name = address_format(&redis->url.addresses[i]);
        connection_init(&watcher->connection, &handlers, &redis->url.addresses[i],
                        &sentinels->login);
        connection_start(&watcher->connection);
    }
    return &sentinels->topology;
}
