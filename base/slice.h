/* Bytes that belong to someone else. They need not end in a NUL. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct slice {
    const char *bytes; /* NULL for "absent", which differs from empty */
    size_t size;
};

/* For printf's "%.*s". */
#define SLICE_ARGS(slice) (int)(slice).size, ((slice).bytes ? (slice).bytes : "")

static inline struct slice slice_make(const void *bytes, size_t size)
{
    return (struct slice){bytes, size};
}

static inline struct slice slice_of(const char *text)
{
    return (struct slice){text, text ? strlen(text) : 0};
}

static inline struct slice slice_skip(struct slice slice, size_t count)
{
    return count ? (struct slice){slice.bytes + count, slice.size - count} : slice;
}

static inline bool slice_equal(struct slice a, struct slice b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.bytes, b.bytes, a.size) == 0);
}

static inline bool slice_is(struct slice slice, const char *text)
{
    return slice_equal(slice, slice_of(text));
}

/* Copies the bytes to `*space`, points the slice there, and moves `*space` past them. */
static inline void slice_keep(struct slice *slice, char **space)
{
    if (slice->bytes) {
        slice->bytes = memcpy(*space, slice->bytes, slice->size);
        *space += slice->size;
    }
}

bool slice_is_any_case(struct slice slice, const char *text);
bool slice_starts_with(struct slice slice, const char *prefix);
int slice_compare(struct slice a, struct slice b);

/* Drops spaces, tabs, CRs and LFs from both ends. */
struct slice slice_trim(struct slice slice);

/* Drops a pair of double quotes from around it. */
struct slice slice_unquote(struct slice slice);

/* Drops a leading UTF-8 byte order mark. */
struct slice slice_skip_bom(struct slice slice);

/*
 * Returns what precedes the first separator, and leaves what follows it in `rest`. After the last
 * piece, `rest->bytes` is NULL.
 */
struct slice slice_split(struct slice *rest, char separator);

/* Reads up to 18 decimal digits, and nothing else. */
bool slice_to_integer(struct slice slice, int64_t *value);

/* Reads true, false, 1 or 0, in any letter case. */
bool slice_to_boolean(struct slice slice, bool *value);

/* Returns a copy that ends in a NUL, for the caller to free. */
char *slice_dup(struct slice slice);
