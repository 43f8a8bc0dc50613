/* Bytes that grow. A zeroed buffer is empty; one with content always ends in a NUL. */
#pragma once

#include "base/slice.h"

#include <stdarg.h>

struct buffer {
    char *bytes;
    size_t size;
    size_t capacity;
};

/* Makes room for `extra` more bytes and a NUL. */
void buffer_grow(struct buffer *buffer, size_t extra);

/* Lengthens the buffer, and returns the new bytes for the caller to fill. */
static inline char *buffer_extend(struct buffer *buffer, size_t size)
{
    if (buffer->capacity - buffer->size <= size) {
        buffer_grow(buffer, size);
    }
    char *start = buffer->bytes + buffer->size;
    buffer->size += size;
    start[size] = '\0';
    return start;
}

static inline void buffer_add(struct buffer *buffer, struct slice slice)
{
    char *start = buffer_extend(buffer, slice.size);
    if (slice.size) {
        memcpy(start, slice.bytes, slice.size);
    }
}

static inline void buffer_add_text(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, slice_of(text));
}

static inline void buffer_add_char(struct buffer *buffer, char c)
{
    *buffer_extend(buffer, 1) = c;
}

static inline struct slice buffer_slice(const struct buffer *buffer)
{
    return slice_make(buffer->bytes ? buffer->bytes : "", buffer->size);
}

void buffer_add_integer(struct buffer *buffer, int64_t value);
void buffer_format(struct buffer *buffer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void buffer_vformat(struct buffer *buffer, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

/* Frees the bytes and leaves the buffer empty. */
void buffer_free(struct buffer *buffer);
