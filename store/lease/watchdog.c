#include "store/lease/watchdog.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/metrics.h"
#include "store/lease/audit.h"
#include "store/lease/redlock.h"
#include "store/lease/request.h"

enum {
    LONGEST_RETRY_MS = 100
};

static int64_t lost_at_ms(const struct lease *lease)
{
    return lease->valid_until_ms - lease->ttl_ms / 6;
}

int64_t watchdog_note_confirmation(struct lease *lease, const struct verdict *verdict)
{
    int64_t now_ms = clock_now_ms();
    lease->valid_until_ms = verdict->sent_ms + lease->ttl_ms;
    if (ledger_uses_redlock(lease->store, lease->name)) {
        lease->valid_until_ms -= redlock_drift_ms(lease->ttl_ms);
    }
    lease->gone_by_ms = now_ms + 1 + lease->ttl_ms;
    return lease->valid_until_ms - now_ms;
}

static void expired_cb(struct timer *timer)
{
    lease_forget(CONTAINER_OF(timer, struct lease, timer));
}

void watchdog_detach(struct lease *lease)
{
    lease_tell(lease, LEASE_DETACHED, (struct status){0});
    lease_set_timer(lease, expired_cb, lease->gone_by_ms);
}

static void report_lost(struct lease *lease, const char *reason)
{
    if (lease->tell) {
        metrics.leases_lost++;
        audit_log("lease_lost", lease->name, lease->fence, reason);
        lease_tell(lease, LEASE_LOST, (struct status){OUTCOME_NOT_HELD, reason});
    }
}

void watchdog_take_event(struct lease *lease, const struct verdict *event)
{
    if (event->word == WORD_GRANTED) {
        return;
    }
    if (event->word == WORD_RELEASED) {
        lease_tell(lease, LEASE_RELEASED, (struct status){0});
    } else if (event->word == WORD_MOVED) {
        lease_tell(lease, LEASE_DETACHED, (struct status){0});
    } else {
        report_lost(lease, event->word == WORD_BROKEN ? "broken" : "not_held");
    }
    lease_forget(lease);
}

static void due_cb(struct timer *timer);

static void schedule(struct lease *lease, int64_t renew_ms)
{
    lease_set_timer(lease, due_cb, renew_ms < lost_at_ms(lease) ? renew_ms : lost_at_ms(lease));
}

static void schedule_next(struct lease *lease)
{
    schedule(lease, lease->valid_until_ms - lease->ttl_ms + lease->ttl_ms / 3);
}

static void renewed_cb(void *context, const struct verdict *verdict)
{
    struct lease *lease = context;
    if (!lease_call_returned(lease)) {
        return;
    }
    bool failed = outcome_is_failure(verdict->status.outcome);
    if (!failed && verdict->word != WORD_HELD) {
        watchdog_take_event(lease, verdict);
        return;
    }
    if (!failed) {
        watchdog_note_confirmation(lease, verdict);
    }
    if (!lease->tell) {
        watchdog_detach(lease);
    } else if (failed) {
        int64_t pause_ms = lease->ttl_ms / 20;
        schedule(lease,
                 clock_now_ms() + (pause_ms < LONGEST_RETRY_MS ? pause_ms : LONGEST_RETRY_MS));
    } else {
        schedule_next(lease);
        lease_tell(lease, LEASE_RENEWED, (struct status){0});
    }
}

static void due_cb(struct timer *timer)
{
    struct lease *lease = CONTAINER_OF(timer, struct lease, timer);
    if (clock_now_ms() >= lost_at_ms(lease)) {
        /* It is not released: its holder needs the time that is left to stop. */
        report_lost(lease, "unconfirmed");
        watchdog_detach(lease);
    } else {
        schedule(lease, INT64_MAX);
        request_send_renewal(lease, lease->fence, renewed_cb);
    }
}

void watchdog_start(struct lease *lease, enum lease_event event)
{
    lease->state = LEASE_HOLDING;
    lease_tell(lease, event, (struct status){0});
    if (lease->tell && !lease->store->draining) {
        schedule_next(lease);
    } else {
        watchdog_detach(lease);
    }
}

void watchdog_check_all(struct store *store)
{
    for (struct lease *lease = store->leases; lease; lease = lease->hh.next) {
        if (lease->state == LEASE_HOLDING && lease->tell && !lease->calling) {
            schedule(lease, clock_now_ms());
        }
    }
}
