/*
 * Redis Cluster.
 *
 * The slot map and the replicas always come together from one node's CLUSTER NODES, even after a
 * MOVED. A stale view is then harmless: it names the old primary, but also the replica that took
 * over, whose confirmation that primary cannot get. Nodes are asked in turn, one at a time.
 */
#include "base/clock.h"
#include "base/memory.h"
#include "store/redis/client.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    /* A node that is this slow to answer no longer keeps others from being asked. */
    SCAN_PATIENCE_MS = 200
};

struct scan {
    struct cluster *cluster;
    struct address source;
    uint64_t number;
};

struct cluster {
    struct topology topology;
    struct redis *redis;
    uint64_t last_scan, last_answered_scan;
    int64_t scanned_ms;
    size_t turn;
    redisReply *view; /* not yet applied */
    struct address view_source;
    bool complete; /* every slot has an owner */
    struct node *owners[SLOT_COUNT];
};

/* One line of CLUSTER NODES. */
struct member {
    struct slice id, primary_id, flags, slots;
    struct node *node;
};

static bool scanned_cb(void *context, redisReply *reply)
{
    struct scan *scan = context;
    struct cluster *cluster = scan->cluster;
    bool newest = scan->number > cluster->last_answered_scan;
    bool keep = newest && reply && reply->type == REDIS_REPLY_STRING;
    if (newest) {
        cluster->last_answered_scan = scan->number;
    }
    if (keep) {
        freeReplyObject(cluster->view);
        cluster->view = reply;
        cluster->view_source = scan->source;
        client_review_soon(cluster->redis);
    }
    free(scan);
    return keep;
}

static void scan_node(struct cluster *cluster, struct node *node, int64_t now_ms)
{
    if (cluster->last_answered_scan < cluster->last_scan &&
        now_ms - cluster->scanned_ms < SCAN_PATIENCE_MS) {
        return;
    }
    if (node_is_connected(node)) {
        struct scan *scan = memory_alloc(sizeof *scan);
        *scan = (struct scan){cluster, node->address, ++cluster->last_scan};
        cluster->scanned_ms = now_ms;
        connection_send(&node->lanes[0].connection, WORDS("CLUSTER", "NODES"), scanned_cb, scan);
    }
}

/* Skips nodes that seem stuck, unless all do. */
static void scan_next(struct cluster *cluster, int64_t now_ms)
{
    struct node *picked = NULL;
    size_t best = SIZE_MAX;
    size_t index = 0;
    size_t picked_index = 0;
    struct node *node = NULL;
    TAILQ_FOREACH (node, &cluster->redis->nodes, entry) {
        const struct connection *connection = &node->lanes[0].connection;
        bool stuck = connection->count && now_ms - connection->heard_ms > SCAN_PATIENCE_MS;
        index++;
        size_t cost = index + (index <= cluster->turn ? SLOT_COUNT : 0) + stuck * 2 * SLOT_COUNT;
        if (connection->ready && cost < best) {
            best = cost;
            picked = node;
            picked_index = index;
        }
    }
    if (picked) {
        cluster->turn = picked_index;
        scan_node(cluster, picked, now_ms);
    }
}

static bool has_flag(const struct member *member, const char *flag)
{
    for (struct slice rest = member->flags; rest.bytes;) {
        if (slice_is(slice_split(&rest, ','), flag)) {
            return true;
        }
    }
    return false;
}

/* "ip:port@bus-port,hostname". Certificates are for host names, so TLS prefers that. */
static struct node *find_member_node(struct cluster *cluster, struct slice text)
{
    struct slice endpoint = slice_split(&text, ',');
    struct slice hostname = slice_split(&text, ',');
    struct slice ip = slice_split(&endpoint, '@');
    const char *colon = ip.size ? memrchr(ip.bytes, ':', ip.size) : NULL;
    if (!colon) {
        return NULL;
    }
    struct slice port = slice_skip(ip, (size_t)(colon - ip.bytes) + 1);
    ip.size -= port.size + 1;
    struct slice host = ip.size ? ip : slice_of(cluster->view_source.host);
    struct address address = {0};
    if (!address_set(&address, cluster->redis->url.tls && hostname.size ? hostname : host, port) ||
        address.port == 0) {
        return NULL;
    }
    struct node *node = node_get(cluster->redis, &address);
    snprintf(node->reported_ip, sizeof node->reported_ip, "%.*s", SLICE_ARGS(ip));
    return node;
}

static bool parse_member(struct cluster *cluster, struct slice line, struct member *member)
{
    member->id = slice_split(&line, ' ');
    struct slice address = slice_split(&line, ' ');
    member->flags = slice_split(&line, ' ');
    member->primary_id = slice_split(&line, ' ');
    for (int skipped = 0; skipped < 4; skipped++) {
        slice_split(&line, ' ');
    }
    member->slots = line;
    bool usable = !has_flag(member, "handshake") && !has_flag(member, "noaddr");
    member->node = usable ? find_member_node(cluster, address) : NULL;
    return member->node != NULL;
}

