#include "store/redis/errors.h"

/* Redis 6.2 wraps an error from inside a script in other text, so these are sought anywhere. */
static const struct error_kind kinds[] = {
    {"MOVED ", ERROR_MOVED, "The Redis Cluster is moving this name to another node."},
    {"ASK ", ERROR_ASK, "The Redis Cluster is moving this name to another node."},
    {"TRYAGAIN", ERROR_RETRY, "The Redis Cluster is moving this name to another node."},
    {"NOSCRIPT", ERROR_NO_SCRIPT, "Redis keeps dropping its scripts."},
    {"CLUSTERDOWN", ERROR_RETRY, "The Redis Cluster is down."},
    {"MASTERDOWN", ERROR_RETRY, "Redis has no primary at the moment."},
    {"READONLY", ERROR_RETRY, "Redis has no primary at the moment."},
    {"LOADING", ERROR_RETRY, "Redis is loading its data."},
    {"BUSY", ERROR_RETRY, "Redis is busy with a long script."},
    {"NOREPLICAS", ERROR_RETRY, "Redis has fewer replicas than its min-replicas-to-write."},
    {"OOM ", ERROR_FAIL, "Redis is full. Raise its maxmemory; releases still work."},
    {"MISCONF", ERROR_FAIL, "Redis cannot write to its disk."},
    {"NOPERM", ERROR_FAIL, "Redis's ACL denies holdfast a command or a key. See the log."},
    /* From store/scripts/include. */
    {"TOOLATE ", ERROR_LATE, "Redis did not run the command within --redis-timeout."},
    {"GRACE", ERROR_RETRY, "Redis has just restarted, and its restart grace is not over."},
    {"NEWFORMAT", ERROR_FAIL,
     "The data in Redis is in the format of a newer holdfast. Upgrade this one."},
    {NULL, ERROR_OTHER, "Redis answered with an unexpected error. See the log."},
};

const struct error_kind *error_classify(const char *error)
{
    const struct error_kind *kind = kinds;
    while (kind->mark && !strstr(error, kind->mark)) {
        kind++;
    }
    return kind;
}
