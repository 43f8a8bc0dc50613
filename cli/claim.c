#include "cli/claim.h"

#include "base/crypto.h"
#include "base/duration.h"
#include "cli/guard.h"
#include "cli/signals.h"

#include <sys/param.h>

enum {
    /* A renewal is sent each quarter of the lease, which leaves half of it for retries. */
    RENEW_SHARE = 4,
    RETRY_SHARE = 20,
    INTERRUPTED_PATIENCE_MS = 500,
};

void claim_init(struct claim *claim, const struct claim_options *options, struct remote *remote,
                int signals)
{
    *claim = (struct claim){.options = options, .remote = remote, .signals = signals};
    char id[CRYPTO_ID_LENGTH + 1];
    crypto_new_id(id);
    remote_add_path(&claim->lease_path, options->semaphore, options->name);
    buffer_format(&claim->lease_path, "/leases/%s", id);
}

void claim_free(struct claim *claim)
{
    remote_end(claim->remote, &claim->call);
    buffer_free(&claim->lease_path);
}

/* Frees `path`. */
void claim_send(struct claim *claim, const char *method, struct buffer *path, int64_t limit_ms)
{
    claim->sent_ms = guard_now_ms();
    claim->confirmed = false;
    claim->read_size = 0;
    remote_start(claim->remote, &claim->call, method, path->bytes, limit_ms);
    buffer_free(path);
}

void claim_add_duration(struct buffer *path, const char *name, int64_t ms)
{
    struct buffer seconds = {0};
    duration_add_seconds(&seconds, ms);
    remote_add_option(path, name, seconds.bytes);
    buffer_free(&seconds);
}

bool claim_read_lease(struct claim *claim, const json_t *lease)
{
    const json_t *fence = json_object_get(lease, "fence");
    const json_t *expires_in = json_object_get(lease, "expires_in");
    if (!json_is_integer(fence) || !json_is_number(expires_in)) {
        return false;
    }
    double left_ms = MAX(0, json_number_value(expires_in) * 1000);
    claim->fence = json_integer_value(fence);
    claim->expires_ms = claim->sent_ms + (int64_t)MIN(left_ms, (double)claim->options->ttl_ms);
    claim->confirmed = true;
    return true;
}

bool claim_is_transient(const struct remote_call *call)
{
    return call->status == 0 || call->status == 408 || call->status >= 500;
}

static void send_renewal(struct claim *claim, int64_t ttl_ms, bool hold, int64_t limit_ms)
{
    struct buffer path = {0};
    buffer_format(&path, "%s/renew", claim->lease_path.bytes);
    claim_add_duration(&path, "ttl", ttl_ms);
    remote_add_option(&path, "hold", hold ? "true" : NULL);
    claim_send(claim, "POST", &path, limit_ms);
}

static void read_event(struct claim *claim, const json_t *line)
{
    struct slice event = slice_of(json_string_value(json_object_get(line, "event")));
    struct slice reason = slice_of(json_string_value(json_object_get(line, "reason")));
    if (slice_is(event, "held") && claim_read_lease(claim, line)) {
        claim->next_call_ms = claim->sent_ms + claim->options->ttl_ms / RENEW_SHARE;
    } else if (slice_is(event, "released")) {
        claim->lost = "someone else released it";
    } else if (slice_is(event, "lost")) {
        claim->lost = slice_is(reason, "broken")        ? "it was broken"
                      : slice_is(reason, "unconfirmed") ? "the service could not confirm it"
                                                        : "it is no longer held";
    }
}

static void read_stream(struct claim *claim)
{
    struct slice rest = slice_skip(buffer_slice(&claim->call.body), claim->read_size);
    for (struct slice text = slice_split(&rest, '\n'); rest.bytes;
         text = slice_split(&rest, '\n')) {
        json_t *line = remote_parse(text);
        read_event(claim, line);
        json_decref(line);
        claim->read_size += text.size + 1;
    }
}

void claim_keep(struct claim *claim, int64_t timeout_ms)
{
    const struct claim_options *options = claim->options;
    if (guard_now_ms() >= claim->next_call_ms) {
        send_renewal(claim, options->ttl_ms, true, 0);
        /* If it goes unanswered, a new connection may reach an instance that works. */
        claim->next_call_ms =
            claim->sent_ms + MIN(options->ttl_ms / RENEW_SHARE, options->remote.timeout_ms);
    }
    remote_wait(claim->remote, claim->signals,
                MIN(timeout_ms, claim->next_call_ms - guard_now_ms()));
    read_stream(claim);
    if (claim->call.done) {
        if (claim->call.status == 410) {
            claim->lost = "it was broken, or has ended";
        }
        remote_end(claim->remote, &claim->call);
        claim->read_size = 0;
        claim->next_call_ms = guard_now_ms() + MIN(options->ttl_ms / RETRY_SHARE, CLAIM_RETRY_MS);
    }
}

static void send_last_call(struct claim *claim)
{
    int64_t left_ms = claim->granted_ms + claim->options->at_least_ms - guard_now_ms();
    if (claim->granted_ms && left_ms > 0) {
        send_renewal(claim, MAX(left_ms, CLAIM_MIN_TTL_MS), false, 0);
    } else {
        struct buffer path = {0};
        buffer_add(&path, buffer_slice(&claim->lease_path));
        claim_send(claim, "DELETE", &path, 0);
    }
}

/* Returns false once the deadline, which a signal brings forward, has passed. */
static bool wait_within(struct claim *claim, int64_t *deadline_ms, int64_t until_ms)
{
    remote_wait(claim->remote, claim->signals, MIN(*deadline_ms, until_ms) - guard_now_ms());
    if (signals_next_fatal(claim->signals)) {
        *deadline_ms = MIN(*deadline_ms, guard_now_ms() + INTERRUPTED_PATIENCE_MS);
    }
    return guard_now_ms() < *deadline_ms;
}

/* A renewal that landed after the last call would undo what that one set for --at-least. */
static void settle_renewal(struct claim *claim, int64_t *deadline_ms)
{
    int64_t until_ms = (guard_now_ms() + *deadline_ms) / 2;
    while (claim->options->at_least_ms && claim->call.easy && !claim->call.status &&
           !claim->call.done && guard_now_ms() < until_ms &&
           wait_within(claim, deadline_ms, until_ms)) {
    }
}

bool claim_finish(struct claim *claim, int64_t limit_ms)
{
    int64_t deadline_ms = guard_now_ms() + limit_ms;
    settle_renewal(claim, &deadline_ms);
    /* Unless an earlier try may have done it, a 410 means that the lease had been taken away. */
    for (int earlier_sends = 0;; earlier_sends += claim->call.sends) {
        send_last_call(claim);
        while (!claim->call.done && wait_within(claim, &deadline_ms, INT64_MAX)) {
        }
        if (claim->call.done && !claim_is_transient(&claim->call)) {
            if (claim->call.status == 410 && earlier_sends + claim->call.sends == 1) {
                claim->lost = "it was broken, or has ended";
            }
            return claim->call.status < 300 || claim->call.status == 410;
        }
        for (int64_t retry_ms = guard_now_ms() + CLAIM_RETRY_MS; guard_now_ms() < retry_ms;) {
            if (!wait_within(claim, &deadline_ms, retry_ms)) {
                return false;
            }
        }
    }
}