/* Ranges are "5" or "0-5460"; those in brackets are migrations, which ASK takes care of. */
static void take_slots(struct cluster *cluster, const struct member *member)
{
    for (struct slice rest = member->slots; rest.bytes;) {
        struct slice end = slice_trim(slice_split(&rest, ' '));
        int64_t first = 0;
        if (!slice_to_integer(slice_split(&end, '-'), &first)) {
            continue;
        }
        int64_t last = first;
        slice_to_integer(end, &last);
        for (int64_t slot = first; slot <= last && slot < SLOT_COUNT; slot++) {
            cluster->owners[slot] = member->node;
            member->node->role = NODE_PRIMARY;
        }
    }
}

static void take_member(struct cluster *cluster, const struct member *member,
                        const struct member *members, size_t count)
{
    /* "fail" takes a majority of the primaries; a node that is cut off only says "fail?". */
    bool failed = has_flag(member, "fail");
    struct node *node = member->node;
    if (has_flag(member, "master")) {
        node->role = failed ? NODE_IDLE : NODE_PRIMARY;
        take_slots(cluster, member);
        return;
    }
    node->role = NODE_REPLICA;
    node->live = !failed;
    for (size_t i = 0; i < count; i++) {
        if (slice_equal(members[i].id, member->primary_id)) {
            node->follows = members[i].node;
        }
    }
}

static void take_view(struct cluster *cluster)
{
    struct member *members = NULL;
    size_t count = 0;
    struct node *node = NULL;
    TAILQ_FOREACH (node, &cluster->redis->nodes, entry) {
        node->role = NODE_UNUSED;
        node->follows = NULL;
        node->live = false;
    }
    for (struct slice rest = reply_text(cluster->view); rest.size;) {
        members = memory_resize(members, (count + 1) * sizeof *members);
        count += parse_member(cluster, slice_split(&rest, '\n'), &members[count]);
    }
    memset(cluster->owners, 0, sizeof cluster->owners);
    for (size_t i = 0; i < count; i++) {
        take_member(cluster, &members[i], members, count);
    }
    free(members);
    cluster->complete = true;
    for (int slot = 0; slot < SLOT_COUNT; slot++) {
        cluster->complete &= cluster->owners[slot] != NULL;
    }
}

static bool has_primary_down(const struct cluster *cluster)
{
    const struct node *node = NULL;
    TAILQ_FOREACH (node, &cluster->redis->nodes, entry) {
        if (node->role == NODE_PRIMARY && node->trouble.why) {
            return true;
        }
    }
    return false;
}

static void review(struct topology *topology)
{
    struct cluster *cluster = CONTAINER_OF(topology, struct cluster, topology);
    if (cluster->view) {
        take_view(cluster);
        freeReplyObject(cluster->view);
        cluster->view = NULL;
    }
    /* The URL's servers are kept, since their names may outlast every address in the view. */
    const struct redis_url *url = &cluster->redis->url;
    for (size_t i = 0; i < url->address_count; i++) {
        struct node *seed = node_get(cluster->redis, &url->addresses[i]);
        seed->role = seed->role == NODE_UNUSED ? NODE_IDLE : seed->role;
        node_connect(seed);
    }
    if (cluster->last_scan == 0) {
        scan_next(cluster, clock_now_ms());
    }
}

static struct node *primary(const struct topology *topology, int slot)
{
    return CONTAINER_OF(topology, struct cluster, topology)->owners[slot];
}

static void explain(const struct topology *topology, struct buffer *why)
{
    (void)topology;
    buffer_add_text(why, "The Redis Cluster has slots that no node serves, or it refuses the "
                         "command CLUSTER NODES.");
}

static void tick(struct topology *topology, int64_t now_ms, bool stalled)
{
    struct cluster *cluster = CONTAINER_OF(topology, struct cluster, topology);
    bool primary_down = has_primary_down(cluster);
    if (primary_down) {
        /* If it was the only primary, only its replicas can say who took over. */
        struct node *node = NULL;
        TAILQ_FOREACH (node, &cluster->redis->nodes, entry) {
            if (node->follows && node->follows->trouble.why) {
                node_connect(node);
            }
        }
    }
    if (stalled || primary_down || !cluster->complete ||
        now_ms - cluster->scanned_ms >= cluster->redis->settings->cluster_scan_interval_ms) {
        scan_next(cluster, now_ms);
    }
}

static void redirected(struct topology *topology, struct node *node)
{
    scan_node(CONTAINER_OF(topology, struct cluster, topology), node, clock_now_ms());
}

static void free_cluster(struct topology *topology)
{
    struct cluster *cluster = CONTAINER_OF(topology, struct cluster, topology);
    freeReplyObject(cluster->view);
    free(cluster);
}

struct topology *cluster_topology_new(struct redis *redis)
{
    struct cluster *cluster = memory_zeroed(sizeof *cluster);
    cluster->redis = redis;
    cluster->topology = (struct topology){
        .name = "cluster",
        .review = review,
        .primary = primary,
        .explain = explain,
        .tick = tick,
        .redirected = redirected,
        .free = free_cluster,
    };
    return &cluster->topology;
}
