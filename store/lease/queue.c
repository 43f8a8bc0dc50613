#include "store/lease/queue.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/metrics.h"
#include "store/lease/request.h"
#include "store/redis/pack.h"

#include <stdlib.h>

enum {
    /* Half of LAPSE_MS in store/scripts/include/engine.lua. */
    POLL_MS = 1500,
    RETRY_MS = 100,
    BRISK_US = 1000,
};

struct queue {
    UT_hash_handle hh;
    struct store *store;
    TAILQ_HEAD(, lease) waiters;
    size_t length;
    struct timer timer;
    bool polling, poll_again;
    bool hinted;             /* so other instances use the name too */
    int64_t served_us;       /* when one of these waiters was last granted */
    uint64_t checked_serial; /* the waiter that the poll under way asks about */
    struct slice name;       /* in `bytes` */
    char bytes[];
};

static struct ledger_script poll_script = {
    .script = {.file = "lease_poll.lua", .flags = SCRIPT_IDEMPOTENT | SCRIPT_URGENT}};

static struct queue *find(struct store *store, struct slice name)
{
    struct queue *queue = NULL;
    HASH_FIND(hh, store->queues, name.bytes, name.size, queue);
    return queue;
}

static bool free_if_unused(struct queue *queue)
{
    if (queue->polling || !TAILQ_EMPTY(&queue->waiters)) {
        return false;
    }
    timer_stop(&queue->timer);
    HASH_DEL(queue->store->queues, queue);
    free(queue);
    return true;
}

static void polled_cb(void *context, const struct verdict *verdict)
{
    struct queue *queue = context;
    queue->polling = false;
    if (free_if_unused(queue)) {
        return;
    }
    /* Waiters are granted and dropped from the head, so if the oldest is in place, all are. */
    struct lease *lease = TAILQ_FIRST(&queue->waiters);
    if (verdict->word == WORD_LAPSED && lease->serial == queue->checked_serial) {
        TAILQ_FOREACH (lease, &queue->waiters, in_queue) {
            request_resume(lease);
        }
    }
    if (outcome_is_failure(verdict->status.outcome)) {
        timer_start(&queue->timer, RETRY_MS);
    } else if (queue->poll_again) {
        timer_defer(&queue->timer);
    } else {
        timer_start_within(&queue->timer, POLL_MS);
    }
}

static void poll_cb(struct timer *timer)
{
    struct queue *queue = CONTAINER_OF(timer, struct queue, timer);
    struct lease *oldest = TAILQ_FIRST(&queue->waiters);
    queue->poll_again = queue->polling;
    if (queue->polling) {
        return;
    }
    if (ledger_uses_redlock(queue->store, queue->name)) {
        timer_start(timer, POLL_MS);
        request_resume(oldest);
        return;
    }
    struct buffer ticket = {0};
    pack_number(&ticket, (int64_t)oldest->ticket);
    queue->polling = true;
    queue->checked_serial = oldest->serial;
    ledger_run(queue->store,
               &(struct ledger_op){&poll_script, queue->name, oldest->id, buffer_slice(&ticket),
                                   CALL_ADMITTED},
               polled_cb, queue);
    buffer_free(&ticket);
}

static struct queue *queue_new(struct store *store, struct slice name)
{
    struct queue *queue = memory_zeroed(sizeof *queue + name.size);
    queue->store = store;
    queue->name = name;
    slice_keep(&queue->name, &(char *){queue->bytes});
    TAILQ_INIT(&queue->waiters);
    timer_init(&queue->timer, poll_cb);
    timer_start(&queue->timer, POLL_MS);
    HASH_ADD_KEYPTR(hh, store->queues, queue->name.bytes, name.size, queue);
    return queue;
}

void queue_join(struct lease *lease)
{
    if (lease->queue) {
        TAILQ_REMOVE(&lease->queue->waiters, lease, in_queue);
    } else {
        struct queue *queue = find(lease->store, lease->name);
        lease->queue = queue ? queue : queue_new(lease->store, lease->name);
        lease->queue->length++;
        metrics.waiters++;
    }
    TAILQ_INSERT_TAIL(&lease->queue->waiters, lease, in_queue);
}

void queue_leave(struct lease *lease)
{
    struct queue *queue = lease->queue;
    if (queue) {
        lease->queue = NULL;
        queue->length--;
        metrics.waiters--;
        TAILQ_REMOVE(&queue->waiters, lease, in_queue);
        free_if_unused(queue);
    }
}

void queue_leave_granted(struct lease *lease, int64_t now_us)
{
    if (lease->queue) {
        lease->queue->served_us = now_us;
    }
    queue_leave(lease);
}

bool queue_is_brisk(struct store *store, struct slice name)
{
    const struct queue *queue = find(store, name);
    return queue && !queue->hinted && clock_now_us() - queue->served_us < BRISK_US;
}

void queue_wake(struct store *store, struct slice name, int64_t delay_ms)
{
    struct queue *queue = find(store, name);
    if (queue) {
        timer_start_within(&queue->timer, delay_ms);
    }
}

size_t queue_length(struct store *store, struct slice name)
{
    const struct queue *queue = find(store, name);
    return queue ? queue->length : 0;
}

void queue_poll(struct store *store, struct slice name)
{
    struct queue *queue = find(store, name);
    if (queue) {
        queue->hinted = true;
        timer_defer(&queue->timer);
    } else {
        ledger_run(store, &(struct ledger_op){&poll_script, name, slice_of(""), {0}, CALL_ADMITTED},
                   NULL, NULL);
    }
}

void queue_poll_all(struct store *store)
{
    for (struct queue *queue = store->queues; queue; queue = queue->hh.next) {
        timer_defer(&queue->timer);
    }
}
