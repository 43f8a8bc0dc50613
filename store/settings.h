/* What the store is opened with. The strings belong to the caller, and outlive the store. */
#pragma once

#include "store/redis/settings.h"

#include <stddef.h>

enum {
    STORE_MAX_REDLOCK_NODES = 15
};

struct store_settings {
    const char *url;
    const char *redlock_urls[STORE_MAX_REDLOCK_NODES];
    size_t redlock_count;
    int64_t max_session_bytes;
    int64_t session_cache_bytes;
    struct redis_settings redis;
};
