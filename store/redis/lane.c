#include "store/redis/lane.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/metrics.h"
#include "store/redis/confirm.h"
#include "store/redis/errors.h"
#include "store/redis/hints.h"
#include "store/redis/pack.h"

#include <assert.h>
#include <stdlib.h>

enum {
    /* Redis works on these while the service is still reading more requests. */
    GATHER = 24,
    /*
     * Once this many calls have been under way, batches are filled for a while, unless there is a
     * lull. Fewer clients would all end up in one batch, and Redis would idle between batches.
     */
    CROWD = 48,
    CROWD_STAYS_US = 100000,
    LULL_US = 15,
    /* A write is preceded by INFO when what is known of the replicas is older than this. */
    PROBE_AGE_MS = 500,
};

/* The bits of store/scripts/include/context.lua. */
enum {
    CONTEXT_RETRIED = 1,
    CONTEXT_GRACE = 2,
    CONTEXT_SHARDED = 4,
    CONTEXT_CONFIRMED = 8,
};

static bool is_below_limit(const struct lane *lane)
{
    return lane->in_flight + lane->gathered_count < lane->node->redis->settings->max_pending;
}

bool lane_has_room(const struct lane *lane)
{
    return is_below_limit(lane) && TAILQ_EMPTY(&lane->backlog);
}

static void take_reply(struct call *call, redisReply *reply)
{
    struct lane *lane = call->lane;
    call->reply = reply;
    if (confirm_is_needed(call)) {
        call->obstacle.detail = "Redis's replicas did not confirm it within --redis-timeout.";
        call_join_line(call, &lane->unconfirmed);
        timer_defer(&lane->confirm);
    } else {
        call_succeed(call);
    }
}

/* Sets `*reply` to NULL if the call has taken it. */
static void answer(struct call *call, redisReply **reply, int64_t now_us)
{
    struct lane *lane = call->lane;
    if (!call->done) {
        free(call);
    } else if (!*reply && lane->connection.silent && !(call->script->flags & SCRIPT_HARMLESS)) {
        /* It may yet run. A retry, or the client's next step, could be overtaken by it. */
        call->may_have_run = true;
        call_park(call, OUTCOME_UNAVAILABLE, call->obstacle.detail, CALL_FAILS_AT_DEADLINE);
    } else if (!*reply) {
        call_lose(call, "The connection to Redis was lost before it answered.");
    } else if (reply_is_error(*reply)) {
        errors_handle(call, lane, *reply);
    } else if ((*reply)->type == REDIS_REPLY_NIL) {
        call->lane = NULL;
        call_route(call, now_us);
    } else {
        take_reply(call, *reply);
        *reply = NULL;
    }
}

/* New work that has used up much of its time is refused, or it would time out once under way. */
static void send_backlog(struct lane *lane, int64_t now_us)
{
    int64_t patience_ms = lane->node->redis->settings->timeout_ms / 4;
    while (!TAILQ_EMPTY(&lane->backlog) && is_below_limit(lane)) {
        struct call *call = TAILQ_FIRST(&lane->backlog);
        call_leave_line(call);
        if (call->pace == CALL_ADMITTED || now_us / 1000 - call->routed_ms < patience_ms) {
            lane_send(lane, call, now_us);
        } else {
            call_fail(call);
        }
    }
}

static bool replied_cb(void *context, redisReply *reply)
{
    struct call *call = context;
    struct lane *lane = call->lane;
    bool connected = reply != NULL;
    bool batched = (call->script->flags & SCRIPT_BATCHED) && reply_count(reply);
    int64_t now_us = clock_now_us();
    if (connected) {
        histogram_observe(&metrics.redis_round_trip, now_us - call->sent_us);
    }
    if (batched) {
        vigil_note_round_trip(&lane->vigil, now_us - call->sent_us);
    }
    for (size_t i = 0; call; i++) {
        struct call *next = call->next_in_batch;
        redisReply *missing = NULL;
        lane->in_flight--;
        answer(call,
               !batched              ? &reply
               : i < reply->elements ? &reply->element[i]
                                     : &missing,
               now_us);
        call = next;
    }
    if (connected) {
        send_backlog(lane, now_us);
        vigil_after_reply(&lane->vigil, lane->in_flight > 0, now_us);
    }
    return !reply;
}

