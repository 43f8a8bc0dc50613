/* What the files of the store share. */
#pragma once

#include "base/loop.h"
#include "store/redis/redis.h"
#include "store/store.h"

#include <sys/queue.h>

struct store {
    const struct store_settings *settings;
    char instance[REDIS_INSTANCE_LENGTH + 1];
    /* The main deployment, then the RedLock servers. */
    struct redis *servers[1 + STORE_MAX_REDLOCK_NODES];
    size_t server_count;
    struct redis_settings redlock_settings;
    struct bucket_keys {
        char *leases, *index, *principals;
    } keys[BUCKET_COUNT];

    struct lease *leases;                /* a hash table by serial */
    struct queue *queues;                /* a hash table by name */
    struct session_copy *session_copies; /* a hash table by key, oldest first */
    uint64_t last_serial;
    STAILQ_HEAD(, receipt) receipts;
    struct timer receipts_due;
    struct lease_sweeper *lease_sweepers; /* one for each server */
    struct principal_sweeper *principal_sweeper;

    store_refused_cb *refused;
    void *context;
    struct timer format_check;
    bool format_known;
    char *format_fault; /* or NULL */
    bool was_ever_ready, draining;
};

static inline struct redis *store_redis(const struct store *store)
{
    return store->servers[0];
}
