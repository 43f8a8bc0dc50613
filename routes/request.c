#include "routes/request.h"

#include "base/memory.h"
#include "store/leases.h"

#include <strings.h>

#define HEADER(name, member)                                                                       \
    {                                                                                              \
        name, sizeof(name) - 1, offsetof(struct request_headers, member)                           \
    }

static const struct {
    const char *name;
    size_t length;
    size_t offset;
} known_headers[] = {
    HEADER("Host", host),
    HEADER("Accept", accept),
    HEADER("Authorization", authorization),
    HEADER("X-Session-Id", session_id),
    HEADER("X-Auth-Token", auth_token),
    HEADER("X-Api-Key", api_key),
    HEADER("Dapr-Api-Token", dapr_token),
    HEADER("If-Match", if_match),
    HEADER("If-None-Match", if_none_match),
    HEADER("Origin", origin),
    HEADER("Sec-Fetch-Site", fetch_site),
};

static void keep_first(struct slice *kept, struct slice value)
{
    if (!kept->bytes) {
        *kept = slice_trim(value);
    }
}

static void take_cookies(struct request *request, struct slice cookies)
{
    while (cookies.bytes) {
        struct slice value = slice_split(&cookies, ';');
        if (slice_is(slice_trim(slice_split(&value, '=')), request->settings->session_cookie)) {
            keep_first(&request->headers.cookie_id, slice_unquote(slice_trim(value)));
        }
    }
}

void request_take_header(struct request *request, struct slice name, struct slice value)
{
    for (size_t i = 0; i < COUNT_OF(known_headers); i++) {
        if (name.size == known_headers[i].length &&
            strncasecmp(name.bytes, known_headers[i].name, name.size) == 0) {
            keep_first((struct slice *)((char *)&request->headers + known_headers[i].offset),
                       value);
        }
    }
    if (slice_is_any_case(name, request->settings->token_header)) {
        keep_first(&request->headers.token, value);
    } else if (slice_is_any_case(name, "Cookie")) {
        take_cookies(request, value);
    }
}

void request_hang_up(struct request *request, bool heard)
{
    uint64_t serial = request->lease_serial;
    request->lease_serial = 0;
    if (serial) {
        lease_hang_up(request->settings->store, serial, heard);
    }
}

void request_free_buffers(struct request *request)
{
    buffer_free(&request->target);
    buffer_free(&request->body);
    buffer_free(&request->reply.headers);
    buffer_free(&request->reply.body);
}
