/* One step through a bucket's names; see store/scripts/bucket_scan.lua. */
#pragma once

#include "store/internal.h"

struct scan_position {
    int bucket;
    char cursor[24]; /* empty before the first step, and again after the last */
};

enum {
    SCAN_FIRST_NAME = 2 /* the index in a reply */
};

void scan_step(struct store *store, struct redis *redis, const struct scan_position *position,
               struct slice pattern, bool sweep, call_cb *done, void *context);

/* Takes the cursor from a step's reply, and returns whether the bucket has more. */
bool scan_advance(struct scan_position *position, const redisReply *reply);