/* Its deadline is that of the oldest call. */
static void add_context(struct buffer *out, const struct call *first, int64_t now_ms)
{
    const struct node *node = first->lane->node;
    const struct redis *redis = first->redis;
    int64_t submitted_ms = first->submitted_ms;
    for (const struct call *call = first; call; call = call->next_in_batch) {
        submitted_ms = call->submitted_ms < submitted_ms ? call->submitted_ms : submitted_ms;
    }
    buffer_add_text(out, "$25\r\n");
    static_assert(8 + 1 + REDIS_INSTANCE_LENGTH == 25, "the length in the line above");
    pack_number(out, submitted_ms + redis->settings->timeout_ms + node->clock_offset_ms);
    pack_byte(out, (first->may_have_run ? CONTEXT_RETRIED : 0) |
                       (now_ms < node->grace_ends_ms ? CONTEXT_GRACE : 0) |
                       (hints_are_sharded(node) ? CONTEXT_SHARDED : 0) |
                       (first->acks_when_sent ? CONTEXT_CONFIRMED : 0));
    buffer_add(out, slice_make(redis->options.instance, REDIS_INSTANCE_LENGTH));
    buffer_add_text(out, "\r\n");
}

static void add_command(struct buffer *out, const struct call *first, bool loaded)
{
    const struct script *script = first->script;
    struct slice batch_key =
        slice_make(first->words.bytes + first->keys_end, first->arguments_start - first->keys_end);
    size_t key_count = batch_key.size != 0;
    size_t argument_count = 0;
    for (const struct call *call = first; call; call = call->next_in_batch) {
        key_count += call->key_count;
        argument_count += call->argument_count;
    }
    command_add_header(out, key_count + argument_count + 4);
    command_add_word(out, slice_of(loaded ? "EVALSHA" : "EVAL"));
    command_add_word(out,
                     loaded ? slice_make(script->sha1, sizeof script->sha1 - 1) : script->source);
    static_assert(GATHER + 1 < 100, "two digits are enough");
    char digits[] = {(char)('0' + key_count / 10), (char)('0' + key_count % 10)};
    command_add_word(out, slice_skip(slice_make(digits, 2), key_count < 10));
    for (const struct call *call = first; call; call = call->next_in_batch) {
        buffer_add(out, slice_make(call->words.bytes, call->keys_end));
    }
    buffer_add(out, batch_key);
    for (const struct call *call = first; call; call = call->next_in_batch) {
        buffer_add(out, slice_skip(buffer_slice(&call->words), call->arguments_start));
    }
}

/*
 * A script's first use on a connection sends its source, which also loads it. So does every use
 * after ASKING, which a NOSCRIPT would use up.
 */
static void send_batch(struct lane *lane, struct call *first, bool asking, int64_t now_us)
{
    const struct script *script = first->script;
    bool harmless = script->flags & SCRIPT_HARMLESS;
    if (!harmless) {
        node_probe_replication(lane->node, now_us / 1000, PROBE_AGE_MS);
    }
    for (struct call *call = first; call; call = call->next_in_batch) {
        lane->in_flight++;
        call->lane = lane;
        call->sent_us = now_us;
        call->obstacle = (struct status){OUTCOME_UNAVAILABLE, CALL_NO_ANSWER};
        if (!harmless) {
            confirm_expect(call);
        }
    }
    if (asking) {
        connection_send(&lane->connection, WORDS("ASKING"), NULL, NULL);
    }
    add_command(&lane->connection.link.output, first,
                !asking && (lane->loaded_scripts & script->bit));
    add_context(&lane->connection.link.output, first, now_us / 1000);
    lane->loaded_scripts |= script->bit;
    connection_expect(&lane->connection, replied_cb, first, now_us / 1000);
}

/* One that has met an error goes alone, so that it cannot hold others back. */
static bool is_sociable(const struct call *call)
{
    return (call->script->flags & SCRIPT_BATCHED) && !call->may_have_run && !call->troubled;
}

