#include "base/buffer.h"

#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    FIRST_CAPACITY = 248
};

void buffer_grow(struct buffer *buffer, size_t extra)
{
    size_t needed = buffer->size + extra + 1;
    size_t doubled = buffer->capacity ? buffer->capacity * 2 : FIRST_CAPACITY;
    /* One large addition is usually followed by a few small ones. */
    buffer->capacity = needed > doubled ? needed + FIRST_CAPACITY : doubled;
    buffer->bytes = memory_resize(buffer->bytes, buffer->capacity);
}

void buffer_add_integer(struct buffer *buffer, int64_t value)
{
    char digits[20];
    size_t start = sizeof digits;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    do {
        digits[--start] = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest);
    if (value < 0) {
        digits[--start] = '-';
    }
    buffer_add(buffer, slice_make(digits + start, sizeof digits - start));
}

void buffer_vformat(struct buffer *buffer, const char *format, va_list arguments)
{
    char *text = NULL;
    int length = vasprintf(&text, format, arguments);
    buffer_add(buffer, slice_make(memory_check(length < 0 ? NULL : text), (size_t)length));
    free(text);
}

void buffer_format(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(buffer, format, arguments);
    va_end(arguments);
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->bytes);
    *buffer = (struct buffer){0};
}
