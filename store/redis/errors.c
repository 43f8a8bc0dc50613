#include "store/redis/errors.h"

#include "base/clock.h"
#include "base/log.h"
#include "store/redis/lane.h"

/* Redis 6.2 wraps an error from inside a script in other text, so these are sought anywhere. */
static const struct error_kind kinds[] = {
    {"MOVED ", ERROR_MOVED, "The Redis Cluster is moving this name to another node."},
    {"ASK ", ERROR_ASK, "The Redis Cluster is moving this name to another node."},
    {"TRYAGAIN", ERROR_RETRY, "The Redis Cluster is moving this name to another node."},
    {"CROSSSLOT", ERROR_CROSS_SLOT, "Redis puts keys with one hash tag in different slots."},
    {"NOSCRIPT", ERROR_NO_SCRIPT, "Redis keeps dropping its scripts."},
    {"CLUSTERDOWN", ERROR_CLUSTER_DOWN, "The Redis Cluster is down."},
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

/* "ASK 1234 host:port": this one key is already on a node that is taking over its slot. */
static void follow_ask(struct call *call, struct node *source, const redisReply *reply)
{
    struct slice host = reply_text(reply);
    slice_split(&host, ' ');
    slice_split(&host, ' ');
    const char *colon = host.size ? memrchr(host.bytes, ':', host.size) : NULL;
    struct address address = {0};
    if (colon) {
        host.size = (size_t)(colon - host.bytes);
        address_set(&address, host.size ? host : slice_of(source->address.host),
                    slice_of(colon + 1));
    }
    struct node *node = NULL;
    TAILQ_FOREACH (node, &call->redis->nodes, entry) {
        struct lane *lane = &node->lanes[call->slot % call->redis->settings->connections];
        if (node->role == NODE_PRIMARY && node_is_at(node, &address) && lane->connection.ready) {
            lane_send_asking(lane, call);
            return;
        }
    }
    call->redis->topology->redirected(call->redis->topology, source);
    call_park(call, OUTCOME_UNAVAILABLE, call->obstacle.detail, clock_now_ms() + CALL_RETRY_MS);
}

static void prolong_every_grace(struct redis *redis, int64_t now_ms)
{
    struct node *node = NULL;
    TAILQ_FOREACH (node, &redis->nodes, entry) {
        node_prolong_grace(node, now_ms);
    }
}

void errors_handle(struct call *call, struct lane *lane, const redisReply *reply)
{
    struct topology *topology = call->redis->topology;
    const struct error_kind *kind = error_classify(reply->str);
    int64_t now_ms = clock_now_ms();
    call->lane = NULL;
    call->obstacle = (struct status){OUTCOME_UNAVAILABLE, kind->detail};
    call->troubled |= kind->action != ERROR_NO_SCRIPT;
    call->redis->hides_shards |= kind->action == ERROR_CROSS_SLOT;
    if (kind->action == ERROR_FAIL || kind->action == ERROR_OTHER) {
        static int64_t logged_ms;
        if (now_ms - logged_ms > 1000) {
            logged_ms = now_ms;
            log_error("redis_error", "server", lane->node->name, "script", call->script->file,
                      "error", reply->str);
        }
        call->may_have_run |= kind->action == ERROR_OTHER;
        call_fail(call);
    } else if (kind->action == ERROR_NO_SCRIPT) {
        lane->loaded_scripts &= ~call->script->bit;
        call_route(call, clock_now_us());
    } else if (kind->action == ERROR_ASK && topology_is_cluster(topology)) {
        follow_ask(call, lane->node, reply);
    } else if (kind->action == ERROR_MOVED && topology_is_cluster(topology)) {
        topology->redirected(topology, lane->node);
        call_park(call, OUTCOME_UNAVAILABLE, kind->detail, 0);
    } else {
        if (kind->action == ERROR_CLUSTER_DOWN) {
            prolong_every_grace(call->redis, now_ms);
        }
        /* INFO corrects the clock offset after TOOLATE, and shows a change of role. */
        node_probe(lane->node, now_ms, kind->action == ERROR_LATE ? 0 : CALL_RETRY_MS * 5);
        call_park(call, OUTCOME_UNAVAILABLE, kind->detail, now_ms + CALL_RETRY_MS);
    }
}
