/*
 * Allocation. The one policy for failure is to abort: all state is in Redis, and a process that
 * stops cannot grant wrongly. What clients can make the service allocate is bounded elsewhere.
 */
#pragma once

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

/* Returns what a library allocated, or aborts if that is NULL. */
void *memory_check(void *allocated) __attribute__((returns_nonnull));

/* The caller frees each of these results. */
void *memory_alloc(size_t size) __attribute__((returns_nonnull));
void *memory_zeroed(size_t size) __attribute__((returns_nonnull));
void *memory_resize(void *block, size_t size) __attribute__((returns_nonnull));
char *memory_strdup(const char *text) __attribute__((returns_nonnull));
char *memory_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
