/* A target defines fuzz(), and states with `holds` what must be true for every input. */
#pragma once

#include "base/buffer.h"
#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>

#define holds(property) ((property) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #property))

__attribute__((noreturn)) static inline void fuzz_fail(const char *file, int line,
                                                       const char *property)
{
    fprintf(stderr, "%s:%d: does not hold: %s\n", file, line, property);
    abort();
}

/* No NUL follows the input, so reading past its end is caught. */
static void fuzz(struct slice input);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz(slice_make(data, size));
    return 0;
}

static inline bool lies_within(struct slice part, struct slice whole)
{
    return part.bytes >= whole.bytes && part.bytes + part.size <= whole.bytes + whole.size;
}

static inline bool contains(struct slice text, struct slice part)
{
    return part.size == 0 || (text.size && memmem(text.bytes, text.size, part.bytes, part.size));
}
