/* Values that last until the test's process ends, so that tests need not free them. */
#pragma once

#include "base/buffer.h"

/* A list of strings that ends in NULL: ARGS("--log-level", "debug") */
#define ARGS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Keeps the allocation reachable, so that the leak checker reports only real leaks. */
void *keep(void *allocated) __attribute__((returns_nonnull));

char *textf(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

/* Like textf, and turns each ' into ", which spares JSON its backslashes. */
char *jsonf(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

char *repeated(const char *piece, size_t times);
char *percent_encoded(const char *text);

/* A deep copy of both lists, one after the other. Either may be NULL. */
const char *const *args_join(const char *const *first, const char *const *second);
