/*
 * Creating and rotating. A session, its successor and its principal's index may be on three nodes,
 * so these take several steps, in an order that no logout can slip between:
 *
 *   reserve the new id -> index it -> [take the old session] -> fill the new one, if still reserved
 *
 * Logging a principal out deletes reservations too. An interruption can therefore log a user out,
 * but never leaves a session that a logout cannot find. A session without a principal is created
 * in one step.
 */
#include "base/memory.h"
#include "store/session/principals.h"

#include <stdlib.h>

enum {
    /* Each round is undone only by a logout or a change of principal that comes in between. */
    MOST_ROUNDS = 8,
    /* A reservation must outlast the steps that follow it, each of which may take the timeout. */
    RESERVED_TIMEOUTS = 4,
};

struct birth {
    struct store *store;
    const struct session_change *change;
    session_cb *done;
    void *context;
    bool rotating, taken;
    int rounds;
    struct digest key;
    struct tag tag;
    struct session session; /* to be; its principal is in `principal` */
    struct buffer principal;
    struct buffer data; /* to report */
};

static struct script create_script = {.file = "session_create.lua", .flags = SCRIPT_IDEMPOTENT};
/* Not retried: a second run could not tell its own first run from a logout. */
static struct script take_script = {.file = "session_take.lua"};

static void start_round(struct birth *birth);

static void finish(struct birth *birth, struct status status, const struct session *session)
{
    birth->done(birth->context, status, status.outcome == OUTCOME_OK ? session : NULL);
    buffer_free(&birth->principal);
    buffer_free(&birth->data);
    free(birth);
}

static void drop_reservation(struct birth *birth)
{
    principals_discard(birth->store, birth->session.principal, &birth->tag, &birth->key);
}

static void start_over(struct birth *birth)
{
    if (++birth->rounds < MOST_ROUNDS) {
        start_round(birth);
    } else {
        finish(birth, (struct status){OUTCOME_UNAVAILABLE, PRINCIPALS_CONTENDED}, NULL);
    }
}

static void send_step(struct birth *birth, const char *step, const struct attribute *attributes,
                      size_t attribute_count, call_cb *done)
{
    struct store *store = birth->store;
    struct buffer text = {0};
    struct call *call = record_call(store, &create_script, &birth->key);
    call_add(call, slice_of(step));
    record_encode(&text, &birth->session, birth->rotating ? SESSION_ROTATING : SESSION_CREATING,
                  &birth->tag);
    call_add(call, buffer_slice(&text));
    text.size = 0;
    buffer_add_integer(&text, RESERVED_TIMEOUTS * store->settings->redis.timeout_ms);
    call_add(call, buffer_slice(&text));
    record_add_attributes(call, attributes, attribute_count);
    if (strcmp(step, "fill") == 0) {
        call_set_pace(call, CALL_ADMITTED);
    }
    call_submit(call, store_redis(store), done, birth);
    buffer_free(&text);
}

static void filled_cb(void *context, const struct call_result *result)
{
    struct birth *birth = context;
    struct record record;
    struct status status = record_read(result, &record);
    if (status.outcome == OUTCOME_NO_SESSION && !birth->rotating) {
        start_over(birth);
        return;
    }
    if (birth->taken && outcome_is_failure(status.outcome)) {
        status.outcome = OUTCOME_UNKNOWN;
    }
    if (!birth->rotating) {
        record_render(&birth->data, birth->change->attributes, birth->change->attribute_count);
    }
    record.session.data = buffer_slice(&birth->data);
    finish(birth, status, &record.session);
}

