/* The few steps with locks that the scenarios share. */
#pragma once

#include "tests/support/deployment.h"
#include "tests/support/support.h"

struct held {
    const char *path; /* of the lease */
    int64_t fence;
};

/* `options` is a query string. */
const char *acquire_path(const char *name, const char *options);
struct http_call *try_lock(struct instance *instance, const char *name, const char *options);

/* Requires that the call granted a lock. */
struct held held_from(struct http_call *call);

/* For an hour, so that no test sees it expire. */
struct held take_lock(struct instance *instance, const char *name);

/* The same, but asks again after any refusal. */
struct held await_grant(struct instance *instance, const char *name);

void expect_renewed(struct instance *instance, struct held lock);
void expect_released(struct instance *instance, struct held lock);
void expect_locked(struct instance *instance, const char *name);

/* A member of the reply to inspect: "holding" or "waiting". */
int64_t lock_count(struct instance *instance, const char *name, const char *what);

/* Requires that a lock, a permit and a session each work. */
void expect_service(struct instance *instance);

/* Requires that holdfast gives up at the start, and logs these words. */
void expect_refusal(struct instance *instance, const char *words);

/* For a test that has locked just one name. */
struct node *primary_with_leases(struct deployment *deployment);
