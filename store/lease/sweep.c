#include "store/lease/sweep.h"

#include "base/crypto.h"
#include "base/memory.h"
#include "store/lease/ledger.h"
#include "store/lease/queue.h"
#include "store/lease/scan.h"

#include <stdlib.h>

enum {
    PACE_MS = 100,
    BUSY_PACE_MS = 5,
};

struct lease_sweeper {
    struct store *store;
    struct redis *redis;
    struct scan_position position;
    struct timer timer;
};

static void swept_cb(void *context, const struct call_result *result)
{
    struct lease_sweeper *sweeper = context;
    bool found = reply_integer_at(result->reply, 1) > 0;
    for (size_t i = SCAN_FIRST_NAME; i < reply_count(result->reply); i++) {
        struct slice name = reply_text_at(result->reply, i);
        if (!queue_length(sweeper->store, name)) {
            ledger_tidy(sweeper->store, sweeper->redis, name, NULL, NULL);
        }
    }
    if (!scan_advance(&sweeper->position, result->reply)) {
        sweeper->position.bucket = (sweeper->position.bucket + 1) % BUCKET_COUNT;
    }
    timer_start(&sweeper->timer, found ? BUSY_PACE_MS : PACE_MS);
}

static void step_cb(struct timer *timer)
{
    struct lease_sweeper *sweeper = CONTAINER_OF(timer, struct lease_sweeper, timer);
    if (!sweeper->store->draining) {
        scan_step(sweeper->store, sweeper->redis, &sweeper->position, slice_of("[LS]*"), true,
                  swept_cb, sweeper);
    }
}

void sweep_start(struct store *store)
{
    store->lease_sweepers = memory_zeroed(store->server_count * sizeof *store->lease_sweepers);
    for (size_t i = 0; i < store->server_count; i++) {
        struct lease_sweeper *sweeper = &store->lease_sweepers[i];
        sweeper->store = store;
        sweeper->redis = store->servers[i];
        sweeper->position.bucket = (int)crypto_random_below(BUCKET_COUNT);
        timer_init(&sweeper->timer, step_cb);
        timer_start(&sweeper->timer, PACE_MS);
    }
}

void sweep_free(struct store *store)
{
    for (size_t i = 0; store->lease_sweepers && i < store->server_count; i++) {
        timer_stop(&store->lease_sweepers[i].timer);
    }
    free(store->lease_sweepers);
}
