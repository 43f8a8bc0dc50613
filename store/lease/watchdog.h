/*
 * A lease that is held. If its request holds, it is renewed every third of its ttl, and declared
 * lost while a sixth is still left of what Redis last confirmed. Otherwise it is only remembered
 * until it must have expired.
 */
#pragma once

#include "store/lease/lease.h"

/* Notes that Redis has restarted the lease's ttl, and returns the time that is surely left. */
int64_t watchdog_note_confirmation(struct lease *lease, const struct verdict *verdict);

/* Makes the lease HOLDING, and tells its client with this event. */
void watchdog_start(struct lease *lease, enum lease_event event);

/* Stops renewing. The lease stands until it expires. */
void watchdog_detach(struct lease *lease);

void watchdog_take_event(struct lease *lease, const struct verdict *event);

/* Renews every watched lease now, to learn of ends whose hints were missed. */
void watchdog_check_all(struct store *store);
