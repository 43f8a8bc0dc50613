/* Just enough HTTP/1.1 to find the status and body of a reply. */
#pragma once

#include "base/buffer.h"

/* The slices point into the bytes that were parsed. */
struct reply {
    int status;
    bool closes;
    struct slice head;
    struct slice body;
};

enum reply_state {
    REPLY_PARTIAL,
    REPLY_WHOLE,
    REPLY_MALFORMED,
};

/* A whole chunked body is joined in place. With `first_chunk`, one chunk is the whole body. */
enum reply_state reply_parse(struct reply *reply, struct buffer *input, bool first_chunk);

/* The number or string that follows `marker` in the body, or else in the headers. May be absent. */
struct slice reply_value_after(const struct reply *reply, struct slice marker);

bool reply_contains(const struct reply *reply, struct slice text);
