/* Describing one name. Reading changes nothing, unless expired holders must first be dropped. */
#include "base/memory.h"
#include "store/lease/encoding.h"
#include "store/lease/ledger.h"
#include "store/redis/pack.h"

#include <stdlib.h>

struct inquiry {
    struct store *store;
    struct buffer name;
    struct inspect_request request;
    bool tidied;
    inspection_cb *done;
    void *context;
};

static struct ledger_script inspect_script = {
    .script = {.file = "lease_inspect.lua", .flags = SCRIPT_HARMLESS | SCRIPT_ANY_NODE}};
static struct ledger_script inspect_primary_script = {
    .script = {.file = "lease_inspect.lua", .flags = SCRIPT_HARMLESS}};

static struct holder unpack_holder(struct slice *packed)
{
    struct holder holder;
    holder.fence = unpack_number(packed);
    holder.acquired_at_ms = unpack_number(packed);
    holder.expires_in_ms = unpack_number(packed);
    holder.terms = terms_decode(unpack_text(packed));
    return holder;
}

static void report(const struct inquiry *inquiry, const struct verdict *verdict)
{
    struct slice packed = verdict->payload;
    struct inspection inspection = {.name = name_decode(buffer_slice(&inquiry->name)),
                                    .limit = verdict->limit};
    inspection.used = unpack_number(&packed);
    inspection.holding = unpack_number(&packed);
    inspection.waiting = unpack_number(&packed);
    struct holder *holders = memory_alloc(inquiry->request.count * sizeof *holders);
    struct holder_cursor next = inquiry->request.from;
    while (packed.size && inspection.holder_count < inquiry->request.count) {
        struct holder holder = unpack_holder(&packed);
        holders[inspection.holder_count++] = holder;
        next = (struct holder_cursor){holder.fence, holder.fence == next.fence ? next.skip + 1 : 1};
    }
    inspection.holders = holders;
    inspection.next = packed.size ? next : (struct holder_cursor){0};
    inquiry->done(inquiry->context, verdict->status, &inspection);
    free(holders);
}

static void ask(struct inquiry *inquiry);

static void tidied_cb(void *context, const struct verdict *verdict)
{
    (void)verdict;
    ask(context);
}

static void answered_cb(void *context, const struct verdict *verdict)
{
    struct inquiry *inquiry = context;
    if (verdict->word == WORD_STALE && !inquiry->tidied) {
        inquiry->tidied = inquiry->request.after_write = true;
        ledger_tidy(inquiry->store, NULL, buffer_slice(&inquiry->name), tidied_cb, inquiry);
        return;
    }
    if (verdict->status.outcome == OUTCOME_OK) {
        report(inquiry, verdict);
    } else {
        inquiry->done(inquiry->context, verdict->status, NULL);
    }
    buffer_free(&inquiry->name);
    free(inquiry);
}

static void ask(struct inquiry *inquiry)
{
    struct buffer page = {0};
    pack_number(&page, inquiry->request.from.fence);
    pack_number(&page, inquiry->request.from.skip);
    /* One more than is shown tells whether there is another page. */
    pack_number(&page, (int64_t)inquiry->request.count + 1);
    ledger_run(inquiry->store,
               &(struct ledger_op){.script = inquiry->request.after_write ? &inspect_primary_script
                                                                          : &inspect_script,
                                   .name = buffer_slice(&inquiry->name),
                                   .subject = buffer_slice(&page)},
               answered_cb, inquiry);
    buffer_free(&page);
}

void lease_inspect(struct store *store, const struct lease_name *name,
                   const struct inspect_request *request, inspection_cb *done, void *context)
{
    struct inquiry *inquiry = memory_alloc(sizeof *inquiry);
    *inquiry =
        (struct inquiry){.store = store, .request = *request, .done = done, .context = context};
    name_encode(&inquiry->name, name);
    ask(inquiry);
}
