/* Acquiring, renewing and releasing, for locks and semaphores alike. */
#include "base/duration.h"
#include "base/metrics.h"
#include "base/text.h"
#include "routes/handlers.h"
#include "routes/metrics.h"
#include "routes/reply.h"
#include "routes/subject.h"

#include <ctype.h>

enum {
    DEFAULT_TTL_MS = 30000,
    SHORTEST_ID = 16,
    LONGEST_ID = 128,
};

/* Requests that wait or hold, counted from their arrival so that a burst cannot slip in. */
static int64_t parked;

static void add_lease(struct buffer *out, const struct lease_news *news)
{
    buffer_add_text(out, "\"name\":");
    text_add_json(out, news->name.name);
    buffer_add_text(out, ",\"lease\":\"");
    buffer_add(out, news->id);
    buffer_add_text(out, "\",\"fence\":");
    buffer_add_integer(out, news->fence);
    subject_add_share(out, news->name.kind, &news->terms);
    buffer_add_text(out, ",\"ttl\":");
    duration_add_seconds(out, news->terms.ttl_ms);
    buffer_add_text(out, ",\"expires_in\":");
    duration_add_seconds(out, news->expires_in_ms);
}

static void add_location(struct request *request, const struct lease_news *news)
{
    struct buffer path = {0};
    buffer_add_text(&path, news->name.kind == LEASE_LOCK ? "/v1/locks/" : "/v1/semaphores/");
    text_add_percent_encoded(&path, news->name.name);
    buffer_add_text(&path, "/leases/");
    buffer_add(&path, news->id);
    buffer_add_text(&path, news->name.caller.size ? "?per_caller" : "");
    reply_add_header(request, "Location", buffer_slice(&path));
    buffer_free(&path);
}

static void open_stream(struct request *request, const struct lease_news *news, unsigned status)
{
    struct reply *reply = &request->reply;
    reply->status = status;
    reply->content_type = "application/x-ndjson";
    /* A proxy that held lines back would hide a loss from the client. */
    reply_add_header(request, "X-Accel-Buffering", slice_of("no"));
    buffer_add_text(&reply->body, "{\"event\":\"held\",");
    add_lease(&reply->body, news);
    buffer_add_text(&reply->body, "}\n");
    metrics_count_request(request, OUTCOME_OK);
    metrics.streams++;
    request->transport->open_stream(request, news->terms.ttl_ms);
}

static void send_lease(struct request *request, const struct lease_news *news)
{
    unsigned status = news->event == LEASE_GRANTED ? 201 : 200;
    if (news->event == LEASE_GRANTED) {
        add_location(request, news);
    }
    if (news->hold) {
        open_stream(request, news, status);
    } else if (request->reply.content_type) {
        buffer_add(&request->reply.body, news->id);
        reply_send(request, status, request->reply.content_type);
    } else {
        buffer_add_char(&request->reply.body, '{');
        add_lease(&request->reply.body, news);
        reply_end_object(request, status);
    }
}

static void write_event(struct request *request, const struct lease_news *news)
{
    struct buffer *line = &request->reply.body;
    if (news->event == LEASE_RENEWED) {
        buffer_add_text(line, "{\"event\":\"renewed\",\"expires_in\":");
        duration_add_seconds(line, news->expires_in_ms);
    } else if (news->event == LEASE_LOST) {
        buffer_format(line, "{\"event\":\"lost\",\"reason\":\"%s\"", news->status.detail);
    } else {
        buffer_format(line, "{\"event\":\"%s\"",
                      news->event == LEASE_RELEASED ? "released" : "detached");
    }
    buffer_add_text(line, "}\n");
    metrics.streams -= news->is_last;
    request->transport->continue_stream(request, news->is_last);
}

static void news_cb(void *context, const struct lease_news *news)
{
    struct request *request = context;
    parked -= request->may_park && news->is_last;
    if (news->event == LEASE_QUEUED) {
        request->waited = true;
    } else if (news->event == LEASE_REFUSED) {
        request->lease_serial = 0;
        reply_problem(request, news->status);
    } else if (news->event == LEASE_GRANTED || news->event == LEASE_KEPT) {
        send_lease(request, news);
    } else {
        write_event(request, news);
    }
}

