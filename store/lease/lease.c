#include "store/lease/lease.h"

#include "base/clock.h"
#include "base/duration.h"
#include "base/memory.h"
#include "store/lease/encoding.h"
#include "store/lease/queue.h"
#include "store/lease/request.h"
#include "store/lease/watchdog.h"
#include "store/redis/pack.h"

#include <stdlib.h>

enum {
    LEAVE_RETRY_MS = 250,
    /* After this, a grant is left to expire, and a place in the queue goes when it is served. */
    LEAVE_PATIENCE_MS = 5 * 60 * 1000,
};

static struct lease *find(struct store *store, uint64_t serial)
{
    struct lease *lease = NULL;
    HASH_FIND(hh, store->leases, &serial, sizeof serial, lease);
    return lease;
}

struct lease *lease_new(struct store *store, const struct lease_request *request, lease_cb *tell,
                        void *context)
{
    struct buffer name = {0};
    name_encode(&name, &request->name);
    int64_t now_ms = clock_now_ms();
    struct lease *lease = memory_alloc(sizeof *lease + name.size + request->id.size);
    *lease = (struct lease){
        .serial = ++store->last_serial,
        .store = store,
        .tell = tell,
        .context = context,
        .id_is_new = request->id_is_new,
        .hold = request->hold,
        .release_on_close = request->release_on_close,
        .started_ms = now_ms,
        .limit = request->limit,
        .ttl_ms = request->terms.ttl_ms,
        .name = buffer_slice(&name),
        .id = request->id,
    };
    lease->ticket = lease->serial << TICKET_ATTEMPT_BITS;
    if (request->wait_ms) {
        /* A millisecond more, since `now_ms` is rounded down. */
        lease->wait_ends_ms =
            now_ms + 1 +
            (request->wait_ms == DURATION_FOREVER ? DURATION_MAX_MS : request->wait_ms);
    }
    char *end = lease->bytes;
    slice_keep(&lease->name, &end);
    slice_keep(&lease->id, &end);
    buffer_free(&name);
    terms_encode(&lease->terms, &request->terms);
    timer_init(&lease->timer, NULL);
    HASH_ADD(hh, store->leases, serial, sizeof lease->serial, lease);
    return lease;
}

void lease_set_timer(struct lease *lease, timer_cb *fire, int64_t due_ms)
{
    lease->timer.fire = fire;
    timer_start_at(&lease->timer, due_ms);
}

void lease_pack_request(struct buffer *out, const struct lease *lease)
{
    pack_number(out, (int64_t)lease->ticket);
    pack_number(out, lease->ttl_ms);
    pack_text(out, lease->id);
    buffer_add(out, buffer_slice(&lease->terms));
}

void lease_tell(struct lease *lease, enum lease_event event, struct status status)
{
    lease_cb *tell = lease->tell;
    if (!tell) {
        return;
    }
    bool starts = event == LEASE_GRANTED || event == LEASE_KEPT;
    if (event != LEASE_QUEUED && event != LEASE_RENEWED && !(starts && lease->hold)) {
        lease->tell = NULL;
    }
    int64_t left_ms = lease->valid_until_ms - clock_now_ms();
    struct lease_news news = {
        .event = event,
        .status = status,
        .is_last = !lease->tell,
        .hold = lease->hold,
        .name = name_decode(lease->name),
        .id = lease->id,
        .terms = terms_decode(buffer_slice(&lease->terms)),
        .fence = lease->fence,
        .expires_in_ms = left_ms > 0 ? left_ms : 0,
    };
    news.terms.ttl_ms = lease->ttl_ms;
    tell(lease->context, &news);
}

static void release_memory(struct lease *lease)
{
    buffer_free(&lease->terms);
    free(lease);
}

void lease_forget(struct lease *lease)
{
    queue_leave(lease);
    timer_stop(&lease->timer);
    HASH_DEL(lease->store->leases, lease);
    lease->state = LEASE_FORGOTTEN;
    if (!lease->calling) {
        release_memory(lease);
    }
}

static void abandon_cb(struct timer *timer);

