/* Reading, writing and deleting a session that exists. */
#include "base/memory.h"
#include "store/redis/pack.h"
#include "store/session/principals.h"

#include <stdlib.h>

enum {
    /* Each round is undone only by a logout of the new principal. */
    MOST_INDEX_ROUNDS = 8
};

/* The values of store/scripts/session_write.lua. */
enum principal_step {
    PRINCIPAL_KEEP,
    PRINCIPAL_SET,
    PRINCIPAL_INDEXED,
};

struct access {
    struct store *store;
    const struct session_change *change;
    session_cb *done;
    void *context;
    struct tag tag;
    int index_rounds;
};

static struct script read_script = {.file = "session_read.lua",
                                    .flags = SCRIPT_IDEMPOTENT | SCRIPT_READS | SCRIPT_BATCHED};
/* Not retried: it could undo a write that came between its two runs. */
static struct script write_script = {.file = "session_write.lua"};
static struct script delete_script = {.file = "session_delete.lua",
                                      .flags = SCRIPT_IDEMPOTENT | SCRIPT_URGENT};

static struct access *access_new(struct store *store, const struct session_change *change,
                                 session_cb *done, void *context)
{
    struct access *access = memory_alloc(sizeof *access);
    *access = (struct access){.store = store, .change = change, .done = done, .context = context};
    return access;
}

static void finish(struct access *access, struct status status, const struct session *session)
{
    access->done(access->context, status, status.outcome == OUTCOME_OK ? session : NULL);
    free(access);
}

static void read_cb(void *context, const struct call_result *result)
{
    struct record record;
    struct status status = record_read(result, &record);
    finish(context, status, &record.session);
}

void session_read(struct store *store, const struct digest *key, bool touch, enum session_part part,
                  struct slice attribute, session_cb *done, void *context)
{
    struct buffer what = {0};
    buffer_add_char(&what, touch ? 't' : 'p');
    buffer_add(&what, part == SESSION_NO_DATA ? slice_of("-") : attribute);
    struct call *call = record_call(store, &read_script, key);
    call_add(call, buffer_slice(&what));
    call_submit(call, store_redis(store), read_cb, access_new(store, NULL, done, context));
    buffer_free(&what);
}

static void send_write(struct access *access, enum principal_step step);

static void indexed_cb(void *context, const struct call_result *result)
{
    if (result->reply) {
        send_write(context, PRINCIPAL_INDEXED);
    } else {
        finish(context, principals_failure(result), NULL);
    }
}

static void written_cb(void *context, const struct call_result *result)
{
    struct access *access = context;
    const struct session_change *change = access->change;
    if (slice_is(record_word(result), "unindexed")) {
        principals_add(access->store, change->principal, &access->tag, &change->key, indexed_cb,
                       access);
        return;
    }
    if (slice_is(record_word(result), "unmarked")) {
        if (++access->index_rounds < MOST_INDEX_ROUNDS) {
            send_write(access, PRINCIPAL_SET);
        } else {
            finish(access, (struct status){OUTCOME_UNAVAILABLE, PRINCIPALS_CONTENDED}, NULL);
        }
        return;
    }
    struct record record;
    struct status status = record_read(result, &record);
    struct record earlier = record_decode(reply_text_at(result->reply, 3));
    if (memcmp(&earlier.tag, &record.tag, sizeof record.tag) != 0) {
        principals_remove(access->store, &earlier, &change->key);
    }
    struct buffer data = {0};
    if (change->mode == SESSION_REPLACE && change->return_data) {
        record_render(&data, change->attributes, change->attribute_count);
        record.session.data = buffer_slice(&data);
    }
    finish(access, status, &record.session);
    buffer_free(&data);
}

static void send_write(struct access *access, enum principal_step step)
{
    const struct session_change *change = access->change;
    if (step == PRINCIPAL_SET) {
        crypto_random(&access->tag, sizeof access->tag);
    }
    struct buffer options = {0};
    pack_byte(&options, change->mode);
    pack_byte(&options, change->mode == SESSION_MERGE && change->return_data);
    pack_number(&options, change->ttl_ms);
    pack_number(&options, access->store->settings->max_session_bytes);
    pack_byte(&options, step);
    buffer_add(&options, slice_make(&access->tag, sizeof access->tag));
    pack_text(&options, change->principal);
    struct call *call = record_call(access->store, &write_script, &change->key);
    call_add(call, buffer_slice(&options));
    call_add(call, change->versions);
    record_add_attributes(call, change->attributes, change->attribute_count);
    if (step == PRINCIPAL_INDEXED) {
        call_admit(call);
    }
    call_submit(call, store_redis(access->store), written_cb, access);
    buffer_free(&options);
}

void session_write(struct store *store, const struct session_change *change, session_cb *done,
                   void *context)
{
    send_write(access_new(store, change, done, context),
               change->principal.bytes ? PRINCIPAL_SET : PRINCIPAL_KEEP);
}

static void deleted_cb(void *context, const struct call_result *result)
{
    struct access *access = context;
    struct record record;
    struct status status = record_read(result, &record);
    principals_remove(access->store, &record, &access->change->key);
    finish(access, status.outcome == OUTCOME_NO_SESSION ? (struct status){0} : status, NULL);
}

void session_delete(struct store *store, const struct session_change *change, session_cb *done,
                    void *context)
{
    struct call *call = record_call(store, &delete_script, &change->key);
    call_add(call, change->versions);
    call_submit(call, store_redis(store), deleted_cb, access_new(store, change, done, context));
}
