/*
 * Reading a JSON body member by member. jansson checks every key and value; this only walks the
 * objects around them, so that a value's own bytes can be kept. Parsing and printing a number
 * would change it.
 */
#pragma once

#include "base/buffer.h"

#include <jansson.h>

struct json_reader {
    struct slice text;
    struct slice rest;
    struct buffer error; /* empty until something fails; the caller frees it */
};

/* Skips a byte order mark, and reads an empty body as {}. Fails for UTF-16 and for forms. */
bool json_reader_open(struct json_reader *reader, struct slice body);

bool json_reader_at_object(const struct json_reader *reader);

/* Reads one value. Both results are optional; the caller releases `value`. */
bool json_reader_value(struct json_reader *reader, struct slice *bytes, json_t **value);

/* Must read the member's value. Returns false to stop. */
typedef bool json_member_cb(void *context, struct json_reader *reader, struct slice key);

/* Reads the object that is next, and refuses duplicate keys. */
bool json_reader_object(struct json_reader *reader, json_member_cb *member, void *context);

/* Fails if anything but white space is left. */
bool json_reader_end(struct json_reader *reader);
