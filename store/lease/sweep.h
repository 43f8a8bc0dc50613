/*
 * Removing what has expired on names that nobody asks about. Each instance walks the buckets at a
 * slow, fixed pace, and faster while it is finding things to remove.
 */
#pragma once

#include "store/internal.h"

void sweep_start(struct store *store);

/* Once no call is under way. */
void sweep_free(struct store *store);
