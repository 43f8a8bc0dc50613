#include "routes/json.h"

#include "base/memory.h"

#include <ctype.h>

enum {
    VALUE_FLAGS = JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL |
                  JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES
};

static bool fail(struct json_reader *reader, const char *why)
{
    size_t line = 1;
    size_t column = 1;
    for (const char *at = reader->text.bytes; at < reader->rest.bytes; at++) {
        line += *at == '\n';
        column = *at == '\n' ? 1 : column + ((*at & 0xC0) != 0x80);
    }
    buffer_format(&reader->error, "The body is not valid JSON at line %zu, column %zu: %s.", line,
                  column, why);
    return false;
}

static void advance(struct json_reader *reader, size_t count)
{
    reader->rest = slice_trim(slice_skip(reader->rest, count));
}

static bool take(struct json_reader *reader, const char *mark)
{
    bool found = slice_starts_with(reader->rest, mark);
    advance(reader, found);
    return found;
}

static bool looks_like_utf16(struct slice body)
{
    return slice_starts_with(body, "\xFF\xFE") || slice_starts_with(body, "\xFE\xFF") ||
           (body.size >= 2 && (body.bytes[0] == '\0' || body.bytes[1] == '\0'));
}

static bool looks_like_form(struct slice body)
{
    size_t name = 0;
    while (name < body.size &&
           (isalpha((unsigned char)body.bytes[name]) || body.bytes[name] == '_')) {
        name++;
    }
    return name && slice_starts_with(slice_skip(body, name), "=");
}

bool json_reader_open(struct json_reader *reader, struct slice body)
{
    *reader = (struct json_reader){.text = slice_skip_bom(body)};
    if (slice_trim(reader->text).size == 0) {
        reader->text = slice_of("{}");
    }
    reader->rest = slice_trim(reader->text);
    if (looks_like_utf16(body)) {
        buffer_add_text(&reader->error, "The body looks like UTF-16. Save or send it as UTF-8.");
    } else if (looks_like_form(reader->rest)) {
        buffer_add_text(&reader->error,
                        "The body looks like a form (name=value), but bodies are JSON. Send "
                        "{\"name\": value}, or put options in the query string.");
    } else if (memchr(reader->rest.bytes, '\0', reader->rest.size)) {
        /* jansson skips one after a number without counting it, which would cut the value short. */
        reader->rest = slice_skip(reader->rest, strlen(reader->rest.bytes));
        fail(reader, "it has a NUL byte");
    }
    return reader->error.size == 0;
}

bool json_reader_at_object(const struct json_reader *reader)
{
    return slice_starts_with(reader->rest, "{");
}

bool json_reader_value(struct json_reader *reader, struct slice *bytes, json_t **value)
{
    json_error_t error;
    json_t *parsed = json_loadb(reader->rest.bytes, reader->rest.size, VALUE_FLAGS, &error);
    size_t size = error.position > 0 ? (size_t)error.position : 0;
    if (!parsed) {
        /* The position is just past the byte at fault. */
        reader->rest = slice_skip(reader->rest, size && size <= reader->rest.size ? size - 1 : 0);
        bool bad_bytes = json_error_code(&error) == json_error_invalid_utf8;
        return fail(reader, bad_bytes ? "it is not UTF-8; save or send it as UTF-8" : error.text);
    }
    if (bytes) {
        *bytes = slice_make(reader->rest.bytes, size);
    }
    if (value) {
        *value = parsed;
    } else {
        json_decref(parsed);
    }
    advance(reader, size);
    return true;
}

static bool read_member(struct json_reader *reader, json_t *seen, json_member_cb *member,
                        void *context)
{
    json_t *key = NULL;
    if (!slice_starts_with(reader->rest, "\"")) {
        return fail(reader, "a key in double quotes was expected");
    }
    if (!json_reader_value(reader, NULL, &key)) {
        return false;
    }
    struct slice name = slice_make(json_string_value(key), json_string_length(key));
    bool read = false;
    if (json_object_getn(seen, name.bytes, name.size)) {
        struct buffer why = {0};
        buffer_format(&why, "duplicate key \"%.64s\"", name.bytes);
        fail(reader, why.bytes);
        buffer_free(&why);
    } else {
        json_object_setn_new_nocheck(seen, name.bytes, name.size, json_null());
        read = (take(reader, ":") || fail(reader, "':' was expected")) &&
               member(context, reader, name);
    }
    json_decref(key);
    return read;
}

bool json_reader_object(struct json_reader *reader, json_member_cb *member, void *context)
{
    take(reader, "{");
    if (take(reader, "}")) {
        return true;
    }
    json_t *seen = memory_check(json_object());
    bool read = false;
    do {
        read = read_member(reader, seen, member, context);
    } while (read && take(reader, ","));
    json_decref(seen);
    return read && (take(reader, "}") || fail(reader, "',' or '}' was expected"));
}

bool json_reader_end(struct json_reader *reader)
{
    return reader->rest.size == 0 || fail(reader, "there is more after the value");
}
