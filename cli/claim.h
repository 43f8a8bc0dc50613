/*
 * The lease of `holdfast run`: queueing for it, keeping it, and giving it up.
 *
 * A reply may have been under way for any length of time, so a lease is trusted only from the
 * moment that the request it answers was sent. The watchdog's `renewed` lines answer no request,
 * and extend nothing here. The lease is renewed with `hold` all the same, since that stream is how
 * a break is heard at once. The id is chosen here, which makes every call safe to repeat.
 */
#pragma once

#include "cli/remote.h"

#define CLAIM_MIN_TTL_MS 100

enum {
    CLAIM_RETRY_MS = 100
};

struct claim_options {
    struct remote_options remote;
    const char *name;
    const char *label;
    int64_t wait_ms;
    int64_t ttl_ms;
    int64_t at_least_ms;
    int64_t reconnect_ms;
    int64_t limit;   /* or 0 */
    int64_t permits; /* or 0 */
    bool shared;
    bool semaphore;
};

/* Times are on guard_now_ms(). */
struct claim {
    const struct claim_options *options;
    struct remote *remote;
    int signals; /* from signals_take, or -1 */
    struct buffer lease_path;
    struct remote_call call;
    int64_t sent_ms;
    int64_t next_call_ms;
    bool confirmed;   /* the call has been answered with the lease */
    size_t read_size; /* how much of its stream has been looked at */
    int64_t fence;
    int64_t granted_ms;
    int64_t expires_ms; /* the lease lasts at least until then */
    const char *lost;   /* why it has ended, once the service has said so */
};

void claim_init(struct claim *claim, const struct claim_options *options, struct remote *remote,
                int signals);
void claim_free(struct claim *claim);

/*
 * Called once, when the first request has left and nothing else is under way, so libcurl has no
 * thread running. If it returns false the request is withdrawn.
 */
typedef bool claim_asked_cb(struct claim *claim);

/* Returns 0 once the lease is held with most of its time left, or else an exit status. */
int claim_acquire(struct claim *claim, claim_asked_cb *asked);

/* Keeps the lease for up to `timeout_ms`, or until there is news of it or a signal. */
void claim_keep(struct claim *claim, int64_t timeout_ms);

/*
 * Releases the lease, or leaves it to end when --at-least has passed. Returns false if the service
 * could not be told within `limit_ms`. Sets `lost` if the lease had ended before.
 */
bool claim_finish(struct claim *claim, int64_t limit_ms);

/* For claim_acquire.c. */
void claim_send(struct claim *claim, const char *method, struct buffer *path, int64_t limit_ms);
void claim_add_duration(struct buffer *path, const char *name, int64_t ms);
bool claim_read_lease(struct claim *claim, const json_t *lease);
bool claim_is_transient(const struct remote_call *call);
