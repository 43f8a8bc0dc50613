#include "store/lease/scan.h"

#include <stdio.h>

static struct script list_script = {.file = "bucket_scan.lua",
                                    .flags = SCRIPT_HARMLESS | SCRIPT_ANY_NODE};
static struct script sweep_script = {.file = "bucket_scan.lua", .flags = SCRIPT_HARMLESS};

void scan_step(struct store *store, struct redis *redis, const struct scan_position *position,
               struct slice pattern, bool sweep, call_cb *done, void *context)
{
    struct call *call =
        call_new(sweep ? &sweep_script : &list_script, bucket_slot(position->bucket));
    call_add_key(call, slice_of(store->keys[position->bucket].leases));
    call_add(call, slice_of(position->cursor[0] ? position->cursor : "0"));
    call_add(call, pattern);
    call_add(call, slice_of(sweep ? "sweep" : "list"));
    call_submit(call, redis, done, context);
}

bool scan_advance(struct scan_position *position, const redisReply *reply)
{
    struct slice cursor = reply_text_at(reply, 0);
    snprintf(position->cursor, sizeof position->cursor, "%.*s",
             SLICE_ARGS(slice_is(cursor, "0") ? slice_of("") : cursor));
    return position->cursor[0] != '\0';
}
