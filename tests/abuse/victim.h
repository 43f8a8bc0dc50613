/* The instance that a test mistreats, and what it costs the machine meanwhile. */
#pragma once

#include "tests/abuse/wire.h"

enum {
    MIB = 1024 * 1024
};

extern struct test_redis *redis;
extern struct instance *service;

/* `flags` may be NULL. */
void victim_start(const char *const *flags);

/* Another client can take a lock, renew it and release it. */
void victim_expect_serving(void);

/* With nothing to do, it uses next to no processor time. */
void victim_expect_calm(void);

/* Its resident memory has never been above this. */
void victim_expect_memory_below(int64_t mib);

int victim_count_descriptors(void);

/* Of the lock with this name: "holding" or "waiting". */
int64_t victim_count(const char *name, const char *what);
