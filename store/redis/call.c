#include "store/redis/call.h"

#include "base/asset.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/metrics.h"
#include "base/text.h"
#include "store/redis/lane.h"

#include <assert.h>
#include <openssl/sha.h>
#include <stdlib.h>

enum {
    /* New work is refused once this many times --redis-max-pending calls are waiting. */
    WAITING_PER_PENDING = 16,
};

static void load_script(struct script *script)
{
    static int loaded;
    const struct asset *asset = asset_find(script->file);
    assert(asset && loaded < 64);
    script->source = slice_make(asset->bytes, asset->size);
    script->bit = UINT64_C(1) << loaded++;
    unsigned char digest[SHA_DIGEST_LENGTH];
    text_to_hex(script->sha1, SHA1((const unsigned char *)asset->bytes, asset->size, digest),
                sizeof digest);
}

struct call *call_new(struct script *script, int slot)
{
    if (!script->bit) {
        load_script(script);
    }
    struct call *call = memory_alloc(sizeof *call);
    *call = (struct call){.script = script, .slot = slot};
    return call;
}

void call_add_key(struct call *call, struct slice key)
{
    command_add_word(&call->words, key);
    call->keys_end = call->arguments_start = call->words.size;
    call->key_count++;
}

void call_add_batch_key(struct call *call, struct slice key)
{
    command_add_word(&call->words, key);
    call->arguments_start = call->words.size;
}

void call_add(struct call *call, struct slice argument)
{
    command_add_word(&call->words, argument);
    call->argument_count++;
}

void call_set_pace(struct call *call, enum call_pace pace)
{
    call->pace = pace;
}

/* As opposed to being on its way, or back already. */
static bool is_waiting(const struct call *call)
{
    return !call->reply && !call->gathered_on;
}

void call_join_line(struct call *call, struct call_list *line)
{
    call->line = line;
    TAILQ_INSERT_TAIL(line, call, in_line);
    call->redis->waiting += is_waiting(call);
}

void call_leave_line(struct call *call)
{
    if (call->line) {
        TAILQ_REMOVE(call->line, call, in_line);
        call->line = NULL;
        call->redis->waiting -= is_waiting(call);
    }
    if (call->gathered_on) {
        call->gathered_on->gathered_count--;
        call->gathered_on = NULL;
    }
}

static void drop_reply(struct call *call)
{
    call_leave_line(call);
    freeReplyObject(call->reply);
    call->reply = NULL;
}

static void finish(struct call *call, struct status status)
{
    struct call_result result = {status, NULL, call->sent_us / 1000};
    result.reply = status.outcome == OUTCOME_OK ? call->reply : NULL;
    call_leave_line(call);
    TAILQ_REMOVE(&call->redis->calls, call, by_deadline);
    metrics.redis_pending--;
    call_cb *done = call->done;
    call->done = NULL;
    done(call->context, &result);
    freeReplyObject(call->reply);
    buffer_free(&call->words);
    if (!call->lane || call->reply) {
        free(call);
    }
}

void call_succeed(struct call *call)
{
    finish(call, (struct status){OUTCOME_OK, NULL});
}

void call_fail(struct call *call)
{
    struct buffer why = {0};
    struct status status = call->obstacle;
    if (!status.detail) {
        client_usable_primary(call->redis, call->slot, &why);
        status.detail = why.bytes ? why.bytes : "Redis cannot be reached.";
    }
    if ((call->may_have_run || call->lane) &&
        !(call->script->flags & (SCRIPT_HARMLESS | SCRIPT_READS))) {
        status.outcome = OUTCOME_UNKNOWN;
    }
    finish(call, status);
    buffer_free(&why);
}

void call_park(struct call *call, enum outcome outcome, const char *detail, int64_t retry_at_ms)
{
    call->lane = NULL;
    call->obstacle = (struct status){outcome, detail};
    call->retry_at_ms = retry_at_ms;
    call_join_line(call, &call->redis->parked);
    if (!call->redis->retry.due_ms) {
        timer_start(&call->redis->retry, CALL_RETRY_MS);
    }
}

/* Fails it from the loop, since whoever submits a call is not ready for its callback. */
static void refuse(struct call *call, enum outcome outcome, const char *detail)
{
    call_park(call, outcome, detail, CALL_FAILS_AT_ONCE);
    timer_defer(&call->redis->retry);
}

void call_lose(struct call *call, const char *why)
{
    drop_reply(call);
    call->may_have_run = true;
    if (call->script->flags & (SCRIPT_IDEMPOTENT | SCRIPT_HARMLESS)) {
        call_park(call, OUTCOME_UNAVAILABLE, why, 0);
    } else {
        refuse(call, OUTCOME_UNAVAILABLE, why);
    }
}

static bool can_read_for(const struct node *node, const struct node *primary)
{
    return node->follows == primary && node->live && !node->behind && node_is_connected(node);
}

