/*
 * This instance's waiters on one name, in the order of their places in Redis's queue.
 *
 * A release through this instance grants in its own reply, and one through another sends a hint.
 * Hints can be lost and expiry sends none, so each name with waiters is also polled, on one timer
 * for them all. Polling is also how this instance shows others that it is alive.
 */
#pragma once

#include "store/lease/lease.h"

/* Puts the lease last among its name's waiters, also if it was among them already. */
void queue_join(struct lease *lease);

/* Does nothing for a lease that is not waiting. */
void queue_leave(struct lease *lease);
void queue_leave_granted(struct lease *lease, int64_t now_us);

/* Whether the name is passing quickly from waiter to waiter, and only among this instance's. */
bool queue_is_brisk(struct store *store, struct slice name);

/* Has the name polled within this time, if anyone here waits for it. */
void queue_wake(struct store *store, struct slice name, int64_t delay_ms);

/* Polls the name now, whether or not anyone here waits for it. */
void queue_poll(struct store *store, struct slice name);

size_t queue_length(struct store *store, struct slice name);

void queue_poll_all(struct store *store);
