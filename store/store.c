#include "base/crypto.h"
#include "base/memory.h"
#include "store/internal.h"
#include "store/lease/lease.h"
#include "store/lease/queue.h"
#include "store/lease/receipts.h"
#include "store/lease/recovery.h"
#include "store/lease/sweep.h"
#include "store/lease/watchdog.h"
#include "store/session/cache.h"
#include "store/session/principals.h"

#include <stdlib.h>

enum {
    FORMAT_RETRY_MS = 100
};

static struct script format_script = {.file = "format_check.lua", .flags = SCRIPT_HARMLESS};

static void format_checked_cb(void *context, const struct call_result *result)
{
    struct store *store = context;
    long long stored = reply_integer_at(result->reply, 0);
    long long own = reply_integer_at(result->reply, 1);
    free(store->format_fault);
    store->format_fault = NULL;
    store->format_known = result->reply && stored <= own;
    if (!result->reply) {
        store->format_fault = memory_strdup(result->status.detail);
        timer_start(&store->format_check, FORMAT_RETRY_MS);
    } else if (stored > own) {
        store->format_fault = memory_format(
            "The data under the key prefix \"%s\" is in format %lld, from a newer holdfast. This "
            "one knows format %lld: upgrade it.",
            store->settings->redis.key_prefix, stored, own);
        store->refused(store->context, store->format_fault, store->was_ever_ready);
    }
}

/* Scripts check the format of all that they read. This check only says so sooner. */
static void format_check_cb(struct timer *timer)
{
    struct store *store = CONTAINER_OF(timer, struct store, format_check);
    char *key = memory_format("%s:format", store->settings->redis.key_prefix);
    struct call *call = call_new(&format_script, slot_of(slice_of(key)));
    call_add_key(call, slice_of(key));
    call_submit(call, store_redis(store), format_checked_cb, store);
    free(key);
}

static void replaced_cb(void *context, struct redis *redis, const bool buckets[BUCKET_COUNT])
{
    recovery_restore(context, redis, buckets);
}

static void hinted_cb(void *context, struct slice message)
{
    ledger_take_hint(context, message);
}

static void resubscribed_cb(void *context)
{
    queue_poll_all(context);
    watchdog_check_all(context);
}

static void refused_cb(void *context, const char *why)
{
    struct store *store = context;
    store->refused(store->context, why, store->was_ever_ready);
}

static bool add_server(struct store *store, const char *url, const struct redis_settings *settings,
                       struct buffer *error)
{
    static const struct redis_handlers handlers = {replaced_cb, hinted_cb, resubscribed_cb,
                                                   refused_cb};
    struct redis *redis = redis_open(
        &(struct redis_options){url, settings, store->instance, &handlers, store}, error);
    if (redis) {
        store->servers[store->server_count++] = redis;
    }
    return redis != NULL;
}

static void name_keys(struct store *store)
{
    const char *prefix = store->settings->redis.key_prefix;
    for (int bucket = 0; bucket < BUCKET_COUNT; bucket++) {
        store->keys[bucket] = (struct bucket_keys){
            .leases = memory_format("%s:%s:leases", prefix, bucket_tag(bucket)),
            .index = memory_format("%s:%s:index", prefix, bucket_tag(bucket)),
            .principals = memory_format("%s:%s:principals", prefix, bucket_tag(bucket)),
        };
    }
}

struct store *store_open(const struct store_settings *settings, store_refused_cb *refused,
                         void *context, struct buffer *error)
{
    struct store *store = memory_zeroed(sizeof *store);
    store->settings = settings;
    store->refused = refused;
    store->context = context;
    char id[CRYPTO_ID_LENGTH + 1];
    crypto_new_id(id);
    memcpy(store->instance, id, REDIS_INSTANCE_LENGTH);
    name_keys(store);
    receipts_init(store);
    timer_init(&store->format_check, format_check_cb);
    /* A majority decides, so nothing waits for a RedLock server that is down. */
    store->redlock_settings = settings->redis;
    store->redlock_settings.max_wait_ms = 0;

    bool opened = add_server(store, settings->url, &settings->redis, error);
    for (size_t i = 0; opened && i < settings->redlock_count; i++) {
        opened = add_server(store, settings->redlock_urls[i], &store->redlock_settings, error);
    }
    if (!opened) {
        store_stop(store);
        store_free(store);
        return NULL;
    }
    timer_defer(&store->format_check);
    sweep_start(store);
    principals_sweep_start(store);
    return store;
}

bool store_is_ready(struct store *store, struct buffer *why)
{
    if (store->draining) {
        buffer_add_text(why, "The service is stopping.");
        return false;
    }
    if (!redis_is_ready(store_redis(store), why)) {
        return false;
    }
    if (!store->format_known) {
        buffer_add_text(why, store->format_fault ? store->format_fault : "Still starting.");
        return false;
    }
    size_t count = store->server_count - 1;
    size_t ready = 0;
    for (size_t i = 1; i <= count; i++) {
        ready += redis_is_ready(store->servers[i], NULL);
    }
    if (count && ready <= count / 2) {
        buffer_format(why, "Only %zu of the %zu RedLock servers are ready.", ready, count);
        return false;
    }
    store->was_ever_ready = true;
    return true;
}

const char *store_topology_name(const struct store *store)
{
    return redis_topology_name(store_redis(store));
}

void store_describe(const struct store *store, struct buffer *out)
{
    for (size_t i = 0; i < store->server_count; i++) {
        buffer_add_text(out, i == 0 ? "" : i == 1 ? ", with locks on " : " ");
        redis_describe(store->servers[i], out);
    }
}

void store_drain(struct store *store)
{
    store->draining = true;
    lease_drain_all(store);
}

bool store_is_drained(const struct store *store)
{
    return !lease_any_leaving(store);
}

void store_stop(struct store *store)
{
    if (!store) {
        return;
    }
    store_drain(store);
    /* A call that fails on one server may start one on another, which must fail too. */
    for (bool failed_some = true; failed_some;) {
        failed_some = false;
        for (size_t i = 0; i < store->server_count; i++) {
            failed_some |= redis_stop(store->servers[i]);
        }
    }
    receipts_send(store);
    lease_free_all(store);
}

void store_free(struct store *store)
{
    if (!store) {
        return;
    }
    for (size_t i = 0; i < store->server_count; i++) {
        redis_free(store->servers[i]);
    }
    sweep_free(store);
    principals_sweep_free(store);
    cache_clear(store);
    timer_stop(&store->format_check);
    for (int bucket = 0; bucket < BUCKET_COUNT; bucket++) {
        free(store->keys[bucket].leases);
        free(store->keys[bucket].index);
        free(store->keys[bucket].principals);
    }
    free(store->format_fault);
    free(store);
}
