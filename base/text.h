/* Users' text: checking it, and writing it so that it stays text. */
#pragma once

#include "base/buffer.h"

/* Whether this is UTF-8 without control characters, as names and labels must be. */
bool text_is_printable(struct slice text);

/* Adds a quoted JSON string. Control characters are escaped; bytes outside UTF-8 become U+FFFD. */
void text_add_json(struct buffer *out, struct slice text);

/* Adds the text with every byte but A-Z a-z 0-9 - . _ ~ percent-encoded. */
void text_add_percent_encoded(struct buffer *out, struct slice text);

/* Decodes in place, and shortens `size`. Fails on a % that two hex digits do not follow. */
bool text_percent_decode(char *text, size_t *size);

/* Writes two lower-case hex digits for each byte, and no NUL. */
void text_to_hex(char *out, const void *bytes, size_t size);

/* Adds the bytes that the hex digits stand for. */
bool text_add_from_hex(struct buffer *out, struct slice hex);
