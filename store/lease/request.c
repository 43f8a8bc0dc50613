#include "store/lease/request.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/metrics.h"
#include "store/lease/encoding.h"
#include "store/lease/queue.h"
#include "store/lease/redlock.h"
#include "store/lease/watchdog.h"
#include "store/redis/pack.h"

enum {
    RESUME_RETRY_MS = 200,
    MOST_STALE_GRANTS = 3,
};

static struct ledger_script acquire_script = {
    .script = {.file = "lease_cycle.lua", .flags = SCRIPT_IDEMPOTENT | SCRIPT_BATCHED}};
static struct ledger_script renew_script = {
    .script = {.file = "lease_renew.lua",
               .flags = SCRIPT_IDEMPOTENT | SCRIPT_URGENT | SCRIPT_BATCHED},
    .needs_majority = true};

static void answered_cb(void *context, const struct verdict *verdict);

static enum call_pace pace_of(const struct lease *lease)
{
    if (lease->sent) {
        return CALL_ADMITTED;
    }
    /* It can only join the queue, and the next release is about to leave for Redis. */
    bool will_queue = lease->wait_ends_ms && queue_is_brisk(lease->store, lease->name) &&
                      !ledger_uses_redlock(lease->store, lease->name) &&
                      terms_decode(buffer_slice(&lease->terms)).mode != LEASE_REENTRANT;
    return will_queue ? CALL_UNHURRIED : CALL_NEW;
}

static void send_acquire(struct lease *lease)
{
    struct store *store = lease->store;
    bool redlock = ledger_uses_redlock(store, lease->name);
    bool may_wait = lease->wait_ends_ms != 0;
    if (redlock && lease->sent) {
        uint64_t attempt = (lease->ticket + 1) % (1U << TICKET_ATTEMPT_BITS);
        lease->ticket = lease->serial << TICKET_ATTEMPT_BITS | attempt;
    }
    struct buffer packed = {0};
    lease_pack_request(&packed, lease);
    size_t request_size = packed.size;
    int64_t age_ms = lease->sent && !redlock ? clock_now_ms() - lease->started_ms : 0;
    pack_number(&packed, age_ms + store->settings->redis.timeout_ms);
    pack_number(&packed, lease->limit);
    pack_byte(&packed, may_wait && !redlock);
    pack_byte(&packed, lease->id_is_new && !lease->sent);
    pack_byte(&packed, lease->sent && !redlock);
    struct ledger_op op = {&acquire_script, lease->name, slice_make(packed.bytes, request_size),
                           slice_skip(buffer_slice(&packed), request_size), pace_of(lease)};
    lease->calling = lease->sent = true;
    if (redlock) {
        redlock_acquire(store, &op, &(struct redlock_claim){lease->id, lease->ticket, may_wait},
                        answered_cb, lease);
    } else {
        ledger_run(store, &op, answered_cb, lease);
    }
    buffer_free(&packed);
}

void request_send_renewal(struct lease *lease, int64_t fence, verdict_cb *done)
{
    struct buffer options = {0};
    pack_number(&options, (int64_t)lease->ticket);
    pack_number(&options, lease->ttl_ms);
    pack_number(&options, fence);
    lease->calling = true;
    ledger_run(lease->store,
               &(struct ledger_op){&renew_script, lease->name, lease->id, buffer_slice(&options),
                                   CALL_ADMITTED},
               done, lease);
    buffer_free(&options);
}

void request_resume(struct lease *lease)
{
    if (lease->calling) {
        return;
    }
    if (lease->renewal) {
        request_send_renewal(lease, 0, answered_cb);
    } else {
        send_acquire(lease);
    }
}

static struct status busy(const struct lease *lease)
{
    return (struct status){lease->name.bytes[0] == LEASE_LOCK ? OUTCOME_LOCKED : OUTCOME_NO_PERMITS,
                           NULL};
}

/* Fires when the wait ends, or sooner to ask again after a failure. */
static void waited_cb(struct timer *timer)
{
    struct lease *lease = CONTAINER_OF(timer, struct lease, timer);
    if (clock_now_ms() >= lease->wait_ends_ms) {
        lease_leave(lease, busy(lease));
    } else {
        lease_set_timer(lease, waited_cb, lease->wait_ends_ms);
        request_resume(lease);
    }
}

static void take_place(struct lease *lease, int64_t place)
{
    bool first = lease->state == LEASE_ASKING;
    lease->state = LEASE_WAITING;
    if (first || place != lease->place) {
        lease->place = place;
        queue_join(lease);
    }
    if (lease->store->draining) {
        lease_give_up(lease, (struct status){OUTCOME_UNAVAILABLE, "The service is stopping."});
    } else if (first) {
        lease->queued_us = clock_now_us();
        lease_set_timer(lease, waited_cb, lease->wait_ends_ms);
        lease_tell(lease, LEASE_QUEUED, (struct status){0});
    }
}

