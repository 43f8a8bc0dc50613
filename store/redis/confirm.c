#include "store/redis/confirm.h"

#include "base/clock.h"
#include "base/memory.h"

#include <stdio.h>

/* WAIT blocks the commands behind it, so it is short and repeated. */
#define WAIT_TIMEOUT_MS "100"

static int64_t count_attached(const struct node *node)
{
    int64_t count = 0;
    for (size_t i = 0; i < node->info.replica_count; i++) {
        count += node->info.replicas[i].live;
    }
    return count;
}

static const struct replica_info *as_primary_sees(const struct node *replica)
{
    const struct server_info *info = &replica->follows->info;
    for (size_t i = 0; i < info->replica_count; i++) {
        if (node_is_at(replica, &info->replicas[i].address)) {
            return &info->replicas[i];
        }
    }
    return NULL;
}

/*
 * Whether a replica must confirm although its primary does not have it attached. One that has
 * missed writes anyway is not waited for while it loads a full copy, which can take minutes.
 */
static bool is_missed(struct node *replica)
{
    const struct replica_info *seen = as_primary_sees(replica);
    if (seen && seen->live) {
        replica->behind = replica->deposed = false;
        return false;
    }
    replica->behind |= !replica->live || replica->deposed;
    return replica->live && !replica->deposed && !(replica->behind && seen && seen->syncing);
}

void confirm_count_replicas(struct node *node)
{
    int64_t attached = count_attached(node);
    int64_t known = 0;
    int64_t required = attached;
    struct node *replica = NULL;
    TAILQ_FOREACH (replica, &node->redis->nodes, entry) {
        if (replica->follows == node) {
            known++;
            required += is_missed(replica);
        }
    }
    /* Behind address translation the two views name one replica differently. */
    int64_t most = known > attached ? known : attached;
    node->required_acks = required < most ? required : most;
    node->excuses_replicas = required < known;
    if (node->redis->settings->replica_acks != REDIS_ACKS_EVERY_LIVE) {
        node->required_acks = node->redis->settings->replica_acks;
    }
}

bool confirm_is_possible(const struct node *node)
{
    return count_attached(node) >= node->required_acks;
}

void confirm_expect(struct call *call)
{
    struct lane *lane = call->lane;
    call->number = ++lane->last_sent;
    call->acks_when_sent = lane->node->required_acks;
    if (call->acks_when_sent) {
        timer_defer(&lane->confirm);
    }
}

bool confirm_is_needed(const struct call *call)
{
    /* Replies keep their order behind any that are already held. */
    return !(call->script->flags & SCRIPT_HARMLESS) &&
           (call->acks_when_sent || call->lane->node->required_acks ||
            !TAILQ_EMPTY(&call->lane->unconfirmed));
}

void confirm_give_up(struct lane *lane)
{
    while (!TAILQ_EMPTY(&lane->unconfirmed)) {
        call_lose(TAILQ_FIRST(&lane->unconfirmed),
                  "Redis's primary was lost before its replicas confirmed.");
    }
}

/*
 * Fewer replicas than at the time of sending are enough only if the server is still the slot's
 * primary. Otherwise the one that is missing may be the one that was promoted.
 */
static void settle_covered(struct lane *lane, int64_t acks)
{
    const struct node *node = lane->node;
    struct call *call = NULL;
    while ((call = TAILQ_FIRST(&lane->unconfirmed)) && call->number <= lane->last_covered_by_wait) {
        if (acks >= call->acks_when_sent ||
            client_usable_primary(node->redis, call->slot, NULL) == node) {
            call_succeed(call);
        } else {
            call_lose(call, "Redis's primary changed before its replicas confirmed.");
        }
    }
}

static bool waited_cb(void *context, redisReply *reply)
{
    struct lane *lane = context;
    lane->acks = reply && !reply_is_error(reply) ? reply_integer(reply) : -1;
    if (reply_is_error(reply)) {
        /* It has become a replica, or WAIT is denied. Neither passes at once. */
        confirm_give_up(lane);
    }
    return false;
}

/* WAIT counts replicas without naming them. The INFO behind it says who was there to be counted. */
static bool counted_cb(void *context, redisReply *reply)
{
    struct lane *lane = context;
    struct node *node = lane->node;
    lane->wait_pending = false;
    if (!reply) {
        return false;
    }
    bool informed = node_take_replication(node, reply);
    if (informed && lane->acks >= node->required_acks && confirm_is_possible(node)) {
        settle_covered(lane, lane->acks);
    } else {
        client_review_soon(node->redis);
    }
    timer_defer(&lane->confirm);
    return false;
}

static void confirm_cb(struct timer *timer)
{
    struct lane *lane = CONTAINER_OF(timer, struct lane, confirm);
    bool wanted = !TAILQ_EMPTY(&lane->unconfirmed) ||
                  (lane->node->required_acks && lane->last_sent > lane->last_covered_by_wait);
    if (wanted && !lane->wait_pending && lane->connection.ready) {
        char count[24];
        snprintf(count, sizeof count, "%lld", (long long)lane->node->required_acks);
        lane->wait_pending = true;
        lane->last_covered_by_wait = lane->last_sent;
        connection_send(&lane->connection, WORDS("WAIT", count, WAIT_TIMEOUT_MS), waited_cb, lane);
        connection_send(&lane->connection, WORDS("INFO", "replication"), counted_cb, lane);
    }
}

void confirm_init(struct lane *lane)
{
    TAILQ_INIT(&lane->unconfirmed);
    timer_init(&lane->confirm, confirm_cb);
}