static void fill_from(struct birth *birth, const redisReply *taken)
{
    struct record old = record_decode(reply_text_at(taken, 0));
    principals_remove(birth->store, &old, &birth->change->key);
    birth->taken = true;
    birth->session.ttl_ms = old.session.ttl_ms;
    birth->session.max_age_ms = old.session.max_age_ms;
    birth->session.created_at_ms = old.session.created_at_ms;
    size_t count = (reply_count(taken) - 1) / 2;
    struct attribute *attributes = memory_alloc(count * sizeof *attributes);
    for (size_t i = 0; i < count; i++) {
        attributes[i] =
            (struct attribute){reply_text_at(taken, 2 * i + 1), reply_text_at(taken, 2 * i + 2)};
    }
    record_render(&birth->data, attributes, count);
    send_step(birth, "fill", attributes, count, filled_cb);
    free(attributes);
}

static void taken_cb(void *context, const struct call_result *result)
{
    struct birth *birth = context;
    if (reply_count(result->reply)) {
        fill_from(birth, result->reply);
        return;
    }
    drop_reservation(birth);
    if (slice_is(record_word(result), "changed")) {
        start_over(birth);
    } else {
        finish(birth, record_read(result, &(struct record){0}), NULL);
    }
}

static void take_or_fill(struct birth *birth)
{
    const struct session_change *change = birth->change;
    if (!birth->rotating) {
        send_step(birth, "fill", change->attributes, change->attribute_count, filled_cb);
        return;
    }
    struct call *call = record_call(birth->store, &take_script, &change->key);
    call_add(call, change->versions);
    call_add(call, birth->session.principal);
    call_set_pace(call, CALL_ADMITTED);
    call_submit(call, store_redis(birth->store), taken_cb, birth);
}

static void indexed_cb(void *context, const struct call_result *result)
{
    if (result->reply) {
        take_or_fill(context);
    } else {
        drop_reservation(context);
        finish(context, principals_failure(result), NULL);
    }
}

static void reserved_cb(void *context, const struct call_result *result)
{
    struct birth *birth = context;
    struct status status = record_read(result, &(struct record){0});
    if (status.outcome == OUTCOME_UNKNOWN) {
        drop_reservation(birth);
        finish(birth, principals_failure(result), NULL);
    } else if (status.outcome != OUTCOME_OK) {
        finish(birth, status, NULL);
    } else if (birth->session.principal.size) {
        principals_add(birth->store, birth->session.principal, &birth->tag, &birth->key, indexed_cb,
                       birth);
    } else {
        take_or_fill(birth);
    }
}

static void set_principal(struct birth *birth, struct slice principal)
{
    birth->principal.size = 0;
    buffer_add(&birth->principal, principal);
    birth->session.principal = buffer_slice(&birth->principal);
}

static void peeked_cb(void *context, struct status status, const struct session *old)
{
    struct birth *birth = context;
    if (old) {
        set_principal(birth, old->principal);
        send_step(birth, "reserve", NULL, 0, reserved_cb);
    } else {
        finish(birth, status, NULL);
    }
}

static void start_round(struct birth *birth)
{
    const struct session_change *change = birth->change;
    crypto_random(&birth->tag, sizeof birth->tag);
    if (birth->rotating) {
        session_read(birth->store, &change->key, false, SESSION_NO_DATA, (struct slice){0},
                     peeked_cb, birth);
    } else if (change->principal.size) {
        send_step(birth, "reserve", NULL, 0, reserved_cb);
    } else {
        send_step(birth, "both", change->attributes, change->attribute_count, filled_cb);
    }
}

static void begin(struct store *store, const struct session_change *change, bool rotating,
                  session_cb *done, void *context)
{
    struct birth *birth = memory_alloc(sizeof *birth);
    *birth = (struct birth){
        .store = store,
        .change = change,
        .done = done,
        .context = context,
        .rotating = rotating,
        .key = rotating ? change->new_key : change->key,
        .session = {.ttl_ms = change->ttl_ms, .max_age_ms = change->max_age_ms},
    };
    set_principal(birth, change->principal);
    start_round(birth);
}

void session_create(struct store *store, const struct session_change *change, session_cb *done,
                    void *context)
{
    begin(store, change, false, done, context);
}

void session_rotate(struct store *store, const struct session_change *change, session_cb *done,
                    void *context)
{
    begin(store, change, true, done, context);
}