static void refuse(struct lease *lease, struct status status, bool may_own)
{
    if (may_own && !lease->renewal) {
        lease_give_up(lease, status);
    } else {
        lease_tell(lease, LEASE_REFUSED, status);
        lease_forget(lease);
    }
}

static void take_grant(struct lease *lease, const struct verdict *verdict)
{
    if (verdict->payload.size) {
        struct slice terms = verdict->payload;
        lease->ttl_ms = unpack_number(&terms);
        lease->terms.size = 0;
        buffer_add(&lease->terms, terms);
    }
    lease->fence = verdict->number;
    lease->limit = verdict->limit;
    /* A lease that was mostly spent before its grant was confirmed is of no use, or worse. */
    if (watchdog_note_confirmation(lease, verdict) < lease->ttl_ms / 3) {
        if (++lease->stale_grants < MOST_STALE_GRANTS) {
            request_resume(lease);
        } else {
            refuse(lease,
                   (struct status){OUTCOME_UNKNOWN, "Redis takes too long to confirm a lease this "
                                                    "short. Ask for a longer ttl."},
                   true);
        }
        return;
    }
    if (lease->queued_us) {
        int64_t now_us = clock_now_us();
        histogram_observe(&metrics.wait_duration, now_us - lease->queued_us);
        queue_leave_granted(lease, now_us);
    }
    lease->adopted = verdict->word == WORD_HELD;
    metrics.grants += !lease->adopted;
    watchdog_start(lease, lease->adopted ? LEASE_KEPT : LEASE_GRANTED);
}

static void take_failure(struct lease *lease, struct status status)
{
    /* One that got into the queue waits by choice, also for Redis to come back. */
    if (lease->state == LEASE_WAITING) {
        int64_t retry_ms = clock_now_ms() + RESUME_RETRY_MS;
        lease_set_timer(lease, waited_cb,
                        retry_ms < lease->wait_ends_ms ? retry_ms : lease->wait_ends_ms);
    } else {
        refuse(lease, status, status.outcome == OUTCOME_UNKNOWN || lease->stale_grants);
    }
}

static void take_verdict(struct lease *lease, const struct verdict *verdict)
{
    switch (verdict->word) {
    case WORD_GRANTED:
    case WORD_JOINED:
    case WORD_HELD:
        take_grant(lease, verdict);
        break;
    case WORD_QUEUED:
        take_place(lease, verdict->number);
        break;
    case WORD_BUSY:
        refuse(lease, busy(lease), false);
        break;
    case WORD_MOVED:
        refuse(lease,
               (struct status){OUTCOME_CANCELLED,
                               "A newer request for this lease id has taken this one's place."},
               false);
        break;
    case WORD_RELEASED:
    case WORD_BROKEN:
        refuse(lease, (struct status){OUTCOME_CANCELLED, "The lease ended as it was granted."},
               false);
        break;
    default:
        if (outcome_is_failure(verdict->status.outcome)) {
            take_failure(lease, verdict->status);
        } else {
            refuse(lease, verdict->status, false);
        }
    }
}

static void answered_cb(void *context, const struct verdict *verdict)
{
    struct lease *lease = context;
    if (!lease_call_returned(lease)) {
        return;
    }
    struct store *store = lease->store;
    uint64_t ticket = lease->ticket;
    struct verdict event = lease->early_event;
    lease->early_event.word = WORD_OK;
    if (event.word == WORD_GRANTED && verdict->word == WORD_QUEUED) {
        /* Either may be the newer, and only Redis knows. */
        send_acquire(lease);
        take_place(lease, verdict->number);
        return;
    }
    take_verdict(lease, verdict);
    if (event.word != WORD_OK && event.word != WORD_GRANTED) {
        lease_take_event(store, ticket, &event);
    }
}

void request_take_event(struct lease *lease, const struct verdict *event)
{
    if (!lease->calling) {
        take_verdict(lease, event);
    } else if (event->word == WORD_PROBLEM && !lease->renewal) {
        /* The call under way may put it back in the queue. */
        lease_give_up(lease, event->status);
    } else {
        lease->early_event = *event;
    }
}

uint64_t lease_acquire(struct store *store, const struct lease_request *request, lease_cb *tell,
                       void *context)
{
    struct lease *lease = lease_new(store, request, tell, context);
    request_resume(lease);
    return lease->serial;
}

uint64_t lease_renew(struct store *store, const struct lease_request *request, lease_cb *tell,
                     void *context)
{
    struct lease *lease = lease_new(store, request, tell, context);
    lease->renewal = true;
    request_resume(lease);
    return lease->serial;
}
