#include "store/lease/recovery.h"

#include "base/clock.h"
#include "base/memory.h"
#include "store/lease/lease.h"
#include "store/lease/queue.h"
#include "store/redis/pack.h"

#include <stdlib.h>

static struct ledger_script restore_script = {
    .script = {.file = "lease_restore.lua", .flags = SCRIPT_IDEMPOTENT | SCRIPT_URGENT}};

struct restoration {
    struct redis *redis;
    int bucket;
};

/* A holder whose lease Redis refuses to take back hears so at its next renewal. */
static void restored_cb(void *context, const struct verdict *verdict)
{
    struct restoration *restoration = context;
    if (outcome_is_failure(verdict->status.outcome)) {
        redis_doubt_bucket(restoration->redis, restoration->bucket);
    }
    free(restoration);
}

static void restore(const struct lease *lease, struct redis *redis, int64_t left_ms)
{
    struct buffer request = {0};
    struct buffer options = {0};
    struct restoration *restoration = memory_alloc(sizeof *restoration);
    *restoration = (struct restoration){redis, bucket_of(lease->name)};
    lease_pack_request(&request, lease);
    pack_number(&options, lease->fence);
    pack_number(&options, left_ms);
    pack_number(&options, lease->limit);
    ledger_run_on(lease->store, redis,
                  &(struct ledger_op){&restore_script, lease->name, buffer_slice(&request),
                                      buffer_slice(&options), CALL_ADMITTED},
                  restored_cb, restoration);
    buffer_free(&request);
    buffer_free(&options);
}

void recovery_restore(struct store *store, struct redis *redis, const bool buckets[BUCKET_COUNT])
{
    int64_t now_ms = clock_now_ms();
    for (const struct lease *lease = store->leases; lease; lease = lease->hh.next) {
        if (lease->state == LEASE_HOLDING && lease->gone_by_ms > now_ms &&
            buckets[bucket_of(lease->name)] &&
            ledger_uses_redlock(store, lease->name) == (redis != store_redis(store))) {
            restore(lease, redis, lease->gone_by_ms - now_ms);
        }
    }
    queue_poll_all(store);
}
