/*
 * What this instance remembers of one request for a lease.
 *
 *   ASKING -> WAITING -> HOLDING -> forgotten
 *      \_________\__________\____-> LEAVING -> forgotten
 *
 * request.c takes it as far as HOLDING, with queue.c while it waits. watchdog.c looks after it from
 * there, and it is remembered until it ends, so that recovery.c can restore it. LEAVING removes
 * what it may still own in Redis. At most one script call is under way for it at a time.
 *
 * Redis knows the request by its ticket, which is how events find their way back here.
 */
#pragma once

#include "base/hash.h"
#include "store/lease/ledger.h"

#include <sys/queue.h>

enum {
    /* A ticket is a serial, followed by these bits that count RedLock's attempts. */
    TICKET_ATTEMPT_BITS = 8
};

struct lease {
    uint64_t serial;
    uint64_t ticket;
    UT_hash_handle hh;
    struct store *store;
    enum {
        LEASE_ASKING,
        LEASE_WAITING,
        LEASE_HOLDING,
        LEASE_LEAVING,
        LEASE_FORGOTTEN, /* but for its call */
    } state;
    lease_cb *tell; /* NULL once the last news is out */
    void *context;
    struct timer timer;
    bool calling;
    struct verdict early_event; /* one that came during the call; WORD_OK for none */

    bool renewal, id_is_new, hold, release_on_close;
    bool sent;
    bool adopted; /* an earlier request may have delivered it */
    int stale_grants;
    int64_t started_ms;
    int64_t wait_ends_ms;
    int64_t queued_us;
    int64_t limit;
    struct status refusal; /* to report once LEAVING is done */

    struct queue *queue; /* while WAITING */
    TAILQ_ENTRY(lease) in_queue;
    int64_t place;

    int64_t fence;
    int64_t ttl_ms;
    int64_t valid_until_ms; /* Redis holds it at least this long */
    int64_t gone_by_ms;     /* and at most this long */

    struct slice name, id; /* in `bytes` */
    struct buffer terms;
    char bytes[];
};

struct lease *lease_new(struct store *store, const struct lease_request *request, lease_cb *tell,
                        void *context);

/* Sets what the lease's one timer does next. */
void lease_set_timer(struct lease *lease, timer_cb *fire, int64_t due_ms);

/* Adds the ticket, the ttl, the id and the terms, as a record stores them. */
void lease_pack_request(struct buffer *out, const struct lease *lease);

void lease_tell(struct lease *lease, enum lease_event event, struct status status);

/* For the callback of a lease's call. False if the lease no longer waits for that verdict. */
bool lease_call_returned(struct lease *lease);

/* Removes what the request owns in Redis. A client that is still there is told `refusal` after. */
void lease_leave(struct lease *lease, struct status refusal);

/* Refuses the client now, and then leaves. */
void lease_give_up(struct lease *lease, struct status refusal);

void lease_forget(struct lease *lease);

/* Returns false if no request has this ticket. */
bool lease_take_event(struct store *store, uint64_t ticket, const struct verdict *event);

void lease_drain_all(struct store *store);
bool lease_any_leaving(const struct store *store);
void lease_free_all(struct store *store);
