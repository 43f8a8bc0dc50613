#include "cli/claim.h"

#include "cli/command.h"
#include "cli/grid.h"
#include "cli/guard.h"
#include "cli/signals.h"

#include <stdlib.h>
#include <sys/param.h>
#include <sysexits.h>
#include <unistd.h>

enum {
    AGAIN = -1,
    ANNOUNCE_AFTER_MS = 150,
    /* A command that is over by then needs no stream at all. */
    FIRST_RENEWAL_MS = 20,
    WITHDRAW_PATIENCE_MS = 300,
    MOST_STALE_GRANTS = 10,
    KILLED = 128,
};

struct queueing {
    struct claim *claim;
    int64_t give_up_ms;
    claim_asked_cb *asked;     /* NULL once it has been called */
    int64_t announce_ms;       /* INT64_MAX unless that is still to do */
    struct remote_call lookup; /* of whom it waits for */
    int64_t outage_since_ms;   /* 0 until the service has been reached and has failed */
    int stale_grants;
    bool may_hold; /* a request may have been granted unheard */
};

static int64_t after(int64_t start_ms, int64_t duration_ms)
{
    return duration_ms == FLAG_UNBOUNDED ? INT64_MAX : start_ms + duration_ms;
}

static void add_count(struct buffer *path, const char *name, int64_t count)
{
    if (count) {
        buffer_format(path, "&%s=%lld", name, (long long)count);
    }
}

static void send_request(struct queueing *queueing)
{
    struct claim *claim = queueing->claim;
    const struct claim_options *options = claim->options;
    bool forever = options->wait_ms == FLAG_UNBOUNDED;
    int64_t wait_ms = forever ? FLAG_UNBOUNDED : MAX(0, queueing->give_up_ms - guard_now_ms());
    struct buffer path = {0};
    buffer_add(&path, buffer_slice(&claim->lease_path));
    claim_add_duration(&path, "ttl", options->ttl_ms);
    claim_add_duration(&path, "wait", wait_ms);
    remote_add_option(&path, "label", options->label);
    remote_add_option(&path, "mode", options->shared ? "shared" : NULL);
    add_count(&path, "limit", options->limit);
    add_count(&path, "permits", options->permits);
    claim_send(claim, "PUT", &path, forever ? 0 : wait_ms + options->remote.timeout_ms);
}

static void say_who_holds(const char *name, const json_t *inspected)
{
    const json_t *holder = json_array_get(json_object_get(inspected, "holders"), 0);
    const char *label = json_string_value(json_object_get(holder, "label"));
    long long holding = json_integer_value(json_object_get(inspected, "holding"));
    struct buffer line = {0};
    grid_add_text(&line, name);
    if (holder) {
        buffer_add_text(&line, ", held by ");
        grid_add_text(&line, label ? label : "a holder without a label");
        buffer_format(&line, " (fence %lld)",
                      (long long)json_integer_value(json_object_get(holder, "fence")));
    }
    if (holding > 1) {
        buffer_format(&line, " and %lld more", holding - 1);
    }
    command_say("waiting for %s", line.bytes);
    buffer_free(&line);
}

static void announce(struct queueing *queueing)
{
    struct claim *claim = queueing->claim;
    if (guard_now_ms() >= queueing->announce_ms) {
        queueing->announce_ms = INT64_MAX;
        struct buffer path = {0};
        remote_add_path(&path, claim->options->semaphore, claim->options->name);
        remote_add_option(&path, "count", "1");
        remote_start(claim->remote, &queueing->lookup, "GET", path.bytes,
                     claim->options->remote.timeout_ms);
        buffer_free(&path);
    }
    if (queueing->lookup.done) {
        json_t *inspected = remote_parse(buffer_slice(&queueing->lookup.body));
        say_who_holds(claim->options->name, inspected);
        json_decref(inspected);
        remote_end(claim->remote, &queueing->lookup);
    }
}

static bool on_first_send(struct queueing *queueing)
{
    claim_asked_cb *asked = queueing->asked;
    queueing->asked = NULL;
    if (queueing->claim->options->wait_ms != 0 && isatty(STDERR_FILENO)) {
        queueing->announce_ms = guard_now_ms() + ANNOUNCE_AFTER_MS;
    }
    return asked(queueing->claim);
}

