#include "routes/session_reply.h"

#include "base/duration.h"
#include "base/text.h"
#include "routes/reply.h"

void session_reply_add_members(struct buffer *out, const struct session *session)
{
    if (session->data.size) {
        buffer_add_text(out, "\"data\":");
        buffer_add(out, session->data);
        buffer_add_char(out, ',');
    }
    buffer_add_text(out, "\"principal\":");
    reply_add_text_or_null(out, session->principal);
    buffer_add_text(out, ",\"ttl\":");
    duration_add_seconds(out, session->ttl_ms);
    buffer_add_text(out, ",\"max_age\":");
    duration_add_seconds(out, session->max_age_ms);
    buffer_add_text(out, ",\"expires_in\":");
    duration_add_seconds(out, session->expires_in_ms);
    buffer_add_text(out, ",\"created_at\":\"");
    duration_add_timestamp(out, session->created_at_ms);
    buffer_add_char(out, '"');
}

bool session_reply_begin(struct request *request, struct status status,
                         const struct session *session)
{
    /* Every caller uses the same URL, so a cache would give one user's session to the next. */
    reply_add_header(request, "Cache-Control", slice_of("no-store"));
    if (status.outcome == OUTCOME_TOO_LARGE) {
        return reply_refuse(
            request, status.outcome,
            "A session's data is limited to %lld bytes (--max-body) and %d attributes.",
            (long long)request->settings->max_body, SESSION_MAX_ATTRIBUTES);
    }
    if (status.outcome != OUTCOME_OK) {
        reply_problem(request, status);
        return false;
    }
    if (session && session->version.size == SESSION_VERSION_SIZE) {
        char tag[2 * SESSION_VERSION_SIZE + 2];
        tag[0] = tag[sizeof tag - 1] = '"';
        text_to_hex(tag + 1, session->version.bytes, SESSION_VERSION_SIZE);
        reply_add_header(request, "ETag", slice_make(tag, sizeof tag));
    }
    return true;
}

/* A proxy that compresses marks a tag weak, and a shell drops its quotes; it is the same tag. */
void session_reply_read_versions(const struct request *request, struct buffer *versions)
{
    struct slice rest = request->headers.if_match;
    if (!rest.bytes || slice_is(rest, "*")) {
        return;
    }
    /* No session has this one, so a header without a tag of ours matches nothing. */
    memset(buffer_extend(versions, SESSION_VERSION_SIZE), 0, SESSION_VERSION_SIZE);
    while (rest.bytes) {
        struct slice tag = slice_trim(slice_split(&rest, ','));
        tag = slice_unquote(slice_skip(tag, slice_starts_with(tag, "W/") ? 2 : 0));
        size_t before = versions->size;
        if (tag.size != 2 * (size_t)SESSION_VERSION_SIZE || !text_add_from_hex(versions, tag)) {
            versions->size = before;
        }
    }
}
