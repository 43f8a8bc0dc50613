#include "base/duration.h"
#include "base/memory.h"
#include "base/text.h"
#include "routes/handlers.h"
#include "routes/identity.h"
#include "routes/json.h"
#include "routes/reply.h"
#include "routes/session_reply.h"

#include <stdlib.h>

/* A change on its way to the store, and all that it points to. */
struct write {
    struct request *request;
    struct session_change change;
    unsigned status; /* of the reply, if it succeeds */
    struct attributes data;
    struct buffer versions, principal;
    struct buffer id; /* a new one, to report */
    bool id_is_generated;
};

static void send_session(struct request *request, const struct session *session, unsigned status)
{
    struct buffer *body = &request->reply.body;
    buffer_add_char(body, body->size ? ',' : '{');
    session_reply_add_members(body, session);
    reply_end_object(request, status);
}

static void read_cb(void *context, struct status status, const struct session *session)
{
    if (session_reply_begin(context, status, session)) {
        send_session(context, session, 200);
    }
}

void sessions_read(struct request *request, struct options *options)
{
    struct digest key;
    if (identity_require(request, &key)) {
        session_read(request->settings->store, &key, option_number(options, OPTION_TOUCH, 1),
                     SESSION_ALL_DATA, (struct slice){0}, read_cb, request);
    }
}

static void attribute_read_cb(void *context, struct status status, const struct session *session)
{
    struct request *request = context;
    if (session && session->data.size == 0) {
        status.outcome = OUTCOME_NO_ATTRIBUTE;
    }
    if (session_reply_begin(request, status, session) && session) {
        buffer_add(&request->reply.body, session->data);
        reply_send(request, 200, REPLY_JSON);
    }
}

void sessions_read_attribute(struct request *request, struct options *options)
{
    struct digest key;
    if (identity_require(request, &key)) {
        struct buffer name = {0};
        text_add_json(&name, request->parameters[0]);
        session_read(request->settings->store, &key, option_number(options, OPTION_TOUCH, 1),
                     SESSION_ATTRIBUTE, buffer_slice(&name), attribute_read_cb, request);
        buffer_free(&name);
    }
}

static void checked_cb(void *context, struct status status, const struct session *session)
{
    struct request *request = context;
    if (status.outcome == OUTCOME_NO_SESSION || (session && session->principal.size == 0)) {
        request->reply.status = 401;
        status = (struct status){OUTCOME_NO_SESSION, "There is no session with a principal."};
    }
    if (session_reply_begin(request, status, NULL) && session) {
        struct buffer principal = {0};
        text_add_percent_encoded(&principal, session->principal);
        reply_add_header(request, "X-Principal", buffer_slice(&principal));
        buffer_free(&principal);
        reply_done(request, status);
    }
}

void sessions_check(struct request *request, struct options *options)
{
    (void)options;
    struct digest key;
    if (identity_find(request, true, &key)) {
        session_read(request->settings->store, &key, true, SESSION_NO_DATA, (struct slice){0},
                     checked_cb, request);
    } else {
        checked_cb(request, (struct status){OUTCOME_NO_SESSION, NULL}, NULL);
    }
}

static void written_cb(void *context, struct status status, const struct session *session)
{
    struct write *write = context;
    struct request *request = write->request;
    if (!session_reply_begin(request, status, session)) {
        /* It has sent the problem. */
    } else if (write->status == 204) {
        reply_done(request, status);
    } else {
        if (write->id_is_generated) {
            reply_add_header(request, "X-Session-Id", buffer_slice(&write->id));
        }
        if (write->id.size) {
            buffer_add_text(&request->reply.body, "{\"id\":");
            text_add_json(&request->reply.body, buffer_slice(&write->id));
        }
        send_session(request, session, write->status);
    }
    attributes_free(&write->data);
    buffer_free(&write->versions);
    buffer_free(&write->principal);
    buffer_free(&write->id);
    free(write);
}

static struct write *write_new(struct request *request, struct options *options, unsigned status)
{
    struct write *write = memory_alloc(sizeof *write);
    *write = (struct write){.request = request, .status = status, .data = options->data};
    options->data = (struct attributes){0};
    session_reply_read_versions(request, &write->versions);
    buffer_add(&write->principal, option_text(options, OPTION_PRINCIPAL));
    write->change = (struct session_change){
        .versions = buffer_slice(&write->versions),
        .mode = SESSION_MERGE,
        .attributes = write->data.items,
        .attribute_count = write->data.count,
        .ttl_ms = option_number(options, OPTION_IDLE_TTL, 0),
        .return_data = status != 204,
    };
    if (option_is_given(options, OPTION_PRINCIPAL)) {
        write->change.principal = buffer_slice(&write->principal);
    }
    return write;
}

