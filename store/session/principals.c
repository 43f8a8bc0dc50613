#include "store/session/principals.h"

#include "base/clock.h"
#include "base/memory.h"
#include "store/session/walk.h"

#include <stdlib.h>

enum {
    LOGOUT_BATCH = 500,
    /* Only logins that never pause could keep a logout going for this long. */
    LOGOUT_PATIENCE_MS = 60000,
    SWEEP_BATCH = 50,
    SWEEP_PACE_MS = 100,
    SWEEP_BUSY_PACE_MS = 5,
};

static void ignore_cb(void *context, const struct call_result *result)
{
    (void)context;
    (void)result;
}

static void change_index(struct store *store, const char *action, struct slice principal,
                         struct index_entry entry, call_cb *done, void *context)
{
    struct call *call = walk_index_call(store, walk_locate(&entry, principal), action);
    call_add(call, slice_make(&entry, sizeof entry));
    call_submit(call, store_redis(store), done, context);
}

void principals_add(struct store *store, struct slice principal, const struct tag *tag,
                    const struct digest *key, call_cb *done, void *context)
{
    change_index(store, "add", principal, (struct index_entry){.tag = *tag, .key = *key}, done,
                 context);
}

void principals_remove(struct store *store, const struct record *record, const struct digest *key)
{
    if (record->session.principal.size) {
        change_index(store, "remove", record->session.principal,
                     (struct index_entry){.tag = record->tag, .key = *key}, ignore_cb, NULL);
    }
}

void principals_discard(struct store *store, struct slice principal, const struct tag *tag,
                        const struct digest *key)
{
    /* A reservation that is never filled needs no entry, so these two may land in any order. */
    walk_follow(store, &(struct index_entry){.tag = *tag, .key = *key}, true, ignore_cb, NULL);
    principals_remove(store, &(struct record){.session.principal = principal, .tag = *tag}, key);
}

struct principal_listing {
    struct walk walk;
    session_cb *item;
    page_cb *done;
    void *context;
    size_t wanted;
};

static void listed_cb(struct walk *walk, const struct session *session)
{
    struct principal_listing *listing = CONTAINER_OF(walk, struct principal_listing, walk);
    listing->wanted--;
    listing->item(listing->context, (struct status){0}, session);
}

static void list_batch_cb(struct walk *walk, struct status status)
{
    struct principal_listing *listing = CONTAINER_OF(walk, struct principal_listing, walk);
    if (status.outcome == OUTCOME_OK && walk->more && listing->wanted) {
        walk->count = listing->wanted;
        walk_batch(walk);
        return;
    }
    status.outcome = status.outcome == OUTCOME_UNKNOWN ? OUTCOME_UNAVAILABLE : status.outcome;
    /* The tag alone is the cursor: the hash of a session's id is not for showing. */
    listing->done(listing->context, status,
                  slice_make(&walk->after.tag, walk->more ? TAG_SIZE : 0));
    free(listing);
}

void principal_list(struct store *store, struct slice principal, const struct page_request *page,
                    session_cb *item, page_cb *done, void *context)
{
    static const struct walk_handlers handlers = {listed_cb, list_batch_cb};
    struct principal_listing *listing = memory_alloc(sizeof *listing);
    *listing = (struct principal_listing){
        .walk = {.store = store, .handlers = &handlers, .purpose = WALK_LIST, .count = page->count},
        .item = item,
        .done = done,
        .context = context,
        .wanted = page->count,
    };
    struct index_entry *after = &listing->walk.after;
    listing->walk.bucket = walk_locate(after, principal);
    if (page->cursor.size == TAG_SIZE) {
        memcpy(&after->tag, page->cursor.bytes, TAG_SIZE);
        memset(&after->key, 0xFF, sizeof after->key);
    }
    walk_batch(&listing->walk);
}

struct logout {
    struct walk walk;
    struct index_entry start;
    store_done_cb *done;
    void *context;
    int64_t deleted;
    int64_t started_ms;
};

static void logged_out_cb(struct walk *walk, const struct session *session)
{
    (void)session;
    CONTAINER_OF(walk, struct logout, walk)->deleted++;
}

/* A rotation indexes its new session before the old one goes, so only an empty index is the end. */
static void logout_batch_cb(struct walk *walk, struct status status)
{
    struct logout *logout = CONTAINER_OF(walk, struct logout, walk);
    if (status.outcome == OUTCOME_OK && walk->followed) {
        if (clock_now_ms() - logout->started_ms < LOGOUT_PATIENCE_MS) {
            walk->after = logout->start;
            walk_batch(walk);
            return;
        }
        status = (struct status){OUTCOME_UNKNOWN, "New sessions of this principal keep arriving."};
    }
    if (status.outcome != OUTCOME_OK && logout->deleted) {
        status.outcome = OUTCOME_UNKNOWN;
    }
    logout->done(logout->context, status, logout->deleted);
    free(logout);
}

void principal_logout(struct store *store, struct slice principal, store_done_cb *done,
                      void *context)
{
    static const struct walk_handlers handlers = {logged_out_cb, logout_batch_cb};
    struct logout *logout = memory_alloc(sizeof *logout);
    *logout = (struct logout){
        .walk = {.store = store,
                 .handlers = &handlers,
                 .purpose = WALK_LOGOUT,
                 .count = LOGOUT_BATCH},
        .done = done,
        .context = context,
        .started_ms = clock_now_ms(),
    };
    logout->walk.bucket = walk_locate(&logout->start, principal);
    logout->walk.after = logout->start;
    walk_batch(&logout->walk);
}

struct principal_sweeper {
    struct walk walk;
    struct timer timer;
};

static void swept_cb(struct walk *walk, struct status status)
{
    (void)status;
    if (!walk->more) {
        walk->bucket = (walk->bucket + 1) % BUCKET_COUNT;
        walk->after = (struct index_entry){0};
    }
    timer_start(&CONTAINER_OF(walk, struct principal_sweeper, walk)->timer,
                walk->stale > walk->followed / 4 ? SWEEP_BUSY_PACE_MS : SWEEP_PACE_MS);
}

static void sweep_cb(struct timer *timer)
{
    struct walk *walk = &CONTAINER_OF(timer, struct principal_sweeper, timer)->walk;
    if (!walk->store->draining) {
        walk_batch(walk);
    }
}

void principals_sweep_start(struct store *store)
{
    static const struct walk_handlers handlers = {NULL, swept_cb};
    struct principal_sweeper *sweeper = memory_zeroed(sizeof *sweeper);
    sweeper->walk = (struct walk){.store = store,
                                  .handlers = &handlers,
                                  .purpose = WALK_SWEEP,
                                  .bucket = (int)crypto_random_below(BUCKET_COUNT),
                                  .count = SWEEP_BATCH};
    timer_init(&sweeper->timer, sweep_cb);
    timer_start(&sweeper->timer, SWEEP_PACE_MS);
    store->principal_sweeper = sweeper;
}

void principals_sweep_free(struct store *store)
{
    if (store->principal_sweeper) {
        timer_stop(&store->principal_sweeper->timer);
        free(store->principal_sweeper);
    }
}
