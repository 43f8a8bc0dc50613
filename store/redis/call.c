#include "store/redis/call.h"

#include "base/asset.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/metrics.h"
#include "base/text.h"
#include "store/redis/confirm.h"
#include "store/redis/errors.h"
#include "store/redis/hints.h"
#include "store/redis/pack.h"

#include <assert.h>
#include <openssl/sha.h>
#include <stdlib.h>

enum {
    RETRY_MS = 20,
    /* A write is preceded by INFO when what is known of the replicas is older than this. */
    PROBE_AGE_MS = 500,
    /* New work is refused once this many times --redis-max-pending calls are waiting. */
    WAITING_PER_PENDING = 16,
};

/* The bits of store/scripts/include/context.lua. */
enum {
    CONTEXT_RETRIED = 1,
    CONTEXT_GRACE = 2,
    CONTEXT_SHARDED = 4,
    CONTEXT_CONFIRMED = 8,
};

/* Values of `retry_at_ms` for a call that is not to be tried again: when it fails instead. */
#define AT_ONCE INT64_MAX
#define AT_DEADLINE (INT64_MAX - 1)

static void route(struct call *call, int64_t now_us);
static void send_call(struct call *call, struct lane *lane, bool asking, int64_t now_us);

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

void call_add(struct call *call, struct slice argument)
{
    command_add_word(&call->words, argument);
    call->word_count++;
}

void call_add_key(struct call *call, struct slice key)
{
    call_add(call, key);
    call->key_count++;
}

void call_admit(struct call *call)
{
    call->admitted = true;
}

static void join_line(struct call *call, struct call_list *line)
{
    call->line = line;
    TAILQ_INSERT_TAIL(line, call, in_line);
    call->redis->waiting += !call->reply;
}

static void leave_line(struct call *call)
{
    if (call->line) {
        TAILQ_REMOVE(call->line, call, in_line);
        call->line = NULL;
        call->redis->waiting -= !call->reply;
    }
}

static void drop_reply(struct call *call)
{
    leave_line(call);
    freeReplyObject(call->reply);
    call->reply = NULL;
}

static void finish(struct call *call, struct status status)
{
    struct call_result result = {status, NULL, call->sent_us / 1000};
    result.reply = status.outcome == OUTCOME_OK ? call->reply : NULL;
    leave_line(call);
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

static void fail(struct call *call)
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

/* A NULL detail stands for "the slot has no usable primary". */
static void park(struct call *call, enum outcome outcome, const char *detail, int64_t retry_at_ms)
{
    call->lane = NULL;
    call->obstacle = (struct status){outcome, detail};
    call->retry_at_ms = retry_at_ms;
    join_line(call, &call->redis->parked);
    if (!call->redis->retry.due_ms) {
        timer_start(&call->redis->retry, RETRY_MS);
    }
}

/* Fails it from the loop, since whoever submits a call is not ready for its callback. */
static void refuse(struct call *call, enum outcome outcome, const char *detail)
{
    park(call, outcome, detail, AT_ONCE);
    timer_defer(&call->redis->retry);
}

void call_lose(struct call *call, const char *why)
{
    drop_reply(call);
    call->may_have_run = true;
    if (call->script->flags & (SCRIPT_IDEMPOTENT | SCRIPT_HARMLESS)) {
        park(call, OUTCOME_UNAVAILABLE, why, 0);
    } else {
        refuse(call, OUTCOME_UNAVAILABLE, why);
    }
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
            send_call(call, lane, true, clock_now_us());
            return;
        }
    }
    call->redis->topology->redirected(call->redis->topology, source);
    park(call, OUTCOME_UNAVAILABLE, call->obstacle.detail, clock_now_ms() + RETRY_MS);
}

