#include "tests/faults/workload_client.h"

#include <inttypes.h>

enum {
    /* Of each set of names, a third are exclusive locks, a third shared, a third semaphores. */
    BRISK_NAMES = 18,
    KEEPER_NAMES = 18,
    SEMAPHORE_LIMIT = 3,
    BRISK_TTL_MS = 2000,
    KEEPER_TTL_MS = 8000,
    ABANDONED_TTL_MS = 100,
    WAIT_MS = 100,
    ACQUIRE_ATTEMPTS = 3,
    RELEASE_ATTEMPTS = 3,
};

static struct client_request request_for(const char *method, const struct operation *lease,
                                         const char *suffix)
{
    struct client_request request = {.method = method};
    snprintf(request.path, sizeof request.path, "/v1/%s/name-%d/leases/lease-%012" PRId64 "%s",
             lease->mode == MODE_PERMITS ? "semaphores" : "locks", lease->subject, lease->id,
             suffix);
    return request;
}

static enum outcome call_on_lease(struct client *client, const struct operation *lease,
                                  enum action action)
{
    struct client_request request = action == ACTION_RENEW ? request_for("POST", lease, "/renew")
                                                           : request_for("DELETE", lease, "");
    struct operation call = {.action = action, .subject = lease->subject, .id = lease->id};
    client_call(client, &request, &call);
    history_add(&client->history, &call);
    return call.outcome;
}

static void release(struct client *client, const struct operation *lease)
{
    for (int attempt = 0; attempt < RELEASE_ATTEMPTS; attempt++) {
        enum outcome outcome = call_on_lease(client, lease, ACTION_RELEASE);
        if (outcome == OUTCOME_DONE || outcome == OUTCOME_ABSENT) {
            return;
        }
    }
}

/* Brisk clients try the keepers' names too, so a lease that Redis forgot soon has a rival. */
static struct operation plan_lease(struct client *client)
{
    struct dice *dice = &client->dice;
    struct operation lease = {
        .action = ACTION_ACQUIRE,
        .id = ++client->workload->serial,
        .subject = client->is_keeper || dice_one_in(dice, 4)
                       ? BRISK_NAMES + dice_roll(dice, KEEPER_NAMES)
                       : dice_roll(dice, BRISK_NAMES),
        .permits = 1,
        .ttl_ms = client->is_keeper ? KEEPER_TTL_MS : BRISK_TTL_MS,
    };
    if (lease.subject % 3 == MODE_PERMITS) {
        lease.mode = MODE_PERMITS;
        lease.permits += dice_roll(dice, SEMAPHORE_LIMIT);
        lease.limit = SEMAPHORE_LIMIT;
    } else if (lease.subject % 3 == MODE_SHARED && !dice_one_in(dice, 3)) {
        lease.mode = MODE_SHARED;
    }
    if (dice_one_in(dice, 500)) {
        lease.ttl_ms = ABANDONED_TTL_MS;
    }
    return lease;
}

static struct client_request acquire_request(struct client *client, const struct operation *lease)
{
    bool waits =
        client->is_keeper || (lease->subject < BRISK_NAMES && dice_one_in(&client->dice, 2));
    struct client_request request = request_for("PUT", lease, "");
    int size =
        snprintf(request.body, sizeof request.body, "{\"ttl\":\"%" PRId64 "ms\",\"wait\":\"%dms\",",
                 lease->ttl_ms, waits ? WAIT_MS : 0);
    char *rest = request.body + size;
    size_t room = sizeof request.body - (size_t)size;
    if (lease->mode == MODE_PERMITS) {
        snprintf(rest, room, "\"permits\":%d,\"limit\":%d}", lease->permits, lease->limit);
    } else {
        snprintf(rest, room, "\"mode\":\"%s\"}",
                 lease->mode == MODE_SHARED ? "shared" : "exclusive");
    }
    return request;
}

/* Attempts with one id are one operation: any of them may be the one that was granted. */
static void send_acquire(struct client *client, struct operation *lease)
{
    struct client_request request = acquire_request(client, lease);
    client_call(client, &request, lease);
    int64_t first_sent_us = lease->sent_us;
    for (int attempt = 1; attempt < ACQUIRE_ATTEMPTS && lease->outcome == OUTCOME_UNKNOWN;
         attempt++) {
        client_call(client, &request, lease);
        lease->sent_us = first_sent_us;
        lease->outcome = lease->outcome == OUTCOME_DONE ? OUTCOME_DONE : OUTCOME_UNKNOWN;
    }
}

static void acquire(struct client *client, struct operation *slot)
{
    struct operation lease = plan_lease(client);
    send_acquire(client, &lease);
    if (lease.outcome == OUTCOME_DONE) {
        json_t *reply = json_loads(client->reply.bytes, 0, NULL);
        lease.fence = json_integer_value(json_object_get(reply, "fence"));
        json_decref(reply);
        client->workload->grants[lease.instance]++;
    }
    history_add(&client->history, &lease);
    if (lease.outcome == OUTCOME_UNKNOWN) {
        release(client, &lease);
    } else if (lease.outcome == OUTCOME_DONE && lease.ttl_ms != ABANDONED_TTL_MS) {
        *slot = lease;
    }
}

void client_use_lease(struct client *client)
{
    struct operation *slot =
        &client->leases[client->is_keeper ? dice_roll(&client->dice, KEEPER_LEASES) : 0];
    if (!slot->id) {
        acquire(client, slot);
    } else if (dice_roll(&client->dice, 10) >= (client->is_keeper ? 8 : 2)) {
        release(client, slot);
        slot->id = 0;
    } else if (call_on_lease(client, slot, ACTION_RENEW) == OUTCOME_ABSENT) {
        slot->id = 0;
    }
}