/* Waits for the call to end and for `until_ms`. Returns AGAIN, or an exit status. */
static int await(struct queueing *queueing, int64_t until_ms)
{
    struct claim *claim = queueing->claim;
    while (!claim->call.done || guard_now_ms() < until_ms) {
        announce(queueing);
        int64_t wake_ms = MIN(queueing->announce_ms, claim->call.done ? until_ms : INT64_MAX);
        remote_wait(claim->remote, claim->signals, wake_ms - guard_now_ms());
        int fatal = signals_next_fatal(claim->signals);
        if (fatal || (queueing->asked && claim->call.sends && !on_first_send(queueing))) {
            queueing->may_hold = true;
            return fatal ? KILLED + fatal : EX_OSERR;
        }
    }
    return AGAIN;
}

/* After a long wait the grant's age is unknown. Asking again renews it, from a known moment. */
static int on_grant(struct queueing *queueing)
{
    struct claim *claim = queueing->claim;
    json_t *lease = remote_parse(buffer_slice(&claim->call.body));
    bool understood = claim_read_lease(claim, lease);
    json_decref(lease);
    if (!understood) {
        return remote_complain(claim->remote, &claim->call);
    }
    queueing->may_hold = true;
    int64_t now_ms = guard_now_ms();
    if (claim->expires_ms - now_ms >= claim->options->ttl_ms * 2 / 3) {
        claim->granted_ms = now_ms;
        claim->next_call_ms = now_ms + MIN(FIRST_RENEWAL_MS, claim->options->ttl_ms / 10);
        return EX_OK;
    }
    if (++queueing->stale_grants == MOST_STALE_GRANTS) {
        command_say("the service answers too slowly for so short a lease; raise --ttl");
        return EX_SOFTWARE;
    }
    return AGAIN;
}

/* A service that was never reached is reported at once. One that goes away is given time. */
static int on_outage(struct queueing *queueing)
{
    struct claim *claim = queueing->claim;
    int64_t now_ms = guard_now_ms();
    bool had_queued = now_ms - claim->sent_ms > claim->options->remote.timeout_ms;
    if (claim->call.sends && (had_queued || !queueing->outage_since_ms)) {
        queueing->outage_since_ms = now_ms;
    }
    queueing->may_hold |= claim->call.sends > 0;
    if (!queueing->outage_since_ms || now_ms >= queueing->give_up_ms ||
        now_ms >= after(queueing->outage_since_ms, claim->options->reconnect_ms)) {
        remote_complain(claim->remote, &claim->call);
        return EX_UNAVAILABLE;
    }
    return await(queueing, now_ms + CLAIM_RETRY_MS);
}

static int on_reply(struct queueing *queueing)
{
    struct claim *claim = queueing->claim;
    const struct remote_call *call = &claim->call;
    if (call->status == 200 || call->status == 201) {
        return on_grant(queueing);
    }
    if (claim_is_transient(call)) {
        return on_outage(queueing);
    }
    if (remote_is_problem(call, "queue_full") && guard_now_ms() < queueing->give_up_ms) {
        return await(queueing, MIN(queueing->give_up_ms, guard_now_ms() + 10 * CLAIM_RETRY_MS));
    }
    int status = remote_complain(claim->remote, call);
    if (call->status == 429 || remote_is_problem(call, "locked") ||
        remote_is_problem(call, "cancelled")) {
        return EX_TEMPFAIL;
    }
    return status == EXIT_FAILURE ? EX_USAGE : status; /* 1 is left to the command */
}

int claim_acquire(struct claim *claim, claim_asked_cb *asked)
{
    struct queueing queueing = {
        .claim = claim,
        .give_up_ms = after(guard_now_ms(), claim->options->wait_ms),
        .asked = asked,
        .announce_ms = INT64_MAX,
    };
    int status = AGAIN;
    while (status == AGAIN) {
        send_request(&queueing);
        status = await(&queueing, 0);
        status = status == AGAIN ? on_reply(&queueing) : status;
    }
    remote_end(claim->remote, &queueing.lookup);
    remote_end(claim->remote, &claim->call);
    if (status != EX_OK && queueing.may_hold) {
        claim_finish(claim, WITHDRAW_PATIENCE_MS);
    }
    return status;
}