static struct call *take_batch(struct lane *lane)
{
    struct call *first = TAILQ_FIRST(&lane->gathered);
    struct call *last = first;
    struct call *next = is_sociable(first) ? TAILQ_NEXT(first, in_line) : NULL;
    call_leave_line(first);
    for (struct call *call = next; call; call = next) {
        next = TAILQ_NEXT(call, in_line);
        if (is_sociable(call) && call->script->source.bytes == first->script->source.bytes &&
            (call->slot == first->slot || client_mixes_slots(first->redis))) {
            call_leave_line(call);
            last = last->next_in_batch = call;
        }
    }
    last->next_in_batch = NULL;
    return first;
}

static void send_gathered(struct lane *lane)
{
    int64_t now_us = clock_now_us();
    if (lane->in_flight + lane->gathered_count >= CROWD) {
        lane->crowded_until_us = now_us + CROWD_STAYS_US;
    }
    while (!TAILQ_EMPTY(&lane->gathered)) {
        send_batch(lane, take_batch(lane), false, now_us);
    }
    vigil_after_sending(&lane->vigil, lane->awaited, now_us);
    lane->awaited = false;
}

static void send_cb(struct timer *timer)
{
    struct lane *lane = CONTAINER_OF(timer, struct lane, send);
    if (lane->gathered_count) {
        send_gathered(lane);
    }
}

/* This polls in the background, so that requests are read meanwhile. */
static void lull_cb(struct timer *timer)
{
    struct lane *lane = CONTAINER_OF(timer, struct lane, lull);
    if (lane->gathered_count && clock_now_us() - lane->gathered_us < LULL_US) {
        timer_start(timer, 0);
    } else {
        send_cb(&lane->send);
    }
}

/* A semaphore's releases come in bursts, and waiting costs nothing while Redis is still busy. */
static bool waits_for_lull(const struct lane *lane, const struct call *call, int64_t now_us)
{
    bool expects_more = call->pace == CALL_AWAITED
                            ? lane->in_flight > 0
                            : call->pace == CALL_NEW && now_us < lane->crowded_until_us;
    return expects_more && lane->vigil.poll_us >= LULL_US;
}

void lane_send(struct lane *lane, struct call *call, int64_t now_us)
{
    lane->gathered_us = now_us;
    lane->awaited |= call->pace == CALL_AWAITED;
    call->gathered_on = lane;
    call->obstacle = (struct status){OUTCOME_UNAVAILABLE, CALL_NO_ANSWER};
    call_join_line(call, &lane->gathered);
    if (++lane->gathered_count >= GATHER) {
        send_gathered(lane);
        link_flush(&lane->connection.link);
    } else if (call->pace == CALL_UNHURRIED) {
        timer_start_within(&lane->send, 1);
    } else if (waits_for_lull(lane, call, now_us)) {
        timer_defer(&lane->lull);
    } else {
        timer_defer(&lane->send);
    }
}

void lane_send_asking(struct lane *lane, struct call *call)
{
    call->next_in_batch = NULL;
    send_batch(lane, call, true, clock_now_us());
}

static void park_all(struct call_list *line)
{
    while (!TAILQ_EMPTY(line)) {
        struct call *call = TAILQ_FIRST(line);
        call_leave_line(call);
        call_park(call, OUTCOME_UNAVAILABLE, NULL, 0);
    }
}

void lane_give_up(struct lane *lane)
{
    confirm_give_up(lane);
    park_all(&lane->gathered);
    park_all(&lane->backlog);
    timer_stop(&lane->send);
    timer_stop(&lane->lull);
    vigil_stop(&lane->vigil);
    timer_stop(&lane->confirm);
}

void lane_init(struct lane *lane, struct node *node)
{
    lane->node = node;
    TAILQ_INIT(&lane->backlog);
    TAILQ_INIT(&lane->gathered);
    timer_init(&lane->send, send_cb);
    timer_init_background(&lane->lull, lull_cb);
    vigil_init(&lane->vigil, node->redis->settings->busy_poll_us);
    confirm_init(lane);
}
