#include "base/slice.h"

#include "base/memory.h"

#include <strings.h>

bool slice_is_any_case(struct slice slice, const char *text)
{
    return slice.size == strlen(text) &&
           (slice.size == 0 || strncasecmp(slice.bytes, text, slice.size) == 0);
}

bool slice_starts_with(struct slice slice, const char *prefix)
{
    size_t size = strlen(prefix);
    return slice.size >= size && slice_is(slice_make(slice.bytes, size), prefix);
}

int slice_compare(struct slice a, struct slice b)
{
    size_t shared = a.size < b.size ? a.size : b.size;
    int order = shared ? memcmp(a.bytes, b.bytes, shared) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

static bool is_space(char c)
{
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

struct slice slice_trim(struct slice slice)
{
    while (slice.size && is_space(slice.bytes[0])) {
        slice = slice_skip(slice, 1);
    }
    while (slice.size && is_space(slice.bytes[slice.size - 1])) {
        slice.size--;
    }
    return slice;
}

struct slice slice_unquote(struct slice slice)
{
    bool quoted = slice.size >= 2 && slice.bytes[0] == '"' && slice.bytes[slice.size - 1] == '"';
    return quoted ? slice_make(slice.bytes + 1, slice.size - 2) : slice;
}

struct slice slice_skip_bom(struct slice slice)
{
    return slice_starts_with(slice, "\xEF\xBB\xBF") ? slice_skip(slice, 3) : slice;
}

struct slice slice_split(struct slice *rest, char separator)
{
    struct slice piece = *rest;
    const char *end = piece.size ? memchr(piece.bytes, separator, piece.size) : NULL;
    if (end) {
        piece.size = (size_t)(end - piece.bytes);
        *rest = slice_skip(*rest, piece.size + 1);
    } else {
        *rest = (struct slice){0};
    }
    return piece;
}

bool slice_to_integer(struct slice slice, int64_t *value)
{
    if (slice.size == 0 || slice.size > 18) {
        return false;
    }
    int64_t total = 0;
    for (size_t i = 0; i < slice.size; i++) {
        if (slice.bytes[i] < '0' || slice.bytes[i] > '9') {
            return false;
        }
        total = total * 10 + (slice.bytes[i] - '0');
    }
    *value = total;
    return true;
}

bool slice_to_boolean(struct slice slice, bool *value)
{
    *value = slice_is(slice, "1") || slice_is_any_case(slice, "true");
    return *value || slice_is(slice, "0") || slice_is_any_case(slice, "false");
}

char *slice_dup(struct slice slice)
{
    char *copy = memory_alloc(slice.size + 1);
    if (slice.size) {
        memcpy(copy, slice.bytes, slice.size);
    }
    copy[slice.size] = '\0';
    return copy;
}