/* A change to the caller's session, or NULL if the request has been refused. */
static struct write *write_begin(struct request *request, struct options *options, unsigned status)
{
    struct digest key;
    if (!identity_require(request, &key)) {
        return NULL;
    }
    struct write *write = write_new(request, options, status);
    write->change.key = key;
    return write;
}

static void write_submit(struct write *write, enum session_write_mode mode)
{
    if (write) {
        write->change.mode = mode;
        session_write(write->request->settings->store, &write->change, written_cb, write);
    }
}

static struct digest generate_id(struct write *write)
{
    /* buffer_extend leaves room for the NUL. */
    crypto_new_id(buffer_extend(&write->id, CRYPTO_ID_LENGTH));
    write->id_is_generated = true;
    return crypto_sha256(buffer_slice(&write->id));
}

void sessions_create(struct request *request, struct options *options)
{
    struct write *write = write_new(request, options, 201);
    /* Not from a cookie, which another site could have planted. */
    if (!identity_find(request, false, &write->change.key)) {
        write->change.key = generate_id(write);
    }
    write->change.ttl_ms =
        option_number(options, OPTION_IDLE_TTL, request->settings->session_ttl_ms);
    write->change.max_age_ms = option_number(options, OPTION_MAX_AGE, DURATION_FOREVER);
    session_create(request->settings->store, &write->change, written_cb, write);
}

void sessions_replace(struct request *request, struct options *options)
{
    if (option_is_given(options, OPTION_DATA)) {
        write_submit(write_begin(request, options, 200), SESSION_REPLACE);
    } else {
        reply_refuse(request, OUTCOME_INVALID_REQUEST,
                     "data is required. To change only ttl or principal, use PATCH.");
    }
}

void sessions_patch(struct request *request, struct options *options)
{
    for (size_t i = 0; i < options->data.count; i++) {
        struct slice *value = &options->data.items[i].value;
        value->size = slice_is(*value, "null") ? 0 : value->size;
    }
    write_submit(write_begin(request, options, 200), SESSION_MERGE);
}

static void write_attribute(struct request *request, struct options *options, struct slice value)
{
    struct attributes *data = &options->data;
    text_add_json(&data->names, request->parameters[0]);
    data->items = memory_alloc(sizeof *data->items);
    data->items[data->count++] = (struct attribute){buffer_slice(&data->names), value};
    write_submit(write_begin(request, options, 204), SESSION_MERGE);
}

void sessions_write_attribute(struct request *request, struct options *options)
{
    struct json_reader reader;
    struct slice value = {0};
    if (json_reader_open(&reader, buffer_slice(&request->body)) &&
        json_reader_value(&reader, &value, NULL) && json_reader_end(&reader)) {
        write_attribute(request, options, value);
    } else {
        reply_problem(request, (struct status){OUTCOME_INVALID_JSON, reader.error.bytes});
    }
    buffer_free(&reader.error);
}

void sessions_delete_attribute(struct request *request, struct options *options)
{
    write_attribute(request, options, (struct slice){0});
}

static void touched_cb(void *context, struct status status, const struct session *session)
{
    if (session_reply_begin(context, status, session)) {
        reply_done(context, status);
    }
}

void sessions_touch(struct request *request, struct options *options)
{
    struct digest key;
    if (option_is_given(options, OPTION_IDLE_TTL) || request->headers.if_match.bytes) {
        write_submit(write_begin(request, options, 204), SESSION_TOUCH);
    } else if (identity_require(request, &key)) {
        session_read(request->settings->store, &key, true, SESSION_NO_DATA, (struct slice){0},
                     touched_cb, request);
    }
}

void sessions_delete(struct request *request, struct options *options)
{
    struct write *write = write_begin(request, options, 204);
    if (write) {
        session_delete(request->settings->store, &write->change, written_cb, write);
    }
}

void sessions_rotate(struct request *request, struct options *options)
{
    struct slice id = identity_normalize(option_text(options, OPTION_ID));
    if (option_is_given(options, OPTION_ID) && id.size == 0) {
        reply_refuse(request, OUTCOME_INVALID_REQUEST, "id must not be blank.");
        return;
    }
    struct write *write = write_begin(request, options, 200);
    if (write) {
        buffer_add(&write->id, id);
        write->change.new_key = id.size ? crypto_sha256(id) : generate_id(write);
        session_rotate(request->settings->store, &write->change, written_cb, write);
    }
}
