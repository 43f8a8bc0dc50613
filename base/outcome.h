/*
 * How an operation can end. The names are the `code` of a problem reply, the words that scripts
 * return, and the `outcome` label of the metrics. routes/problem.c gives each its HTTP status.
 */
#pragma once

#include "base/slice.h"

#define OUTCOMES(X)                                                                                \
    X(OK, "ok")                                                                                    \
    X(INVALID_REQUEST, "invalid_request")                                                          \
    X(INVALID_JSON, "invalid_json")                                                                \
    X(BAD_API_KEY, "bad_api_key")                                                                  \
    X(IDENTITY_REQUIRED, "identity_required")                                                      \
    X(FORBIDDEN_ORIGIN, "forbidden_origin")                                                        \
    X(NOT_FOUND, "not_found")                                                                      \
    X(NO_SESSION, "no_session")                                                                    \
    X(NO_ATTRIBUTE, "no_attribute")                                                                \
    X(NO_SEMAPHORE, "no_semaphore")                                                                \
    X(METHOD_NOT_ALLOWED, "method_not_allowed")                                                    \
    X(REQUEST_TIMEOUT, "request_timeout")                                                          \
    X(LOCKED, "locked")                                                                            \
    X(CANCELLED, "cancelled")                                                                      \
    X(LEASE_ID_IN_USE, "lease_id_in_use")                                                          \
    X(LIMIT_MISMATCH, "limit_mismatch")                                                            \
    X(EXCEEDS_LIMIT, "exceeds_limit")                                                              \
    X(IN_USE, "in_use")                                                                            \
    X(ALREADY_EXISTS, "already_exists")                                                            \
    X(NOT_HELD, "not_held")                                                                        \
    X(VERSION_MISMATCH, "version_mismatch")                                                        \
    X(TOO_LARGE, "too_large")                                                                      \
    X(NO_PERMITS, "no_permits")                                                                    \
    X(QUEUE_FULL, "queue_full")                                                                    \
    X(UNAVAILABLE, "unavailable")                                                                  \
    X(OVERLOADED, "overloaded")                                                                    \
    X(UNKNOWN, "outcome_unknown")

#define OUTCOME_CONSTANT(constant, name) OUTCOME_##constant,
enum outcome {
    OUTCOMES(OUTCOME_CONSTANT) OUTCOME_COUNT
};
#undef OUTCOME_CONSTANT

/* An outcome with its particulars, which last only as long as the callback that gets them. */
struct status {
    enum outcome outcome;
    const char *detail; /* a sentence for a person, or NULL for the outcome's usual one */
};

const char *outcome_name(enum outcome outcome);

/* Returns OUTCOME_UNKNOWN for a word that names none. */
enum outcome outcome_named(struct slice name);

/* Whether Redis failed to decide, as opposed to deciding against the caller. */
static inline bool outcome_is_failure(enum outcome outcome)
{
    return outcome == OUTCOME_UNAVAILABLE || outcome == OUTCOME_OVERLOADED ||
           outcome == OUTCOME_UNKNOWN;
}