static void abandoned_cb(void *context, const struct verdict *verdict)
{
    struct lease *lease = context;
    lease->calling = false;
    bool failed = outcome_is_failure(verdict->status.outcome);
    lease_tell(lease, LEASE_REFUSED, failed ? verdict->status : lease->refusal);
    int64_t now_ms = clock_now_ms();
    if (failed && now_ms < lease->gone_by_ms) {
        lease_set_timer(lease, abandon_cb, now_ms + LEAVE_RETRY_MS);
    } else {
        lease_forget(lease);
    }
}

static void abandon_cb(struct timer *timer)
{
    struct lease *lease = CONTAINER_OF(timer, struct lease, timer);
    lease->calling = true;
    ledger_abandon(lease->store, NULL, lease->name, lease->id, lease->ticket, lease->adopted,
                   abandoned_cb, lease);
}

bool lease_call_returned(struct lease *lease)
{
    lease->calling = false;
    if (lease->state == LEASE_FORGOTTEN) {
        release_memory(lease);
        return false;
    }
    if (lease->state == LEASE_LEAVING) {
        abandon_cb(&lease->timer);
        return false;
    }
    return true;
}

void lease_leave(struct lease *lease, struct status refusal)
{
    queue_leave(lease);
    timer_stop(&lease->timer);
    lease->state = LEASE_LEAVING;
    lease->refusal = refusal;
    lease->gone_by_ms = clock_now_ms() + LEAVE_PATIENCE_MS;
    /* The clean-up must not overtake the call that it cleans up after. */
    if (!lease->calling) {
        abandon_cb(&lease->timer);
    }
}

void lease_give_up(struct lease *lease, struct status refusal)
{
    lease_tell(lease, LEASE_REFUSED, refusal);
    lease_leave(lease, (struct status){0});
}

void lease_hang_up(struct store *store, uint64_t serial, bool heard)
{
    static const struct status gone = {OUTCOME_CANCELLED, "The client hung up."};
    struct lease *lease = find(store, serial);
    if (!lease) {
        return;
    }
    if (lease->state == LEASE_HOLDING) {
        bool release = heard ? lease->release_on_close && lease->tell : !lease->adopted;
        watchdog_detach(lease);
        if (release) {
            lease_leave(lease, gone);
        }
    } else if (lease->state == LEASE_LEAVING || lease->renewal) {
        lease_tell(lease, LEASE_REFUSED, gone);
    } else {
        lease_give_up(lease, gone);
    }
}

bool lease_take_event(struct store *store, uint64_t ticket, const struct verdict *event)
{
    struct lease *lease = find(store, ticket >> TICKET_ATTEMPT_BITS);
    if (!lease || lease->ticket != ticket) {
        return false;
    }
    if (lease->state == LEASE_HOLDING) {
        watchdog_take_event(lease, event);
    } else if (lease->state != LEASE_LEAVING) {
        request_take_event(lease, event);
    }
    return true;
}

void lease_drain_all(struct store *store)
{
    /* Newest first, so that no waiter is granted only because the one ahead of it left. */
    struct lease *lease =
        store->leases ? ELMT_FROM_HH(store->leases->hh.tbl, store->leases->hh.tbl->tail) : NULL;
    for (; lease; lease = lease->hh.prev) {
        if (lease->state == LEASE_WAITING) {
            lease_give_up(lease, (struct status){OUTCOME_UNAVAILABLE, "The service is stopping."});
        } else if (lease->state == LEASE_HOLDING) {
            watchdog_detach(lease);
        }
    }
}

bool lease_any_leaving(const struct store *store)
{
    const struct lease *lease = store->leases;
    while (lease && lease->state != LEASE_LEAVING) {
        lease = lease->hh.next;
    }
    return lease != NULL;
}

void lease_free_all(struct store *store)
{
    struct lease *lease = NULL;
    struct lease *next = NULL;
    HASH_ITER (hh, store->leases, lease, next) {
        lease_tell(lease, LEASE_REFUSED,
                   (struct status){OUTCOME_UNAVAILABLE, "The service is stopping."});
        lease_forget(lease);
    }
}
