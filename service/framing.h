/*
 * How long a request's body is. libmicrohttpd accepts headers that a proxy in front could read
 * differently, which would let one request hide inside another; those are refused here.
 */
#pragma once

#include "base/slice.h"

/* Starts zeroed. */
struct framing {
    bool has_length, chunked;
    int64_t length;
    int hosts;
    const char *fault; /* a sentence, or NULL */
};

void framing_take_header(struct framing *framing, struct slice name, struct slice value);
