/* The input is a request's headers, as lines of NAME:VALUE. */
#include "base/text.h"
#include "routes/identity.h"
#include "routes/session_reply.h"
#include "service/access.h"
#include "service/framing.h"
#include "tests/fuzz/fuzz.h"

#define KEY "the-api-key"

static void check_versions(const struct request *request)
{
    struct slice header = request->headers.if_match;
    struct buffer versions = {0};
    session_reply_read_versions(request, &versions);
    /* No versions means "any", which a header that is merely garbled must never mean. */
    holds((versions.size == 0) == (!header.bytes || slice_is(header, "*")));
    holds(versions.size % SESSION_VERSION_SIZE == 0);
    for (size_t at = SESSION_VERSION_SIZE; at < versions.size; at += SESSION_VERSION_SIZE) {
        char hex[2 * SESSION_VERSION_SIZE + 1] = "";
        text_to_hex(hex, versions.bytes + at, SESSION_VERSION_SIZE);
        struct slice rest = header;
        while (!slice_is_any_case(slice_make(rest.bytes, sizeof hex - 1), hex)) {
            rest = slice_skip(rest, 1);
            holds(rest.size >= sizeof hex - 1);
        }
    }
    buffer_free(&versions);
}

static void check_access(const struct request *request)
{
    struct access_policy keyed = {.has_key = true, .key = crypto_sha256(slice_of(KEY))};
    holds((access_check(&keyed, request).outcome == OUTCOME_OK) ==
          slice_is(request->headers.api_key, KEY));

    struct slice host = request->headers.host;
    if (access_check(&(struct access_policy){.checks_host = true}, request).outcome == OUTCOME_OK) {
        char *name = slice_dup(host);
        holds(!host.bytes || strlen(name) < host.size || strcasestr(name, "localhost") ||
              strstr(name, "127.") || strstr(name, "::1"));
        holds(!slice_is_any_case(request->headers.fetch_site, "cross-site"));
        free(name);
    }
}

static void check_identity(const struct request *request, struct slice input)
{
    struct slice cookie = request->headers.cookie_id;
    holds(!cookie.size || (lies_within(cookie, input) && !contains(cookie, slice_of(";")) &&
                           contains(input, slice_of("SESSION"))));
    struct digest identity;
    holds(!identity_find(request, true, &identity) ||
          !crypto_equal(&identity, (struct digest[]){crypto_sha256(slice_of(""))}));
}

static void fuzz(struct slice input)
{
    static const struct routes_settings settings = {.token_header = "Authorization",
                                                    .session_cookie = "SESSION"};
    struct request request = {.settings = &settings};
    struct framing framing = {0};
    int framers = 0;
    for (struct slice rest = input; rest.size;) {
        struct slice value = slice_split(&rest, '\n');
        struct slice name = slice_split(&value, ':');
        value = value.bytes ? value : slice_of("");
        framing_take_header(&framing, name, value);
        request_take_header(&request, name, value);
        framers += slice_is_any_case(slice_trim(name), "Content-Length") ||
                   slice_is_any_case(slice_trim(name), "Transfer-Encoding");
    }
    /* Whatever a lenient proxy would take for framing is either seen or refused. */
    holds(framing.fault || (framers == framing.has_length + framing.chunked && framers <= 1));
    holds(framing.length >= 0);
    check_versions(&request);
    check_access(&request);
    check_identity(&request, input);
}
