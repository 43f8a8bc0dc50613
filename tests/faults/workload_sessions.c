/* All clients share the sessions, so writes race with each other, with rotations and with logouts.
 */
#include "tests/faults/workload_client.h"

#include <inttypes.h>

enum {
    ATTRIBUTES = 2,
    AUDIT_ATTEMPTS = 20,
};

#define ID_FORMAT "session-%032" PRId64

static struct client_request request_for(const char *method, const char *path,
                                         struct session_id who)
{
    struct client_request request = {.method = method};
    snprintf(request.path, sizeof request.path, "%s", path);
    snprintf(request.header, sizeof request.header, "X-Session-Id: " ID_FORMAT, who.id);
    return request;
}

static struct operation operation_for(enum action action, struct session_id who)
{
    return (struct operation){.action = action, .subject = who.session, .id = who.id};
}

static enum outcome record_call(struct client *client, const struct client_request *request,
                                struct operation operation)
{
    client_call(client, request, &operation);
    if (operation.action == ACTION_READ && operation.outcome == OUTCOME_DONE) {
        /* A no_attribute problem is no number, and so reads as 0. */
        operation.value = strtoll(client->reply.bytes, NULL, 10);
    }
    history_add(&client->history, &operation);
    return operation.outcome;
}

static enum outcome use_attribute(struct client *client, enum action action, struct session_id who,
                                  int attribute)
{
    struct operation operation = operation_for(action, who);
    operation.attribute = attribute;
    struct client_request request = request_for(action == ACTION_READ ? "GET" : "PUT", "", who);
    snprintf(request.path, sizeof request.path, "/v1/session/data/a%d", attribute);
    if (action == ACTION_WRITE) {
        operation.value = ++client->workload->serial;
        snprintf(request.body, sizeof request.body, "%" PRId64, operation.value);
    }
    return record_call(client, &request, operation);
}

static void remember(struct client *client, struct session_id id)
{
    buffer_add(&client->session_ids, slice_make(&id, sizeof id));
}

/* Each of these returns the id that is in force afterwards, or none. */

static struct session_id create(struct client *client)
{
    int64_t serial = ++client->workload->serial;
    struct session_id who = {.session = (int)serial, .id = serial};
    struct client_request request = request_for("POST", "/v1/session", who);
    snprintf(request.body, sizeof request.body, "{\"principal\":\"user-%d\"}", who.session);
    if (record_call(client, &request, operation_for(ACTION_CREATE, who)) != OUTCOME_DONE) {
        return (struct session_id){0};
    }
    remember(client, who);
    return who;
}

static struct session_id rotate(struct client *client, struct session_id who)
{
    struct session_id next = {.session = who.session, .id = ++client->workload->serial};
    struct client_request request = request_for("POST", "/v1/session/rotate", who);
    snprintf(request.body, sizeof request.body, "{\"id\":\"" ID_FORMAT "\"}", next.id);
    enum outcome outcome = record_call(client, &request, operation_for(ACTION_ROTATE, who));
    next.in_doubt = outcome == OUTCOME_UNKNOWN;
    if (outcome == OUTCOME_DONE || next.in_doubt) {
        remember(client, next);
    }
    return outcome == OUTCOME_DONE ? next : (struct session_id){0};
}

static struct session_id log_out(struct client *client, struct session_id who, enum action action)
{
    struct client_request request = request_for("DELETE", "/v1/session", who);
    if (action == ACTION_LOG_OUT_EVERYWHERE) {
        snprintf(request.path, sizeof request.path, "/v1/principals/user-%d/sessions", who.session);
    }
    record_call(client, &request, operation_for(action, who));
    return (struct session_id){0};
}

static struct session_id act(struct client *client, struct session_slot slot)
{
    struct session_id who = slot.current;
    int attribute = dice_roll(&client->dice, ATTRIBUTES);
    int roll = dice_roll(&client->dice, 100);
    if (!who.session) {
        return create(client);
    }
    if (roll < 3) {
        return rotate(client, who);
    }
    if (roll < 5) {
        return log_out(client, who, roll == 3 ? ACTION_LOG_OUT : ACTION_LOG_OUT_EVERYWHERE);
    }
    if (roll < 6) {
        return (struct session_id){0}; /* left as it is until the audit */
    }
    if (roll < 14 && slot.previous.session) {
        who = slot.previous;
    }
    use_attribute(client, roll % 2 ? ACTION_READ : ACTION_WRITE, who, attribute);
    return slot.current;
}

void client_use_session(struct client *client)
{
    struct workload *workload = client->workload;
    struct session_slot *slot = &workload->slots[dice_roll(&client->dice, SESSION_SLOTS)];
    pthread_mutex_lock(&workload->slots_mutex);
    struct session_slot before = *slot;
    pthread_mutex_unlock(&workload->slots_mutex);

    struct session_id after = act(client, before);

    pthread_mutex_lock(&workload->slots_mutex);
    if (after.id != before.current.id && slot->current.id == before.current.id) {
        slot->previous = before.current.session ? before.current : slot->previous;
        slot->current = after;
    }
    pthread_mutex_unlock(&workload->slots_mutex);
}

static enum outcome audit_attribute(struct client *client, struct session_id who, int attribute)
{
    for (int attempt = 0; attempt < AUDIT_ATTEMPTS; attempt++) {
        enum outcome outcome = use_attribute(client, ACTION_READ, who, attribute);
        if (outcome == OUTCOME_ABSENT && who.in_doubt) {
            client->history.count--; /* it may never have been in force */
        }
        if (outcome == OUTCOME_DONE || outcome == OUTCOME_ABSENT) {
            return outcome;
        }
    }
    buffer_format(&client->surprise, "session %d cannot be read: %s\n", who.session,
                  client->reply.bytes);
    return OUTCOME_UNKNOWN;
}

void client_audit_sessions(struct client *client)
{
    for (size_t offset = 0; offset < client->session_ids.size && !client->surprise.size;
         offset += sizeof(struct session_id)) {
        struct session_id who;
        memcpy(&who, client->session_ids.bytes + offset, sizeof who);
        int attribute = 0;
        while (attribute < ATTRIBUTES && audit_attribute(client, who, attribute) == OUTCOME_DONE) {
            attribute++;
        }
    }
}
