#include "store/session/cache.h"

#include "base/memory.h"
#include "base/metrics.h"

#include <assert.h>
#include <stdlib.h>

enum {
    /* No one session takes more than this part of the cache. */
    LARGEST_SHARE = 3
};

static struct session_copy *find(const struct store *store, const struct digest *key)
{
    struct session_copy *copy = NULL;
    HASH_FIND(hh, store->session_copies, key, sizeof *key, copy);
    return copy;
}

struct session_copy *cache_hold(struct store *store, const struct digest *key)
{
    struct session_copy *copy = find(store, key);
    if (copy) {
        copy->holders++;
    }
    return copy;
}

void cache_let_go(struct session_copy *copy)
{
    if (copy && --copy->holders == 0) {
        free(copy);
    }
}

static void drop(struct store *store, struct session_copy *copy)
{
    HASH_DEL(store->session_copies, copy);
    metrics.session_cache_bytes -= (int64_t)(sizeof *copy + copy->size);
    cache_let_go(copy);
}

static void shrink_to(struct store *store, int64_t bytes)
{
    while (store->session_copies && metrics.session_cache_bytes > bytes) {
        assert(!store->session_copies->hh.prev); /* which the analyzer cannot tell */
        drop(store, store->session_copies);
    }
}

void cache_drop(struct store *store, const struct digest *key)
{
    struct session_copy *copy = find(store, key);
    if (copy) {
        drop(store, copy);
    }
}

void cache_keep(struct store *store, const struct digest *key, const struct session *session)
{
    int64_t most_bytes = store->settings->session_cache_bytes;
    int64_t bytes = (int64_t)(sizeof(struct session_copy) + session->data.size);
    cache_drop(store, key);
    if (bytes > most_bytes / LARGEST_SHARE) {
        return;
    }
    shrink_to(store, most_bytes - bytes);
    struct session_copy *copy = memory_alloc((size_t)bytes);
    *copy = (struct session_copy){.key = *key, .holders = 1, .size = session->data.size};
    memcpy(copy->version, session->version.bytes, SESSION_VERSION_SIZE);
    memcpy(copy->data, session->data.bytes, copy->size);
    HASH_ADD(hh, store->session_copies, key, sizeof *key, copy);
    metrics.session_cache_bytes += bytes;
}

void cache_clear(struct store *store)
{
    shrink_to(store, 0);
}
