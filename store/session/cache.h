/*
 * Copies of the data of sessions that were read lately. A read still goes to Redis, which leaves
 * the data out of its reply if the copy has the session's version. So a copy is never served stale,
 * and nothing has to tell the cache of a change.
 */
#pragma once

#include "base/hash.h"
#include "store/internal.h"
#include "store/sessions.h"

struct session_copy {
    UT_hash_handle hh;
    struct digest key;
    int holders; /* the cache, and reads under way */
    char version[SESSION_VERSION_SIZE];
    size_t size;
    char data[];
};

/* Returns NULL, or a copy that lasts until the caller lets go of it. */
struct session_copy *cache_hold(struct store *store, const struct digest *key);
void cache_let_go(struct session_copy *copy);

/* Makes room by dropping the oldest copies. */
void cache_keep(struct store *store, const struct digest *key, const struct session *session);
void cache_drop(struct store *store, const struct digest *key);
void cache_clear(struct store *store);
