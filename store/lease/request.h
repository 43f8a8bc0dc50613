/* Acquiring and renewing: from a client's request to its answer. */
#pragma once

#include "store/lease/lease.h"

/* Asks Redis again for a waiter whose place there is in doubt. Harmless if it is still queued. */
void request_resume(struct lease *lease);

/* For a lease that is ASKING or WAITING. */
void request_take_event(struct lease *lease, const struct verdict *event);

/* Runs the renewal script. A watchdog's renewal gives the fence; a client's gives 0. */
void request_send_renewal(struct lease *lease, int64_t fence, verdict_cb *done);
