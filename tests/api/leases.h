/* Steps that the tests of locks and semaphores share. */
#pragma once

#include "tests/api/fixture.h"

#define LOCK "/v1/locks/door"
#define POOL "/v1/semaphores/pool"
#define LEASE_ID "my-own-lease-id.0_A"

/* Options for a test that runs once on a lock and once on a semaphore; see single_slot. */
#define BOTH_KINDS .rounds = 2

struct lease {
    const char *id;
    const char *path;
    const char *renew_path;
    int64_t fence;
};

/* LOCK in round 0. In round 1 it is POOL, configured with one permit, which behaves the same. */
const char *single_slot(int round);

void configure_pool(int limit);
bool has_queue(const char *resource);

/* The path that acquires it with these options. */
const char *leases_of(const char *resource, const char *query);

/* The lease in a 201 reply, or in the first line of a stream. */
#define granted(call) granted_at(HERE, call)
#define held(stream) held_at(HERE, stream)
struct lease granted_at(struct place place, struct http_call *call);
struct lease held_at(struct place place, struct http_call *stream);

#define acquire(to, resource, query) granted(POST(to, leases_of(resource, query)))
#define release(to, lease) expect_status(DELETE(to, (lease).path), 204)
#define expect_not_held(call) expect_problem(call, 410, "not_held")
#define expect_state(resource, ...) expect_json(inspect(resource), __VA_ARGS__)

/* 409 locked from a lock, and 429 no_permits from a semaphore. */
#define expect_busy(call) expect_busy_at(HERE, call)
void expect_busy_at(struct place place, struct http_call *call);

json_t *inspect(const char *resource);
int64_t count_waiting(const char *resource);
int64_t count_holding(const char *resource);

/* Starts an acquire in the background, and returns once it has joined the queue. */
#define QUEUE(...) queue_up(HTTP_OPTIONS(__VA_ARGS__))
#define wait_for(to, resource, query) QUEUE(to, "POST", leases_of(resource, query))
struct http_call *queue_up(const struct http_call_options *options);

/* Skips the `renewed` lines, and returns the line that must be the stream's last. */
json_t *last_event(struct http_call *stream);
