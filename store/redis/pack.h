/*
 * The binary fields that scripts read with struct.unpack. Decimal arguments would cost Redis a
 * conversion each, and Lua would round a fence to 14 digits on the way back to text.
 */
#pragma once

#include "base/buffer.h"

#include <endian.h>

/* Lua's '>d'. Numbers that are not negative sort as these bytes do. */
static inline void pack_number(struct buffer *out, int64_t value)
{
    double number = (double)value;
    uint64_t bits = 0;
    memcpy(&bits, &number, sizeof bits);
    bits = htobe64(bits);
    buffer_add(out, slice_make(&bits, sizeof bits));
}

/* Lua's 'B'. */
static inline void pack_byte(struct buffer *out, unsigned value)
{
    buffer_add_char(out, (char)value);
}

/* Lua's '>Hc0'. */
static inline void pack_text(struct buffer *out, struct slice text)
{
    pack_byte(out, (unsigned)text.size >> 8);
    pack_byte(out, text.size & 0xFF);
    buffer_add(out, text);
}

/* Takes up to `size` bytes off the front. */
static inline struct slice unpack_bytes(struct slice *packed, size_t size)
{
    struct slice taken = slice_make(packed->bytes, size < packed->size ? size : packed->size);
    *packed = slice_skip(*packed, taken.size);
    return taken;
}

static inline unsigned unpack_byte(struct slice *packed)
{
    struct slice byte = unpack_bytes(packed, 1);
    return byte.size ? (unsigned char)byte.bytes[0] : 0;
}

static inline int64_t unpack_number(struct slice *packed)
{
    uint64_t bits = 0;
    struct slice bytes = unpack_bytes(packed, sizeof bits);
    if (bytes.size == sizeof bits) {
        memcpy(&bits, bytes.bytes, sizeof bits);
    }
    bits = be64toh(bits);
    double number = 0;
    memcpy(&number, &bits, sizeof number);
    return number > -0x1p62 && number < 0x1p62 ? (int64_t)number : 0;
}

static inline struct slice unpack_text(struct slice *packed)
{
    size_t size = unpack_byte(packed) << 8;
    size |= unpack_byte(packed);
    return unpack_bytes(packed, size);
}
