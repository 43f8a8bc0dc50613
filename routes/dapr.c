/* Dapr's lock API, on the same locks. A lock's owner is a caller of a name space of its own. */
#include "base/duration.h"
#include "base/memory.h"
#include "base/text.h"
#include "routes/handlers.h"
#include "routes/json.h"
#include "routes/reply.h"
#include "store/leases.h"

#include <stdlib.h>

enum unlock_status {
    UNLOCK_DONE,
    UNLOCK_NO_SUCH_LOCK,
    UNLOCK_HELD_BY_ANOTHER,
};

struct dapr_call {
    json_t *body;
    struct lease_name name; /* points into the body */
    struct digest owner;
};

static void send_error(struct request *request, const char *code, struct status status)
{
    struct buffer *body = &request->reply.body;
    buffer_format(body, "{\"errorCode\":\"%s\",\"message\":", code);
    text_add_json(body, slice_of(status.detail ? status.detail : outcome_name(status.outcome)));
    buffer_add_text(body, "}\n");
    reply_send_as(request, status.outcome == OUTCOME_INVALID_REQUEST ? 400 : 500, REPLY_JSON,
                  status.outcome);
}

static bool malformed(struct request *request, const char *what, const char *fault)
{
    char *message = memory_format("%s%s", what, fault);
    send_error(request, "ERR_MALFORMED_REQUEST", (struct status){OUTCOME_INVALID_REQUEST, message});
    free(message);
    return false;
}

static struct slice string_member(const json_t *body, const char *name)
{
    const json_t *member = json_object_get(body, name);
    return slice_make(json_string_value(member), json_string_length(member));
}

/* The caller releases `call->body` either way. */
static bool read_call(struct request *request, struct dapr_call *call)
{
    struct json_reader reader;
    call->body = NULL;
    if (!json_reader_open(&reader, buffer_slice(&request->body)) ||
        !json_reader_value(&reader, NULL, &call->body) || !json_reader_end(&reader)) {
        malformed(request, "", reader.error.bytes);
        buffer_free(&reader.error);
        return false;
    }
    call->name = (struct lease_name){LEASE_LOCK, string_member(call->body, "resourceId"), {0}};
    struct slice owner = string_member(call->body, "lockOwner");
    if (name_fault(call->name.name)) {
        return malformed(request, "resourceId ", name_fault(call->name.name));
    }
    if (owner.size == 0) {
        return malformed(request, "lockOwner ", "is empty");
    }
    /* No header can carry a newline, so no token equals this. */
    struct buffer identity = {0};
    buffer_add_text(&identity, "dapr\n");
    buffer_add(&identity, owner);
    call->owner = crypto_sha256(buffer_slice(&identity));
    buffer_free(&identity);
    return true;
}

static void locked_cb(void *context, const struct lease_news *news)
{
    struct request *request = context;
    bool granted = news->event != LEASE_REFUSED;
    request->lease_serial = granted ? request->lease_serial : 0;
    if (granted || news->status.outcome == OUTCOME_LOCKED) {
        buffer_format(&request->reply.body, "{\"success\":%s}\n", granted ? "true" : "false");
        reply_send_as(request, 200, REPLY_JSON, news->status.outcome);
    } else {
        send_error(request, "ERR_TRY_LOCK", news->status);
    }
}

static bool read_expiry(struct request *request, const json_t *body, int64_t *ttl_ms)
{
    double ms = json_number_value(json_object_get(body, "expiryInSeconds")) * 1000;
    if (ms < LEASE_SHORTEST_TTL_MS || ms > (double)LEASE_LONGEST_TTL_MS) {
        return malformed(request, "expiryInSeconds ", "must be a number above 0, up to 604800");
    }
    *ttl_ms = (int64_t)ms;
    return true;
}

void dapr_lock(struct request *request, struct options *options)
{
    (void)options;
    struct dapr_call call;
    int64_t ttl_ms = 0;
    if (read_call(request, &call) && read_expiry(request, call.body, &ttl_ms)) {
        char id[CRYPTO_ID_LENGTH + 1];
        crypto_new_id(id);
        struct lease_request lease = {
            .name = call.name,
            .id = slice_of(id),
            .id_is_new = true,
            .terms = {ttl_ms, 1, LEASE_EXCLUSIVE, slice_make(&call.owner, LEASE_CALLER_SIZE),
                      slice_of("dapr")},
        };
        request->lease_serial = lease_acquire(request->settings->store, &lease, locked_cb, request);
    }
    json_decref(call.body);
}

static void unlocked_cb(void *context, struct status status, int64_t count)
{
    struct request *request = context;
    if (outcome_is_failure(status.outcome)) {
        send_error(request, "ERR_UNLOCK", status);
        return;
    }
    enum unlock_status refusal = count ? UNLOCK_HELD_BY_ANOTHER : UNLOCK_NO_SUCH_LOCK;
    buffer_format(&request->reply.body, "{\"status\":%d}\n",
                  (int)(status.outcome == OUTCOME_OK ? UNLOCK_DONE : refusal));
    reply_send_as(request, 200, REPLY_JSON, status.outcome);
}

void dapr_unlock(struct request *request, struct options *options)
{
    (void)options;
    struct dapr_call call;
    if (read_call(request, &call)) {
        lease_release_caller(request->settings->store, &call.name,
                             slice_make(&call.owner, LEASE_CALLER_SIZE), unlocked_cb, request);
    }
    json_decref(call.body);
}

void dapr_health(struct request *request, struct options *options)
{
    (void)options;
    reply_send(request, 204, NULL);
}

void dapr_metadata(struct request *request, struct options *options)
{
    (void)options;
    buffer_add_text(&request->reply.body, "{\"id\":\"holdfast\",\"actors\":[],\"components\":[],"
                                          "\"extended\":{\"holdfast\":\"" HOLDFAST_VERSION "\"}");
    reply_end_object(request, 200);
}