/* Many clients name text/plain beside JSON in every request, and mean JSON. */
static bool wants_bare_id(const struct request *request)
{
    bool plain = false;
    for (struct slice rest = request->headers.accept; rest.size;) {
        struct slice parameters = slice_split(&rest, ',');
        struct slice type = slice_trim(slice_split(&parameters, ';'));
        if (slice_is_any_case(type, REPLY_JSON)) {
            return false;
        }
        plain |= slice_is_any_case(type, "text/plain");
    }
    return plain;
}

static bool check_id(struct request *request, struct slice id)
{
    bool valid = id.size >= SHORTEST_ID && id.size <= LONGEST_ID;
    for (size_t i = 0; valid && i < id.size; i++) {
        char c = id.bytes[i];
        valid = isalnum((unsigned char)c) || c == '.' || c == '_' || c == '-';
    }
    return valid || reply_refuse(request, OUTCOME_INVALID_REQUEST,
                                 "A lease id is 16 to 128 characters of A-Z a-z 0-9 . _ and -.");
}

/* What acquiring and renewing have in common. */
static bool read_request(struct request *request, const struct options *options,
                         struct subject *subject, struct lease_request *lease)
{
    *lease = (struct lease_request){
        .id = request->parameters[1],
        .wait_ms = option_number(options, OPTION_WAIT, 0),
        .hold = option_is_set(options, OPTION_HOLD),
        .release_on_close = option_number(options, OPTION_ON_CLOSE, 0) == ON_CLOSE_RELEASE,
    };
    if (lease->release_on_close && !lease->hold) {
        return reply_refuse(request, OUTCOME_INVALID_REQUEST, "on_close=release needs hold.");
    }
    request->may_park = lease->hold || lease->wait_ms;
    if (request->may_park && parked >= request->settings->max_parked) {
        return reply_refuse(request, OUTCOME_OVERLOADED,
                            "Waiters and streams have taken their share of --max-connections.");
    }
    if ((lease->id.bytes && !check_id(request, lease->id)) ||
        !subject_read(request, options, option_is_set(options, OPTION_REENTRANT), subject)) {
        return false;
    }
    lease->name = subject->name;
    parked += request->may_park;
    return true;
}

void leases_acquire(struct request *request, struct options *options)
{
    bool shared = option_number(options, OPTION_MODE, 0) == MODE_SHARED;
    bool reentrant = option_is_set(options, OPTION_REENTRANT);
    if (shared && reentrant) {
        reply_refuse(request, OUTCOME_INVALID_REQUEST, "reentrant is not for mode=shared.");
        return;
    }
    struct subject subject;
    struct lease_request lease;
    if (!read_request(request, options, &subject, &lease)) {
        return;
    }
    char id[CRYPTO_ID_LENGTH + 1];
    if (!lease.id.bytes) {
        crypto_new_id(id);
        lease.id = slice_make(id, CRYPTO_ID_LENGTH);
        lease.id_is_new = true;
    }
    lease.limit = option_number(options, OPTION_LIMIT, 0);
    lease.terms = (struct lease_terms){
        .ttl_ms = option_number(options, OPTION_TTL, DEFAULT_TTL_MS),
        .permits = option_number(options, OPTION_PERMITS, 1),
        .mode = shared      ? LEASE_SHARED
                : reentrant ? LEASE_REENTRANT
                            : LEASE_EXCLUSIVE,
        .caller = subject.caller,
        .label = option_text(options, OPTION_LABEL),
    };
    request->reply.content_type = wants_bare_id(request) ? "text/plain" : NULL;
    request->lease_serial = lease_acquire(request->settings->store, &lease, news_cb, request);
}

void leases_renew(struct request *request, struct options *options)
{
    struct subject subject;
    struct lease_request lease;
    if (read_request(request, options, &subject, &lease)) {
        lease.terms.ttl_ms = option_number(options, OPTION_TTL, 0);
        request->lease_serial = lease_renew(request->settings->store, &lease, news_cb, request);
    }
}

void leases_release(struct request *request, struct options *options)
{
    struct subject subject;
    struct slice id = request->parameters[1];
    if (check_id(request, id) && subject_read(request, options, false, &subject)) {
        lease_release(request->settings->store, &subject.name, id, subject_done_cb, request);
    }
}

void leases_release_caller(struct request *request, struct options *options)
{
    struct subject subject;
    if (subject_read(request, options, true, &subject)) {
        lease_release_caller(request->settings->store, &subject.name, subject.caller,
                             subject_done_cb, request);
    }
}