/* A slot keeps to one replica, since a scan's cursor means nothing on another server. */
static struct node *pick_replica(const struct redis *redis, struct node *primary, int slot)
{
    int count = 0;
    struct node *node = NULL;
    TAILQ_FOREACH (node, &redis->nodes, entry) {
        count += can_read_for(node, primary);
    }
    int skip = count ? slot % count : 0;
    TAILQ_FOREACH (node, &redis->nodes, entry) {
        if (can_read_for(node, primary) && skip-- == 0) {
            return node;
        }
    }
    return primary;
}

static struct lane *pick_lane(const struct call *call)
{
    const struct redis *redis = call->redis;
    struct node *node = redis->closing ? NULL : client_usable_primary(redis, call->slot, NULL);
    if (node && (call->script->flags & SCRIPT_ANY_NODE) && redis->settings->read_replicas &&
        !call->troubled && !call->may_have_run) {
        node = pick_replica(redis, node, call->slot);
    }
    struct lane *lane = node ? &node->lanes[call->slot % redis->settings->connections] : NULL;
    return lane && lane->connection.ready ? lane : NULL;
}

void call_route(struct call *call, int64_t now_us)
{
    const struct redis *redis = call->redis;
    struct lane *lane = pick_lane(call);
    bool urgent = call->script->flags & SCRIPT_URGENT;
    if (lane && (urgent || lane_has_room(lane))) {
        lane_send(lane, call, now_us);
    } else if (!urgent && call->pace != CALL_ADMITTED && !call->routed_ms &&
               redis->waiting >= redis->settings->max_pending * WAITING_PER_PENDING) {
        refuse(call, lane ? OUTCOME_OVERLOADED : OUTCOME_UNAVAILABLE,
               lane ? "Too many requests are waiting for Redis (--redis-max-pending)." : NULL);
    } else if (lane) {
        call->obstacle = (struct status){
            OUTCOME_OVERLOADED, "The request waited too long for Redis (--redis-max-pending)."};
        call_join_line(call, &lane->backlog);
    } else if (now_us / 1000 - call->submitted_ms >= redis->settings->max_wait_ms) {
        refuse(call, OUTCOME_UNAVAILABLE, NULL);
    } else {
        call_park(call, OUTCOME_UNAVAILABLE, NULL, 0);
    }
    call->routed_ms = now_us / 1000;
}

void call_submit(struct call *call, struct redis *redis, call_cb *done, void *context)
{
    int64_t now_us = clock_now_us();
    call->redis = redis;
    call->done = done;
    call->context = context;
    call->submitted_ms = now_us / 1000;
    TAILQ_INSERT_TAIL(&redis->calls, call, by_deadline);
    metrics.redis_pending++;
    if (!redis->deadline.due_ms) {
        timer_start(&redis->deadline, redis->settings->timeout_ms);
    }
    call_route(call, now_us);
}

void call_retry_parked(struct redis *redis)
{
    /* Those that park again, or are submitted by a callback, join behind the last. */
    const struct call *last = TAILQ_LAST(&redis->parked, call_list);
    int64_t now_us = clock_now_us();
    for (bool more = last != NULL; more;) {
        struct call *call = TAILQ_FIRST(&redis->parked);
        more = call != last;
        call_leave_line(call);
        if (call->retry_at_ms == CALL_FAILS_AT_ONCE) {
            call_fail(call);
        } else if (call->retry_at_ms > now_us / 1000) {
            call_park(call, call->obstacle.outcome, call->obstacle.detail, call->retry_at_ms);
        } else {
            call_route(call, now_us);
        }
    }
}

static void retry_cb(struct timer *timer)
{
    call_retry_parked(CONTAINER_OF(timer, struct redis, retry));
}

static void deadline_cb(struct timer *timer)
{
    struct redis *redis = CONTAINER_OF(timer, struct redis, deadline);
    int64_t now_ms = clock_now_ms();
    while (call_oldest_age_ms(redis, now_ms) >= redis->settings->timeout_ms) {
        call_fail(TAILQ_FIRST(&redis->calls));
    }
    if (!TAILQ_EMPTY(&redis->calls)) {
        timer_start(timer, redis->settings->timeout_ms - call_oldest_age_ms(redis, now_ms));
    }
}

int64_t call_oldest_age_ms(const struct redis *redis, int64_t now_ms)
{
    return TAILQ_EMPTY(&redis->calls) ? 0 : now_ms - TAILQ_FIRST(&redis->calls)->submitted_ms;
}

void call_lists_init(struct redis *redis)
{
    TAILQ_INIT(&redis->calls);
    TAILQ_INIT(&redis->parked);
    timer_init(&redis->deadline, deadline_cb);
    timer_init(&redis->retry, retry_cb);
}

void call_fail_all(struct redis *redis)
{
    for (struct call *call = TAILQ_FIRST(&redis->calls), *next = NULL; call; call = next) {
        next = TAILQ_NEXT(call, by_deadline);
        call->obstacle = (struct status){OUTCOME_UNAVAILABLE, "The service is stopping."};
        call_fail(call);
    }
    timer_stop(&redis->deadline);
    timer_stop(&redis->retry);
}