static void handle_error(struct call *call, struct lane *lane, const redisReply *reply)
{
    struct topology *topology = call->redis->topology;
    const struct error_kind *kind = error_classify(reply->str);
    int64_t now_ms = clock_now_ms();
    call->lane = NULL;
    call->obstacle = (struct status){OUTCOME_UNAVAILABLE, kind->detail};
    call->primary_only |= kind->action != ERROR_NO_SCRIPT;
    if (kind->action == ERROR_FAIL || kind->action == ERROR_OTHER) {
        static int64_t logged_ms;
        if (now_ms - logged_ms > 1000) {
            logged_ms = now_ms;
            log_error("redis_error", "server", lane->node->name, "script", call->script->file,
                      "error", reply->str);
        }
        call->may_have_run |= kind->action == ERROR_OTHER;
        fail(call);
    } else if (kind->action == ERROR_NO_SCRIPT) {
        lane->loaded_scripts &= ~call->script->bit;
        route(call, clock_now_us());
    } else if (kind->action == ERROR_ASK && topology->redirected) {
        follow_ask(call, lane->node, reply);
    } else if (kind->action == ERROR_MOVED && topology->redirected) {
        topology->redirected(topology, lane->node);
        park(call, OUTCOME_UNAVAILABLE, kind->detail, 0);
    } else {
        /* INFO corrects the clock offset after TOOLATE, and shows a change of role. */
        node_probe(lane->node, now_ms, kind->action == ERROR_LATE ? 0 : RETRY_MS * 5);
        park(call, OUTCOME_UNAVAILABLE, kind->detail, now_ms + RETRY_MS);
    }
}

static bool has_room(const struct lane *lane)
{
    return lane->in_flight < lane->node->redis->settings->max_pending;
}

static void send_backlog(struct lane *lane, int64_t now_us)
{
    while (!TAILQ_EMPTY(&lane->backlog) && has_room(lane)) {
        struct call *call = TAILQ_FIRST(&lane->backlog);
        leave_line(call);
        send_call(call, lane, false, now_us);
    }
}

static bool replied_cb(void *context, redisReply *reply)
{
    struct call *call = context;
    struct lane *lane = call->lane;
    int64_t now_us = clock_now_us();
    bool keep = false;
    lane->in_flight--;
    if (reply) {
        histogram_observe(&metrics.redis_round_trip, now_us - call->sent_us);
        send_backlog(lane, now_us);
    }
    if (!call->done) {
        free(call);
    } else if (!reply && lane->connection.silent && !(call->script->flags & SCRIPT_HARMLESS)) {
        /* It may yet run. A retry, or the client's next step, could be overtaken by it. */
        call->may_have_run = true;
        park(call, OUTCOME_UNAVAILABLE, call->obstacle.detail, AT_DEADLINE);
    } else if (!reply) {
        call_lose(call, "The connection to Redis was lost before it answered.");
    } else if (reply_is_error(reply)) {
        handle_error(call, lane, reply);
    } else {
        keep = true;
        call->reply = reply;
        if (confirm_is_needed(call)) {
            call->obstacle.detail = "Redis's replicas did not confirm it within --redis-timeout.";
            join_line(call, &lane->unconfirmed);
            timer_defer(&lane->confirm);
        } else {
            call_succeed(call);
        }
    }
    return keep;
}

static void add_context(struct buffer *out, const struct call *call, int64_t now_ms)
{
    const struct node *node = call->lane->node;
    const struct redis *redis = call->redis;
    buffer_add_text(out, "$25\r\n");
    static_assert(8 + 1 + REDIS_INSTANCE_LENGTH == 25, "the length in the line above");
    pack_number(out, call->submitted_ms + redis->settings->timeout_ms + node->clock_offset_ms);
    pack_byte(out, (call->may_have_run ? CONTEXT_RETRIED : 0) |
                       (now_ms < node->grace_ends_ms ? CONTEXT_GRACE : 0) |
                       (hints_are_sharded(node) ? CONTEXT_SHARDED : 0) |
                       (call->acks_when_sent ? CONTEXT_CONFIRMED : 0));
    buffer_add(out, slice_make(redis->options.instance, REDIS_INSTANCE_LENGTH));
    buffer_add_text(out, "\r\n");
}

/*
 * A script's first use on a connection sends its source, which also loads it. So does every use
 * after ASKING, which a NOSCRIPT would use up.
 */
