/*
 * Restoring the leases that this instance last granted or renewed, on a server that may have lost
 * them. No instance grants on a server during its restart grace, which gives all of them the time.
 */
#pragma once

#include "store/internal.h"

void recovery_restore(struct store *store, struct redis *redis, const bool buckets[BUCKET_COUNT]);
