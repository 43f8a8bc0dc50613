/* Who may call: the API key, or without one, the checks that keep web pages out. */
#pragma once

#include "base/crypto.h"
#include "routes/request.h"

struct access_policy {
    bool has_key;
    struct digest
        key; /* compared as a hash, so that neither its bytes nor its length can be timed */
    bool checks_host;
    const char *allowed_hosts; /* besides local ones, with commas between; or NULL */
};

/* Returns OUTCOME_OK, or why the request is refused. It must have been matched to its route. */
struct status access_check(const struct access_policy *policy, const struct request *request);
