/* Durations as people write them, and as replies give them. */
#pragma once

#include "base/buffer.h"

#define DURATION_FOREVER INT64_C(-1)
#define DURATION_DAY_MS INT64_C(86400000)
/* A hundred years: sums of times stay exact in Lua's doubles. */
#define DURATION_MAX_MS (36500 * DURATION_DAY_MS)
#define DURATION_EXAMPLES "such as 30, 0.5, 500ms, 30s, 5m, 2h or 7d"

/*
 * Reads seconds, or a number with a unit, or -1 or "forever" as DURATION_FOREVER. A fraction of a
 * millisecond is rounded up, so that a short time never becomes none.
 */
bool duration_parse(struct slice text, int64_t *ms);

/* Adds the time in seconds as a JSON number; -1 for DURATION_FOREVER. */
void duration_add_seconds(struct buffer *out, int64_t ms);

/* Adds a moment since the Unix epoch in RFC 3339 form, in UTC with milliseconds. */
void duration_add_timestamp(struct buffer *out, int64_t unix_ms);
