/* What an error from Redis means for the call that got it. */
#pragma once

#include "store/redis/call.h"

enum error_action {
    ERROR_MOVED,
    ERROR_ASK,
    ERROR_CROSS_SLOT,
    ERROR_NO_SCRIPT,
    ERROR_LATE,
    ERROR_CLUSTER_DOWN,
    ERROR_RETRY, /* nothing happened, and it should pass */
    ERROR_FAIL,  /* nothing happened, and it will not pass soon */
    ERROR_OTHER, /* the script may have stopped halfway */
};

struct error_kind {
    const char *mark;
    enum error_action action;
    const char *detail;
};

const struct error_kind *error_classify(const char *error);

/* Retries the call or fails it. */
void errors_handle(struct call *call, struct lane *lane, const redisReply *reply);
