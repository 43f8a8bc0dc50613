#include "routes/problem.h"

#include "base/text.h"

static const struct {
    unsigned status;
    const char *title;
    const char *detail; /* for those that come without one of their own */
} problems[OUTCOME_COUNT] = {
    [OUTCOME_INVALID_REQUEST] = {400, "Invalid request", NULL},
    [OUTCOME_INVALID_JSON] = {400, "Invalid JSON", NULL},
    [OUTCOME_BAD_API_KEY] = {401, "Missing or wrong API key", "Send the API key in X-Api-Key."},
    [OUTCOME_IDENTITY_REQUIRED] = {401, "Identity required", NULL},
    [OUTCOME_FORBIDDEN_ORIGIN] = {403, "Forbidden origin", NULL},
    [OUTCOME_NOT_FOUND] = {404, "Not found", "No route has this path. See /openapi.yaml."},
    [OUTCOME_NO_SESSION] = {404, "No such session",
                            "This identity has no session: it expired, was logged out or rotated, "
                            "or was never created."},
    [OUTCOME_NO_ATTRIBUTE] = {404, "No such attribute", "The session has no such attribute."},
    [OUTCOME_NO_SEMAPHORE] = {404, "No such semaphore",
                              "Create the semaphore with PUT, or acquire with the limit option."},
    [OUTCOME_METHOD_NOT_ALLOWED] = {405, "Method not allowed", NULL},
    [OUTCOME_REQUEST_TIMEOUT] = {408, "Request timeout",
                                 "The request did not arrive within --request-timeout."},
    [OUTCOME_LOCKED] = {409, "Locked",
                        "The lock is taken. Try again, or queue for it with a (longer) wait."},
    [OUTCOME_CANCELLED] = {409, "Cancelled", "The request was removed from the queue."},
    [OUTCOME_LEASE_ID_IN_USE] = {409, "Lease id in use",
                                 "Another identity, or a request with other options, uses this "
                                 "lease id. Choose a new random one."},
    [OUTCOME_LIMIT_MISMATCH] = {409, "Limit mismatch",
                                "The semaphore is in use with another limit. Ask with that one, or "
                                "change it with PUT."},
    [OUTCOME_EXCEEDS_LIMIT] = {409, "Exceeds the limit",
                               "That is more permits than the semaphore's limit."},
    [OUTCOME_IN_USE] = {409, "In use",
                        "The semaphore has holders or waiters. Remove it once it is idle."},
    [OUTCOME_ALREADY_EXISTS] = {409, "Already exists", "A session with this id exists already."},
    [OUTCOME_NOT_HELD] = {410, "Not held",
                          "The lease was released, has expired, was broken or was never granted."},
    [OUTCOME_VERSION_MISMATCH] = {412, "Version mismatch",
                                  "The session has changed since the version in If-Match. Read it "
                                  "again."},
    [OUTCOME_TOO_LARGE] = {413, "Too large", NULL},
    [OUTCOME_NO_PERMITS] =
        {429, "No permits",
         "The semaphore is full. Try again, or queue for it with a (longer) wait."},
    [OUTCOME_QUEUE_FULL] = {429, "Queue full",
                            "The name has 100000 waiters, which is the limit. Try again later."},
    [OUTCOME_UNAVAILABLE] = {503, "Unavailable", "Redis cannot be reached. Nothing happened."},
    [OUTCOME_OVERLOADED] = {503, "Overloaded", "There are too many requests. Nothing happened."},
    [OUTCOME_UNKNOWN] = {503, "Outcome unknown", "Redis did not say whether it happened."},
};

unsigned problem_status(enum outcome outcome)
{
    return problems[outcome].status;
}

bool problem_is_worth_retrying(enum outcome outcome)
{
    unsigned status = problem_status(outcome);
    return outcome == OUTCOME_LOCKED || status == 429 || status == 503;
}

void problem_render(struct buffer *out, unsigned http_status, struct status status)
{
    buffer_add_text(out, "{\"title\":\"");
    buffer_add_text(out, problems[status.outcome].title);
    buffer_add_text(out, "\",\"status\":");
    buffer_add_integer(out, http_status);
    buffer_add_text(out, ",\"code\":\"");
    buffer_add_text(out, outcome_name(status.outcome));
    buffer_add_text(out, "\",\"detail\":");
    text_add_json(out, slice_of(status.detail ? status.detail : problems[status.outcome].detail));
    buffer_add_text(out, "}\n");
}
