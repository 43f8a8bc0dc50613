/* The operations that take one script and leave nothing to remember. */
#include "base/memory.h"
#include "base/metrics.h"
#include "store/lease/audit.h"
#include "store/lease/encoding.h"
#include "store/lease/ledger.h"
#include "store/lease/queue.h"
#include "store/lease/receipts.h"
#include "store/redis/pack.h"

#include <stdlib.h>

enum {
    /* A shorter one could run dry while its clients wait for the answers to their releases. */
    LONG_QUEUE = 32
};

struct command {
    struct store *store;
    store_done_cb *done;
    void *context;
    int64_t broken_fence; /* or 0 */
    bool awaited;         /* a release in a fast-moving queue */
    struct buffer name;
};

static struct ledger_script release_script = {
    .script = {.file = "lease_cycle.lua",
               .flags = SCRIPT_IDEMPOTENT | SCRIPT_URGENT | SCRIPT_BATCHED},
    .releases = true};
static struct ledger_script end_script = {
    .script = {.file = "lease_end.lua", .flags = SCRIPT_IDEMPOTENT | SCRIPT_URGENT}};
static struct ledger_script configure_script = {.script = {.file = "semaphore_configure.lua"}};

static void finished_cb(void *context, const struct verdict *verdict)
{
    struct command *command = context;
    enum outcome outcome = verdict->status.outcome;
    if (command->broken_fence && (outcome == OUTCOME_OK || outcome == OUTCOME_UNKNOWN)) {
        metrics.leases_broken++;
        audit_log("lease_broken", buffer_slice(&command->name), command->broken_fence,
                  outcome == OUTCOME_OK ? NULL : "unconfirmed");
    }
    if (command->awaited && outcome == OUTCOME_OK &&
        queue_length(command->store, buffer_slice(&command->name)) >= LONG_QUEUE) {
        receipts_hold(command->store, command->done, command->context);
    } else {
        command->done(command->context, verdict->status,
                      verdict->word == WORD_CREATED ? 1 : verdict->number);
    }
    buffer_free(&command->name);
    free(command);
}

static struct command *command_new(struct store *store, const struct lease_name *name,
                                   store_done_cb *done, void *context)
{
    struct command *command = memory_alloc(sizeof *command);
    *command = (struct command){.store = store, .done = done, .context = context};
    name_encode(&command->name, name);
    return command;
}

static void run(struct command *command, struct ledger_op op)
{
    op.name = buffer_slice(&command->name);
    ledger_run(command->store, &op, finished_cb, command);
}

void lease_release(struct store *store, const struct lease_name *name, struct slice id,
                   store_done_cb *done, void *context)
{
    struct command *command = command_new(store, name, done, context);
    struct ledger_op op = {.script = &release_script, .subject = id, .options = slice_of("")};
    command->awaited = queue_is_brisk(store, buffer_slice(&command->name));
    op.pace = command->awaited ? CALL_AWAITED : CALL_NEW;
    run(command, op);
    receipts_send_soon(store);
}

void lease_release_caller(struct store *store, const struct lease_name *name, struct slice caller,
                          store_done_cb *done, void *context)
{
    run(command_new(store, name, done, context),
        (struct ledger_op){.script = &end_script, .subject = slice_of("c"), .options = caller});
}

void lease_break(struct store *store, const struct lease_name *name, int64_t fence,
                 store_done_cb *done, void *context)
{
    struct buffer key = {0};
    pack_number(&key, fence);
    struct ledger_op op = {
        .script = &end_script, .subject = slice_of("f"), .options = buffer_slice(&key)};
    struct command *command = command_new(store, name, done, context);
    command->broken_fence = fence;
    run(command, op);
    buffer_free(&key);
}

void semaphore_configure(struct store *store, const struct lease_name *name, int64_t limit,
                         bool only_create, store_done_cb *done, void *context)
{
    struct buffer options = {0};
    pack_number(&options, limit);
    pack_byte(&options, only_create);
    run(command_new(store, name, done, context),
        (struct ledger_op){.script = &configure_script, .subject = buffer_slice(&options)});
    buffer_free(&options);
}

void semaphore_remove(struct store *store, const struct lease_name *name, store_done_cb *done,
                      void *context)
{
    semaphore_configure(store, name, 0, false, done, context);
}
