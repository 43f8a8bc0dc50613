/*
 * The store: leases (leases.h) and sessions (sessions.h), kept in Redis.
 *
 * Every operation reports through a callback, which runs from the loop and never from inside the
 * call that started it. What a callback is given lasts until it returns. Unless an operation says
 * otherwise, it copies what it needs of its arguments.
 */
#pragma once

#include "base/buffer.h"
#include "base/outcome.h"
#include "store/settings.h"

struct store;

/* Redis cannot be used until someone changes its settings or ours. The store keeps trying. */
typedef void store_refused_cb(void *context, const char *why, bool was_ever_ready);

/* For operations that have no result beyond how they ended and, for some, a count. */
typedef void store_done_cb(void *context, struct status status, int64_t count);

struct page_request {
    struct slice prefix;
    struct slice cursor; /* from the page before, or empty. Any bytes are safe here */
    size_t count;
};

/* `cursor` is empty after the last page. */
typedef void page_cb(void *context, struct status status, struct slice cursor);

/* Connects in the background. Returns NULL with a message if a URL or a file is unusable. */
struct store *store_open(const struct store_settings *settings, store_refused_cb *refused,
                         void *context, struct buffer *error);

/* Whether it can grant now. If not, adds the reason to `why`. */
bool store_is_ready(struct store *store, struct buffer *why);

const char *store_topology_name(const struct store *store);

/* The servers that it uses, without credentials. */
void store_describe(const struct store *store, struct buffer *out);

/* Turns waiters away, detaches watchdogs, and stops its own background work. */
void store_drain(struct store *store);

/* Whether Redis has been told of all the waiters that left. */
bool store_is_drained(const struct store *store);

/* Fails every operation under way. Only lease_hang_up may be called after. Both accept NULL. */
void store_stop(struct store *store);
void store_free(struct store *store);
