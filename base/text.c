#include "base/text.h"

#include <openssl/asn1.h>
#include <openssl/crypto.h>

enum {
    REPLACEMENT = 0xFFFD
};

/* Reads one character, and returns its length, or 0 if it is not UTF-8. */
static size_t next_character(struct slice text, unsigned long *character)
{
    *character = (unsigned char)text.bytes[0];
    if (*character < 0x80) {
        return 1;
    }
    int available = text.size < 4 ? (int)text.size : 4;
    int length = UTF8_getc((const unsigned char *)text.bytes, available, character);
    return length > 0 && *character <= 0x10FFFF ? (size_t)length : 0;
}

static bool is_control(unsigned long character)
{
    return character < 0x20 || (character >= 0x7F && character < 0xA0);
}

bool text_is_printable(struct slice text)
{
    while (text.size) {
        unsigned long character = 0;
        size_t length = next_character(text, &character);
        if (length == 0 || is_control(character)) {
            return false;
        }
        text = slice_skip(text, length);
    }
    return true;
}

void text_add_json(struct buffer *out, struct slice text)
{
    buffer_add_char(out, '"');
    size_t plain = 0;
    while (plain < text.size) {
        unsigned long character = 0;
        size_t length = next_character(slice_skip(text, plain), &character);
        bool quoting = character == '"' || character == '\\';
        if (length && !quoting && !is_control(character)) {
            plain += length;
            continue;
        }
        buffer_add(out, slice_make(text.bytes, plain));
        if (length && quoting) {
            buffer_add_char(out, '\\');
            buffer_add_char(out, (char)character);
        } else {
            buffer_format(out, "\\u%04lx", length ? character : REPLACEMENT);
        }
        text = slice_skip(text, plain + (length ? length : 1));
        plain = 0;
    }
    buffer_add(out, text);
    buffer_add_char(out, '"');
}

void text_add_percent_encoded(struct buffer *out, struct slice text)
{
    for (size_t i = 0; i < text.size; i++) {
        unsigned char c = (unsigned char)text.bytes[i];
        if ((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
            c == '-' || c == '.' || c == '_' || c == '~') {
            buffer_add_char(out, (char)c);
        } else {
            char escape[] = {'%', "0123456789ABCDEF"[c >> 4], "0123456789ABCDEF"[c & 15]};
            buffer_add(out, slice_make(escape, sizeof escape));
        }
    }
}

static bool read_hex_pair(const char *pair, char *byte)
{
    int high = OPENSSL_hexchar2int((unsigned char)pair[0]);
    int low = OPENSSL_hexchar2int((unsigned char)pair[1]);
    *byte = (char)(high * 16 + low);
    return high >= 0 && low >= 0;
}

bool text_percent_decode(char *text, size_t *size)
{
    size_t kept = 0;
    for (size_t i = 0; i < *size; i++) {
        char byte = text[i];
        if (byte == '%') {
            if (*size - i < 3 || !read_hex_pair(text + i + 1, &byte)) {
                return false;
            }
            i += 2;
        }
        text[kept++] = byte;
    }
    *size = kept;
    return true;
}

void text_to_hex(char *out, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        unsigned char byte = ((const unsigned char *)bytes)[i];
        out[2 * i] = "0123456789abcdef"[byte >> 4];
        out[2 * i + 1] = "0123456789abcdef"[byte & 15];
    }
}

bool text_add_from_hex(struct buffer *out, struct slice hex)
{
    for (; hex.size >= 2; hex = slice_skip(hex, 2)) {
        if (!read_hex_pair(hex.bytes, buffer_extend(out, 1))) {
            return false;
        }
    }
    return hex.size == 0;
}
