#include "store/lease/receipts.h"

#include "base/memory.h"

#include <stdlib.h>

struct receipt {
    STAILQ_ENTRY(receipt) in_line;
    store_done_cb *done;
    void *context;
};

void receipts_send(struct store *store)
{
    timer_stop(&store->receipts_due);
    while (!STAILQ_EMPTY(&store->receipts)) {
        struct receipt *receipt = STAILQ_FIRST(&store->receipts);
        STAILQ_REMOVE_HEAD(&store->receipts, in_line);
        receipt->done(receipt->context, (struct status){OUTCOME_OK, NULL}, 0);
        free(receipt);
    }
}

static void due_cb(struct timer *timer)
{
    receipts_send(CONTAINER_OF(timer, struct store, receipts_due));
}

void receipts_init(struct store *store)
{
    STAILQ_INIT(&store->receipts);
    timer_init_background(&store->receipts_due, due_cb);
}

void receipts_hold(struct store *store, store_done_cb *done, void *context)
{
    struct receipt *receipt = memory_alloc(sizeof *receipt);
    *receipt = (struct receipt){.done = done, .context = context};
    STAILQ_INSERT_TAIL(&store->receipts, receipt, in_line);
    timer_start_within(&store->receipts_due, 1);
}

void receipts_send_soon(struct store *store)
{
    if (!STAILQ_EMPTY(&store->receipts)) {
        timer_defer(&store->receipts_due);
    }
}
