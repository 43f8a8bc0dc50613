#include "store/redis/client.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "store/redis/call.h"
#include "store/redis/confirm.h"
#include "store/redis/hints.h"
#include "store/redis/tls.h"

#include <stdlib.h>

enum {
    TICK_MS = 100,
    /* A Redis that was started with the service gets this long before it is logged as missing. */
    START_MS = 500,
};

void client_review_soon(struct redis *redis)
{
    if (!redis->closing) {
        timer_defer(&redis->review);
    }
}

static void report_refusal(struct redis *redis, const char *server, const char *why)
{
    char *refusal = memory_format("Cannot use Redis at %s: %s.", server, why);
    if (!redis->refusal || strcmp(redis->refusal, refusal) != 0) {
        redis->options.handlers->refused(redis->options.context, refusal);
    }
    free(redis->refusal);
    redis->refusal = refusal;
}

void client_note_trouble(struct redis *redis, const char *server, struct trouble *trouble,
                         const char *why, bool refusal)
{
    if (!trouble->logged && (redis->has_served || clock_now_ms() - redis->opened_ms > START_MS)) {
        trouble->logged = true;
        log_warn("redis_disconnected", "server", server, "reason", why);
    }
    free(trouble->why);
    trouble->why = memory_strdup(why);
    if (refusal) {
        report_refusal(redis, server, why);
    }
    client_review_soon(redis);
}

static const char *why_unusable(const struct node *node)
{
    if (!node_is_connected(node)) {
        return trouble_reason(&node->trouble);
    }
    if (node_refusal(node)) {
        return node_refusal(node);
    }
    if (node->info.loading) {
        return "it is loading its data";
    }
    return node->info.primary ? NULL : "it is a replica, not a primary";
}

struct node *client_usable_primary(const struct redis *redis, int slot, struct buffer *why)
{
    struct node *node = redis->topology->primary(redis->topology, slot);
    const char *fault = node ? why_unusable(node) : NULL;
    if (why && fault) {
        buffer_format(why, "Cannot use Redis at %s: %s.", node->name, fault);
    } else if (why && !node) {
        redis->topology->explain(redis->topology, why);
    }
    return fault ? NULL : node;
}

static void apply_role(struct redis *redis, struct node *node)
{
    bool primary = node->role == NODE_PRIMARY;
    if (node->was_primary && !primary) {
        /* Calls in flight there would otherwise wait out their timeout. */
        node_reconnect(node, "it is no longer the primary");
    }
    if (primary && !node->was_primary) {
        log_info("redis_primary", "server", node->name);
        node_probe(node, clock_now_ms(), 0);
    }
    node->was_primary = primary;
    if (primary || (node->role == NODE_REPLICA && redis->settings->read_replicas)) {
        node_connect(node);
    }
    if (primary && node_is_connected(node) && node_refusal(node)) {
        report_refusal(redis, node->name, node_refusal(node));
    }
    confirm_count_replicas(node);
}

static void notice_new_servers(struct redis *redis)
{
    bool replaced[BUCKET_COUNT] = {false};
    bool any = false;
    for (int bucket = 0; bucket < BUCKET_COUNT; bucket++) {
        const struct node *node = client_usable_primary(redis, bucket_slot(bucket), NULL);
        if (node && strcmp(redis->served_by[bucket], node->info.run_id) != 0) {
            memcpy(redis->served_by[bucket], node->info.run_id, INFO_ID_SIZE);
            any = replaced[bucket] = redis->has_served = true;
        }
    }
    if (any) {
        redis->options.handlers->replaced(redis->options.context, redis, replaced);
    }
}

/* A URL does not say whether its servers are a Cluster; the first one to answer does. */
static void notice_cluster(struct redis *redis)
{
    const struct node *node = NULL;
    TAILQ_FOREACH (node, &redis->nodes, entry) {
        if (node->info.cluster && !topology_is_cluster(redis->topology)) {
            redis->topology->free(redis->topology);
            redis->topology = cluster_topology_new(redis);
        }
    }
}

static void review_cb(struct timer *timer)
{
    struct redis *redis = CONTAINER_OF(timer, struct redis, review);
    notice_cluster(redis);
    redis->topology->review(redis->topology);
    for (struct node *node = TAILQ_FIRST(&redis->nodes), *next = NULL; node; node = next) {
        next = TAILQ_NEXT(node, entry);
        if (node->role == NODE_UNUSED) {
            node_free(node);
        } else {
            apply_role(redis, node);
        }
    }
    hints_review(redis);
    notice_new_servers(redis);
    call_retry_parked(redis);
}

