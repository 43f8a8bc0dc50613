/* Reading a session, with the help of the cache. */
#include "base/memory.h"
#include "store/session/cache.h"
#include "store/session/record.h"

#include <stdlib.h>

struct read {
    struct store *store;
    struct digest key;
    bool wants_all_data;
    struct session_copy *copy; /* whose version Redis was given, or NULL */
    session_cb *done;
    void *context;
};

static struct script read_script = {.file = "session_read.lua",
                                    .flags = SCRIPT_IDEMPOTENT | SCRIPT_READS | SCRIPT_BATCHED};

static void read_cb(void *context, const struct call_result *result)
{
    struct read *read = context;
    struct record record;
    struct session *session = &record.session;
    struct status status = record_read(result, &record);
    if (status.outcome == OUTCOME_NO_SESSION) {
        cache_drop(read->store, &read->key);
    } else if (read->wants_all_data && session->data.size) {
        cache_keep(read->store, &read->key, session);
    } else if (read->copy) {
        session->data = slice_make(read->copy->data, read->copy->size);
    }
    read->done(read->context, status, status.outcome == OUTCOME_OK ? session : NULL);
    cache_let_go(read->copy);
    free(read);
}

void session_read(struct store *store, const struct digest *key, bool touch, enum session_part part,
                  struct slice attribute, session_cb *done, void *context)
{
    bool wants_all_data = part == SESSION_ALL_DATA;
    struct session_copy *copy = wants_all_data ? cache_hold(store, key) : NULL;
    struct read *read = memory_alloc(sizeof *read);
    *read = (struct read){store, *key, wants_all_data, copy, done, context};
    struct buffer what = {0};
    buffer_add_char(&what, touch ? 't' : 'p');
    buffer_add(&what, part == SESSION_NO_DATA ? slice_of("-") : attribute);
    struct call *call = record_call(store, &read_script, key);
    call_add(call, buffer_slice(&what));
    call_add(call, copy ? slice_make(copy->version, SESSION_VERSION_SIZE) : slice_of(""));
    call_submit(call, store_redis(store), read_cb, read);
    buffer_free(&what);
}
