#include "store/session/walk.h"

#include "base/memory.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

static_assert(sizeof(struct index_entry) == 56, "an entry has no padding");

struct step {
    struct walk *walk;
    struct index_entry entry;
};

static struct script index_script = {.file = "principal_index.lua", .flags = SCRIPT_IDEMPOTENT};
static struct script sweep_script = {.file = "principal_index.lua", .flags = SCRIPT_HARMLESS};
static struct script follow_script = {.file = "session_follow.lua", .flags = SCRIPT_IDEMPOTENT};

int walk_locate(struct index_entry *entry, struct slice principal)
{
    struct digest hash = crypto_sha256(principal);
    memcpy(entry->principal, hash.bytes, sizeof entry->principal);
    return hash.bytes[0] % BUCKET_COUNT;
}

static struct call *index_call(struct store *store, struct script *script, int bucket,
                               const char *action)
{
    struct call *call = call_new(script, bucket_slot(bucket));
    call_add_key(call, slice_of(store->keys[bucket].principals));
    call_add(call, slice_of(action));
    return call;
}

struct call *walk_index_call(struct store *store, int bucket, const char *action)
{
    struct call *call = index_call(store, &index_script, bucket, action);
    call_set_pace(call, CALL_ADMITTED);
    return call;
}

void walk_follow(struct store *store, const struct index_entry *entry, bool logout, call_cb *done,
                 void *context)
{
    struct call *call = record_call(store, &follow_script, &entry->key);
    call_add(call, slice_make(&entry->tag, sizeof entry->tag));
    call_add(call, slice_of(logout ? "logout" : "look"));
    call_set_pace(call, CALL_ADMITTED);
    call_submit(call, store_redis(store), done, context);
}

static void note_failure(struct walk *walk, const struct call_result *result)
{
    if (!result->reply) {
        walk->failure = result->status.outcome;
        snprintf(walk->failure_detail, sizeof walk->failure_detail, "%s", result->status.detail);
    }
}

static void finish(struct walk *walk)
{
    walk->handlers->finished(
        walk, (struct status){walk->failure, walk->failure ? walk->failure_detail : NULL});
}

static void removed_cb(void *context, const struct call_result *result)
{
    note_failure(context, result);
    finish(context);
}

static void followed_cb(void *context, const struct call_result *result)
{
    struct step *step = context;
    struct walk *walk = step->walk;
    struct record record;
    struct status status = record_read(result, &record);
    note_failure(walk, result);
    if (reply_count(result->reply) && walk->handlers->found) {
        walk->handlers->found(walk, &record.session);
    }
    if (status.outcome == OUTCOME_NO_SESSION || (result->reply && walk->purpose == WALK_LOGOUT)) {
        if (walk->stale++ == 0) {
            walk->removal = walk_index_call(walk->store, walk->bucket, "remove");
        }
        call_add(walk->removal, slice_make(&step->entry, sizeof step->entry));
    }
    free(step);
    if (--walk->outstanding) {
        return;
    }
    if (walk->stale) {
        call_submit(walk->removal, store_redis(walk->store), removed_cb, walk);
    } else {
        finish(walk);
    }
}

static void ranged_cb(void *context, const struct call_result *result)
{
    struct walk *walk = context;
    note_failure(walk, result);
    walk->more = reply_count(result->reply) > walk->count;
    for (size_t i = 0; i < reply_count(result->reply) && i < walk->count; i++) {
        struct slice member = reply_text_at(result->reply, i);
        if (member.size == sizeof walk->after) {
            memcpy(&walk->after, member.bytes, member.size);
            struct step *step = memory_alloc(sizeof *step);
            *step = (struct step){walk, walk->after};
            walk->outstanding = ++walk->followed;
            walk_follow(walk->store, &step->entry, walk->purpose == WALK_LOGOUT, followed_cb, step);
        }
    }
    if (walk->followed == 0) {
        finish(walk);
    }
}

static void add_bound(struct call *call, const struct index_entry *entry)
{
    char bound[1 + sizeof *entry] = "(";
    memcpy(bound + 1, entry, sizeof *entry);
    call_add(call, slice_make(bound, sizeof bound));
}

void walk_batch(struct walk *walk)
{
    walk->followed = walk->stale = 0;
    walk->failure = OUTCOME_OK;
    bool sweep = walk->purpose == WALK_SWEEP;
    struct index_entry end;
    memset(&end, 0xFF, sizeof end);
    memcpy(end.principal, walk->after.principal, sweep ? 0 : sizeof end.principal);
    char count[24];
    /* One more than is followed tells whether there are more. */
    snprintf(count, sizeof count, "%zu", walk->count + 1);
    struct call *call =
        index_call(walk->store, sweep ? &sweep_script : &index_script, walk->bucket, "range");
    add_bound(call, &walk->after);
    add_bound(call, &end);
    call_add(call, slice_of(count));
    call_submit(call, store_redis(walk->store), ranged_cb, walk);
}
