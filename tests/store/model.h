/*
 * What the API promises of one lock or semaphore, as a list of requests in their order of arrival.
 *
 * Each function is called after the rig has run the script of that name. It applies the operation
 * to the model, and holds the answer, the events, the hints and the records against the result.
 *
 * Three things are the scripts' to choose, and are read from Redis and only checked for being
 * allowed: a fence's value; when the waiters of an instance that has stopped polling are dropped;
 * and whether a re-entry at the head of the queue is granted at once or by the next poll.
 */
#pragma once

#include "tests/store/rig.h"

enum {
    /* Below one script's budget, so that every script can finish its work. */
    MODEL_MOST_ENTRIES = 100
};

struct entry {
    struct ask ask; /* its instance and ticket are those of the request that owns it now */
    enum record_state state;
    int64_t born_ms, expires_ms, ttl_ms, fence;
    bool adopted;       /* its owner found it held */
    const char *notice; /* what its instance has yet to hear */
};

struct model {
    const char *name;
    int64_t limit;
    bool configured;
    int64_t last_fence;
    int64_t polled_ms[RIG_INSTANCES];
    struct entry entries[MODEL_MOST_ENTRIES];
    size_t count;
};

/* A request that is held, offered or waiting. */
struct entry *model_find(struct model *model, int id);

/* Whether the scripts may choose what becomes of this request. */
bool model_is_unsure_of(const struct model *model, const struct entry *entry);

/* Releases come first, then acquires in their order. */
void model_batch(struct model *model, const struct ask *asks, size_t count);
void model_renew(struct model *model, const struct ask *ask, int64_t watched_fence);
void model_abandon(struct model *model, const struct ask *ask, bool even_adopted);
/* Ends the leases with this fence, or of this caller. The other is 0. */
void model_end(struct model *model, int instance, int64_t fence, char caller);
void model_configure(struct model *model, int instance, int64_t limit, bool only_create);
void model_poll(struct model *model, const struct ask *oldest);
void model_tidy(struct model *model, int instance);
void model_inspect(const struct model *model);
