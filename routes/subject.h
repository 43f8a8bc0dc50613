/* The lock or semaphore that a request is about, and the JSON that its routes share. */
#pragma once

#include "routes/table.h"
#include "store/leases.h"

struct subject {
    struct lease_name name; /* may point into this struct, so do not copy it */
    struct slice caller;    /* as in lease_terms; empty if the request has no identity */
    struct digest identity;
    char caller_hex[2 * LEASE_CALLER_SIZE];
};

static inline enum lease_kind subject_kind(const struct request *request)
{
    return request->route->flags & ROUTE_SEMAPHORE ? LEASE_SEMAPHORE : LEASE_LOCK;
}

/* Answers the request and returns false if it is at fault. */
bool subject_read(struct request *request, const struct options *options, bool needs_identity,
                  struct subject *subject);

/* Adds `,"mode":...` or `,"permits":...`. */
void subject_add_share(struct buffer *out, enum lease_kind kind, const struct lease_terms *terms);

/* A store_done_cb whose context is the request: 204 or the problem. */
void subject_done_cb(void *context, struct status status, int64_t count);
