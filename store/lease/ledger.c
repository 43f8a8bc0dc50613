#include "store/lease/ledger.h"

#include "base/memory.h"
#include "store/lease/lease.h"
#include "store/lease/queue.h"
#include "store/lease/redlock.h"
#include "store/redis/pack.h"

#include <inttypes.h>
#include <stdlib.h>

struct run {
    struct store *store;
    struct redis *redis;
    struct ledger_op op; /* points into `bytes` */
    verdict_cb *done;
    void *context;
    int64_t earlier_count; /* from the rounds that said "again" */
    char bytes[];
};

static struct ledger_script abandon_script = {
    .script = {.file = "lease_abandon.lua", .flags = SCRIPT_IDEMPOTENT | SCRIPT_URGENT}};
static struct ledger_script tidy_script = {
    .script = {.file = "lease_tidy.lua", .flags = SCRIPT_IDEMPOTENT | SCRIPT_READS}};

#define WORD_NAME(constant, name) {name, sizeof(name) - 1},
static const struct slice word_names[] = {LEDGER_WORDS(WORD_NAME)};

static struct verdict unpack_word(struct slice *packed)
{
    struct slice name = unpack_text(packed);
    struct verdict verdict = {.wake_ms = -1};
    while (verdict.word < WORD_PROBLEM && !slice_equal(name, word_names[verdict.word])) {
        verdict.word++;
    }
    verdict.status.outcome = verdict.word == WORD_PROBLEM ? outcome_named(name) : OUTCOME_OK;
    return verdict;
}

static void dispatch_events(const struct run *run, struct slice events,
                            const struct verdict *verdict)
{
    while (events.size) {
        struct verdict event = unpack_word(&events);
        uint64_t ticket = (uint64_t)unpack_number(&events);
        event.number = unpack_number(&events);
        event.limit = verdict->limit;
        event.sent_ms = verdict->sent_ms;
        struct slice id = unpack_text(&events);
        if (!lease_take_event(run->store, ticket, &event) && event.word == WORD_GRANTED) {
            ledger_abandon(run->store, run->redis, run->op.name, id, ticket, false, NULL, NULL);
        }
    }
}

static struct verdict read_verdict(const struct run *run, const struct call_result *result)
{
    struct verdict verdict = {
        .word = WORD_PROBLEM, .status = result->status, .sent_ms = result->sent_ms, .wake_ms = -1};
    if (!result->reply) {
        /* The lost reply may have held grants. */
        verdict.wake_ms = result->status.outcome == OUTCOME_UNKNOWN ? 0 : -1;
    } else if (result->reply->type != REDIS_REPLY_INTEGER) {
        struct slice packed = reply_text(result->reply);
        verdict = unpack_word(&packed);
        verdict.sent_ms = result->sent_ms;
        verdict.number = unpack_number(&packed);
        verdict.wake_ms = unpack_number(&packed);
        verdict.limit = unpack_number(&packed);
        size_t payload_size = (size_t)unpack_number(&packed);
        verdict.payload = unpack_bytes(&packed, payload_size);
        dispatch_events(run, packed, &verdict);
    } else if (run->op.script->releases) {
        verdict.word = WORD_OK;
        lease_take_event(run->store, (uint64_t)reply_integer(result->reply),
                         &(struct verdict){.word = WORD_RELEASED});
    } else {
        int64_t number = reply_integer(result->reply);
        verdict.word = number < 0 ? WORD_QUEUED : WORD_GRANTED;
        verdict.number = imaxabs(number);
    }
    return verdict;
}

static void submit(struct run *run);

static void ran_cb(void *context, const struct call_result *result)
{
    struct run *run = context;
    struct verdict verdict = read_verdict(run, result);
    if (verdict.word == WORD_AGAIN) {
        run->earlier_count += verdict.number;
        run->op.pace = CALL_ADMITTED;
        submit(run);
        return;
    }
    if (run->earlier_count && !outcome_is_failure(verdict.status.outcome)) {
        verdict.number = run->earlier_count + (verdict.word == WORD_OK ? verdict.number : 0);
        verdict.word = WORD_OK;
        verdict.status.outcome = OUTCOME_OK;
    }
    if (run->done) {
        run->done(run->context, &verdict);
    }
    if (verdict.wake_ms >= 0 && !ledger_uses_redlock(run->store, run->op.name)) {
        queue_wake(run->store, run->op.name, verdict.wake_ms);
    }
    free(run);
}

static void submit(struct run *run)
{
    int bucket = bucket_of(run->op.name);
    struct call *call = call_new(&run->op.script->script, bucket_slot(bucket));
    call_add_key(call, slice_of(run->store->keys[bucket].leases));
    call_add_batch_key(call, slice_of(run->store->keys[bucket].index));
    call_add(call, run->op.name);
    call_add(call, run->op.subject);
    if (run->op.options.bytes) {
        call_add(call, run->op.options);
    }
    call_set_pace(call, run->op.pace);
    call_submit(call, run->redis, ran_cb, run);
}

void ledger_run_on(struct store *store, struct redis *redis, const struct ledger_op *op,
                   verdict_cb *done, void *context)
{
    if (!redis && ledger_uses_redlock(store, op->name)) {
        redlock_run(store, op, done, context);
        return;
    }
    struct run *run =
        memory_alloc(sizeof *run + op->name.size + op->subject.size + op->options.size);
    *run = (struct run){store, redis ? redis : store_redis(store), *op, done, context, 0};
    char *end = run->bytes;
    slice_keep(&run->op.name, &end);
    slice_keep(&run->op.subject, &end);
    slice_keep(&run->op.options, &end);
    submit(run);
}

void ledger_run(struct store *store, const struct ledger_op *op, verdict_cb *done, void *context)
{
    ledger_run_on(store, NULL, op, done, context);
}

void ledger_abandon(struct store *store, struct redis *redis, struct slice name, struct slice id,
                    uint64_t ticket, bool even_adopted, verdict_cb *done, void *context)
{
    struct buffer options = {0};
    pack_number(&options, (int64_t)ticket);
    pack_byte(&options, even_adopted);
    struct ledger_op op = {&abandon_script, name, id, buffer_slice(&options), CALL_ADMITTED};
    ledger_run_on(store, redis, &op, done, context);
    buffer_free(&options);
}

void ledger_tidy(struct store *store, struct redis *redis, struct slice name, verdict_cb *done,
                 void *context)
{
    ledger_run_on(store, redis, &(struct ledger_op){.script = &tidy_script, .name = name}, done,
                  context);
}

void ledger_take_hint(struct store *store, struct slice message)
{
    struct verdict event = unpack_word(&message);
    uint64_t ticket = (uint64_t)unpack_number(&message);
    if (event.word == WORD_POLL && message.size) {
        queue_poll(store, message);
    } else if (event.word != WORD_GRANTED) {
        /* Only a confirmed reply can grant. */
        lease_take_event(store, ticket, &event);
    }
}
