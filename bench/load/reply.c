#include "bench/load/reply.h"

#include <stdlib.h>
#include <strings.h>

struct framing {
    size_t length;
    bool chunked;
};

/* Compares the first letter by hand, because most lines differ there and this runs per header. */
#define LINE_STARTS(line, text)                                                                    \
    ((*(line) | 0x20) == (text)[0] && strncasecmp(line, text, sizeof(text) - 1) == 0)

static struct framing reply_read_headers(struct reply *reply)
{
    struct framing framing = {0};
    const char *end = reply->head.bytes + reply->head.size;
    for (const char *line = reply->head.bytes; line < end;
         line = (const char *)memchr(line, '\n', end - line) + 1) {
        if (LINE_STARTS(line, "content-length:")) {
            framing.length = strtoul(strchr(line, ':') + 1, NULL, 10);
        } else if (LINE_STARTS(line, "transfer-encoding: chunked")) {
            framing.chunked = true;
        } else if (LINE_STARTS(line, "connection: close")) {
            reply->closes = true;
        }
    }
    return framing;
}

/* Takes one chunk off the front of `rest`. Returns an absent slice until all of it has come. */
static struct slice chunk_take(struct slice *rest)
{
    const char *line_end = memchr(rest->bytes, '\n', rest->size);
    if (!line_end) {
        return slice_of(NULL);
    }
    struct slice chunk = slice_make(line_end + 1, strtoul(rest->bytes, NULL, 16));
    size_t framed_size = (chunk.bytes - rest->bytes) + chunk.size + 2;
    if (chunk.size > rest->size || framed_size > rest->size) {
        return slice_of(NULL);
    }
    *rest = slice_skip(*rest, framed_size);
    return chunk;
}

static enum reply_state reply_join_chunks(struct reply *reply, char *start, bool first_chunk)
{
    struct slice rest = reply->body;
    struct slice chunk;
    do {
        chunk = chunk_take(&rest);
        if (!chunk.bytes) {
            return REPLY_PARTIAL;
        }
    } while (chunk.size && !first_chunk);
    if (first_chunk) {
        reply->body = chunk;
        reply->closes = true;
        return REPLY_WHOLE;
    }
    rest = reply->body;
    reply->body.size = 0;
    while ((chunk = chunk_take(&rest)).size) {
        memmove(start + reply->body.size, chunk.bytes, chunk.size);
        reply->body.size += chunk.size;
    }
    return rest.size ? REPLY_MALFORMED : REPLY_WHOLE;
}

enum reply_state reply_parse(struct reply *reply, struct buffer *input, bool first_chunk)
{
    char *blank = memmem(input->bytes, input->size, "\r\n\r\n", 4);
    if (!blank) {
        return REPLY_PARTIAL;
    }
    char *body = blank + 4;
    *reply = (struct reply){.head = slice_make(input->bytes, body - input->bytes)};
    reply->body = slice_skip(buffer_slice(input), reply->head.size);
    if (!slice_starts_with(reply->head, "HTTP/1.1 ")) {
        return REPLY_MALFORMED;
    }
    reply->status = (int)strtol(input->bytes + strlen("HTTP/1.1 "), NULL, 10);
    struct framing framing = reply_read_headers(reply);
    if (framing.chunked) {
        return reply_join_chunks(reply, body, first_chunk);
    }
    if (reply->body.size < framing.length) {
        return REPLY_PARTIAL;
    }
    return reply->body.size == framing.length ? REPLY_WHOLE : REPLY_MALFORMED;
}

static struct slice value_after(struct slice text, struct slice marker)
{
    const char *found = memmem(text.bytes, text.size, marker.bytes, marker.size);
    if (!found) {
        return slice_of(NULL);
    }
    const char *value = found + marker.size;
    return slice_make(value, strcspn(value, "\",};\r"));
}

struct slice reply_value_after(const struct reply *reply, struct slice marker)
{
    struct slice value = value_after(reply->body, marker);
    return value.bytes ? value : value_after(reply->head, marker);
}

bool reply_contains(const struct reply *reply, struct slice text)
{
    /* glibc's memmem is slow to prepare a long needle, such as a whole session. */
    struct slice start = slice_make(text.bytes, text.size < 16 ? text.size : 16);
    struct slice rest = reply->body;
    for (const char *found; (found = memmem(rest.bytes, rest.size, start.bytes, start.size));) {
        rest = slice_skip(rest, found - rest.bytes);
        if (rest.size >= text.size && memcmp(found, text.bytes, text.size) == 0) {
            return true;
        }
        rest = slice_skip(rest, 1);
    }
    return false;
}
