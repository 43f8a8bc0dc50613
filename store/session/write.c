/* Writing and deleting a session that exists. */
#include "base/memory.h"
#include "store/redis/pack.h"
#include "store/session/cache.h"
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

struct write {
    struct store *store;
    const struct session_change *change;
    session_cb *done;
    void *context;
    struct tag tag;
    int index_rounds;
};

/* Not retried: it could undo a write that came between its two runs. */
static struct script write_script = {.file = "session_write.lua"};
static struct script delete_script = {.file = "session_delete.lua",
                                      .flags = SCRIPT_IDEMPOTENT | SCRIPT_URGENT};

static struct write *write_new(struct store *store, const struct session_change *change,
                               session_cb *done, void *context)
{
    struct write *write = memory_alloc(sizeof *write);
    *write = (struct write){.store = store, .change = change, .done = done, .context = context};
    return write;
}

static void finish(struct write *write, struct status status, const struct session *session)
{
    write->done(write->context, status, status.outcome == OUTCOME_OK ? session : NULL);
    free(write);
}

static void send_write(struct write *write, enum principal_step step);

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
    struct write *write = context;
    const struct session_change *change = write->change;
    if (slice_is(record_word(result), "unindexed")) {
        principals_add(write->store, change->principal, &write->tag, &change->key, indexed_cb,
                       write);
        return;
    }
    if (slice_is(record_word(result), "unmarked")) {
        if (++write->index_rounds < MOST_INDEX_ROUNDS) {
            send_write(write, PRINCIPAL_SET);
        } else {
            finish(write, (struct status){OUTCOME_UNAVAILABLE, PRINCIPALS_CONTENDED}, NULL);
        }
        return;
    }
    struct record record;
    struct status status = record_read(result, &record);
    struct record earlier = record_decode(reply_text_at(result->reply, 3));
    if (memcmp(&earlier.tag, &record.tag, sizeof record.tag) != 0) {
        principals_remove(write->store, &earlier, &change->key);
    }
    struct buffer data = {0};
    if (record.session.data.size) {
        record_render_with(&data, record.session.data, change->attributes, change->attribute_count);
        record.session.data = buffer_slice(&data);
    }
    finish(write, status, &record.session);
    buffer_free(&data);
}

static void send_write(struct write *write, enum principal_step step)
{
    const struct session_change *change = write->change;
    if (step == PRINCIPAL_SET) {
        crypto_random(&write->tag, sizeof write->tag);
    }
    int64_t set_count = 0;
    for (size_t i = 0; i < change->attribute_count; i++) {
        set_count += change->attributes[i].value.size != 0;
    }
    struct buffer options = {0};
    pack_byte(&options, change->mode);
    pack_byte(&options, change->return_data);
    pack_number(&options, change->ttl_ms);
    pack_number(&options, write->store->settings->max_session_bytes);
    pack_number(&options, set_count);
    pack_byte(&options, step);
    buffer_add(&options, slice_make(&write->tag, sizeof write->tag));
    pack_text(&options, change->principal);
    struct call *call = record_call(write->store, &write_script, &change->key);
    call_add(call, buffer_slice(&options));
    call_add(call, change->versions);
    record_add_attributes(call, change->attributes, change->attribute_count);
    if (step == PRINCIPAL_INDEXED) {
        call_set_pace(call, CALL_ADMITTED);
    }
    call_submit(call, store_redis(write->store), written_cb, write);
    buffer_free(&options);
}

void session_write(struct store *store, const struct session_change *change, session_cb *done,
                   void *context)
{
    send_write(write_new(store, change, done, context),
               change->principal.bytes ? PRINCIPAL_SET : PRINCIPAL_KEEP);
}

static void deleted_cb(void *context, const struct call_result *result)
{
    struct write *write = context;
    struct record record;
    struct status status = record_read(result, &record);
    principals_remove(write->store, &record, &write->change->key);
    finish(write, status.outcome == OUTCOME_NO_SESSION ? (struct status){0} : status, NULL);
}

void session_delete(struct store *store, const struct session_change *change, session_cb *done,
                    void *context)
{
    cache_drop(store, &change->key);
    struct call *call = record_call(store, &delete_script, &change->key);
    call_add(call, change->versions);
    call_submit(call, store_redis(store), deleted_cb, write_new(store, change, done, context));
}