static void tick_cb(struct timer *timer)
{
    struct redis *redis = CONTAINER_OF(timer, struct redis, tick);
    int64_t now_ms = clock_now_ms();
    bool stalled = call_oldest_age_ms(redis, now_ms) > TICK_MS;
    redis->topology->tick(redis->topology, now_ms, stalled);
    struct node *node = NULL;
    TAILQ_FOREACH (node, &redis->nodes, entry) {
        bool primary = node->role == NODE_PRIMARY;
        if (primary && why_unusable(node)) {
            node_probe(node, now_ms, 0);
        } else if (primary && (node->excuses_replicas || !confirm_is_possible(node))) {
            node_probe_replication(node, now_ms, 0);
        } else if (!node->info.cluster) {
            /* In a Cluster that would be every instance asking every shard; writes do it there. */
            node_probe(node, now_ms, redis->settings->ping_interval_ms);
        }
    }
    timer_start(timer, TICK_MS);
}

struct redis *redis_open(const struct redis_options *options, struct buffer *error)
{
    struct redis *redis = memory_zeroed(sizeof *redis);
    const struct redis_settings *settings = options->settings;
    if (!redis_url_parse(options->url, &redis->url, error)) {
        goto fail;
    }
    redis->options = *options;
    redis->opened_ms = clock_now_ms();
    redis->settings = settings;
    redis->login = (struct login){
        .settings = settings,
        .user = redis->url.user,
        .password = settings->password ? settings->password : redis->url.password,
        .database = redis->url.database,
    };
    if (redis->url.tls) {
        redis->login.tls_context = tls_context_new(settings, error);
        if (!redis->login.tls_context) {
            goto fail;
        }
    }
    TAILQ_INIT(&redis->nodes);
    call_lists_init(redis);
    timer_init(&redis->review, review_cb);
    timer_init(&redis->tick, tick_cb);
    redis->topology =
        redis->url.sentinel_name ? sentinel_topology_new(redis) : listed_topology_new(redis);
    client_review_soon(redis);
    timer_start(&redis->tick, TICK_MS);
    return redis;

fail:
    redis_url_free(&redis->url);
    free(redis);
    return NULL;
}

bool redis_stop(struct redis *redis)
{
    redis->closing = true;
    for (struct node *node = TAILQ_FIRST(&redis->nodes), *next = NULL; node; node = next) {
        next = TAILQ_NEXT(node, entry);
        node_free(node);
    }
    bool had_calls = !TAILQ_EMPTY(&redis->calls);
    call_fail_all(redis);
    return had_calls;
}

void redis_free(struct redis *redis)
{
    redis->topology->free(redis->topology);
    timer_stop(&redis->review);
    timer_stop(&redis->tick);
    SSL_CTX_free(redis->login.tls_context);
    redis_url_free(&redis->url);
    free(redis->refusal);
    free(redis);
}

bool redis_is_ready(const struct redis *redis, struct buffer *why)
{
    int64_t now_ms = clock_now_ms();
    for (int bucket = 0; bucket < BUCKET_COUNT; bucket++) {
        const struct node *node = client_usable_primary(redis, bucket_slot(bucket), why);
        if (!node) {
            return false;
        }
        const char *fault = NULL;
        if (now_ms < node->grace_ends_ms) {
            fault = "has just started. Nothing is granted until its restart grace is over, so that "
                    "live leases can be restored";
        } else if (!node->has_listened) {
            fault = "has not yet confirmed the subscription to hints";
        } else if (!confirm_is_possible(node)) {
            fault = "lacks replicas that must confirm its writes";
        }
        if (fault) {
            if (why) {
                buffer_format(why, "Redis at %s %s.", node->name, fault);
            }
            return false;
        }
    }
    return true;
}

void redis_doubt_bucket(struct redis *redis, int bucket)
{
    redis->served_by[bucket][0] = '\0';
}

int redis_slot_of(const struct redis *redis, struct slice key)
{
    bool alike =
        redis->has_served && client_mixes_slots(redis) && redis->settings->connections == 1;
    return alike ? 0 : slot_of(key);
}

const char *redis_topology_name(const struct redis *redis)
{
    return redis->topology->name;
}

void redis_describe(const struct redis *redis, struct buffer *out)
{
    for (size_t i = 0; i < redis->url.address_count; i++) {
        char *name = address_format(&redis->url.addresses[i]);
        buffer_format(out, "%s%s", i ? "," : "", name);
        free(name);
    }
}