static void send_call(struct call *call, struct lane *lane, bool asking, int64_t now_us)
{
    const struct script *script = call->script;
    int64_t now_ms = now_us / 1000;
    lane->in_flight++;
    call->lane = lane;
    call->sent_us = now_us;
    call->obstacle =
        (struct status){OUTCOME_UNAVAILABLE, "Redis did not answer within --redis-timeout."};
    if (!(script->flags & SCRIPT_HARMLESS)) {
        node_probe(lane->node, now_ms, PROBE_AGE_MS);
        confirm_expect(call);
    }
    if (asking) {
        connection_send(&lane->connection, WORDS("ASKING"), NULL, NULL);
    }
    bool loaded = !asking && (lane->loaded_scripts & script->bit);
    lane->loaded_scripts |= script->bit;
    struct buffer *out = &lane->connection.link.output;
    command_add_header(out, call->word_count + 4);
    command_add_word(out, slice_of(loaded ? "EVALSHA" : "EVAL"));
    command_add_word(out,
                     loaded ? slice_make(script->sha1, sizeof script->sha1 - 1) : script->source);
    command_add_word(out, slice_make(&(char){(char)('0' + call->key_count)}, 1));
    buffer_add(out, buffer_slice(&call->words));
    add_context(out, call, now_ms);
    connection_expect(&lane->connection, replied_cb, call, now_ms);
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
        !call->primary_only && !call->may_have_run) {
        node = pick_replica(redis, node, call->slot);
    }
    struct lane *lane = node ? &node->lanes[call->slot % redis->settings->connections] : NULL;
    return lane && lane->connection.ready ? lane : NULL;
}

static void route(struct call *call, int64_t now_us)
{
    const struct redis *redis = call->redis;
    struct lane *lane = pick_lane(call);
    bool urgent = call->script->flags & SCRIPT_URGENT;
    if (lane && (urgent || (has_room(lane) && TAILQ_EMPTY(&lane->backlog)))) {
        send_call(call, lane, false, now_us);
    } else if (!urgent && !call->admitted &&
               redis->waiting >= redis->settings->max_pending * WAITING_PER_PENDING) {
        refuse(call, lane ? OUTCOME_OVERLOADED : OUTCOME_UNAVAILABLE,
               lane ? "Too many requests are waiting for Redis (--redis-max-pending)." : NULL);
    } else if (lane) {
        call->obstacle = (struct status){
            OUTCOME_OVERLOADED, "The request waited too long for Redis (--redis-max-pending)."};
        join_line(call, &lane->backlog);
    } else if (now_us / 1000 - call->submitted_ms >= redis->settings->max_wait_ms) {
        refuse(call, OUTCOME_UNAVAILABLE, NULL);
    } else {
        park(call, OUTCOME_UNAVAILABLE, NULL, 0);
    }
    call->admitted = true;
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
    route(call, now_us);
}

void call_reroute_backlog(struct lane *lane)
{
    while (!TAILQ_EMPTY(&lane->backlog)) {
        struct call *call = TAILQ_FIRST(&lane->backlog);
        leave_line(call);
        park(call, OUTCOME_UNAVAILABLE, NULL, 0);
    }
}

void call_retry_parked(struct redis *redis)
{
    /* Those that park again, or are submitted by a callback, join behind the last. */
    const struct call *last = TAILQ_LAST(&redis->parked, call_list);
    int64_t now_us = clock_now_us();
    for (bool more = last != NULL; more;) {
        struct call *call = TAILQ_FIRST(&redis->parked);
        more = call != last;
        leave_line(call);
        if (call->retry_at_ms == AT_ONCE) {
            fail(call);
        } else if (call->retry_at_ms > now_us / 1000) {
            park(call, call->obstacle.outcome, call->obstacle.detail, call->retry_at_ms);
        } else {
            route(call, now_us);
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
        fail(TAILQ_FIRST(&redis->calls));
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
    while (!TAILQ_EMPTY(&redis->calls)) {
        struct call *call = TAILQ_FIRST(&redis->calls);
        call->obstacle = (struct status){OUTCOME_UNAVAILABLE, "The service is stopping."};
        fail(call);
    }
    timer_stop(&redis->deadline);
    timer_stop(&redis->retry);
}
