/* The operator's commands: ready, ls, show and break. */
#include "base/memory.h"
#include "cli/command.h"
#include "cli/grid.h"
#include "cli/remote.h"

#include <stdlib.h>
#include <sysexits.h>

#define OPTION(field) offsetof(struct admin_options, field)
#define PAGE_SIZE_TEXT "1000"

struct admin_options {
    struct remote_options remote;
    bool semaphore;
    bool json;
    const char *prefix;
    const char *caller;
};

struct admin {
    struct admin_options options;
    const char *operands[2];
    struct remote remote;
    struct remote_call call;
    struct buffer path;
    struct buffer output;
    struct grid grid;
    json_t *inspected; /* show: the first page, which gathers every page's holders */
};

/* clang-format off */
static const struct flag_group kind_flags = {"Kind and output", (const struct flag[]){
    {"semaphore", NULL, FLAG_SWITCH, OPTION(semaphore), .help = "Semaphores instead of locks."},
    {"json", NULL, FLAG_SWITCH, OPTION(json), .help = "Print JSON, for scripts."},
    {0},
}};
static const struct flag_group prefix_flags = {"Filter", (const struct flag[]){
    {"prefix", "TEXT", FLAG_TEXT, OPTION(prefix), .help = "Only names that start with this."},
    {0},
}};
static const struct flag_group caller_flags = {"Per-caller names", (const struct flag[]){
    {"caller", "HEX", FLAG_TEXT, OPTION(caller), .help = "The CALLER that ls shows for the name."},
    {0},
}};

static const char *const lock_columns[] = {
    "name", "caller", "holding", "waiting", "mode", "fence", "expires_in", "label", NULL};
static const char *const semaphore_columns[] = {
    "name", "caller", "limit", "available", "holding", "waiting", NULL};
static const char *const holder_columns[] = {
    "fence", "mode", "permits", "acquired_at", "expires_in", "label", NULL};
/* clang-format on */

/* Only ASCII, so that nothing in it can act on a terminal. */
static void add_json(struct buffer *out, const json_t *value)
{
    char *text =
        memory_check(json_dumps(value, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15)));
    buffer_add_text(out, text);
    free(text);
}

/* Gives `take` each page of admin->path, with the array that is its member `items`. */
static int read_pages(struct admin *admin, const char *items,
                      void (*take)(struct admin *admin, json_t *page, json_t *array))
{
    remote_add_option(&admin->path, "count", PAGE_SIZE_TEXT);
    size_t without_cursor = admin->path.size;
    for (bool more = true; more;) {
        remote_perform(&admin->remote, &admin->call, "GET", admin->path.bytes);
        json_t *page = remote_parse(buffer_slice(&admin->call.body));
        json_t *array = json_object_get(page, items);
        if (admin->call.status != 200 || !json_is_array(array)) {
            json_decref(page);
            return remote_complain(&admin->remote, &admin->call);
        }
        const char *cursor = json_string_value(json_object_get(page, "cursor"));
        more = cursor != NULL;
        admin->path.size = without_cursor;
        remote_add_option(&admin->path, "cursor", cursor);
        take(admin, page, array);
        json_decref(page);
    }
    return EX_OK;
}

static void take_names(struct admin *admin, json_t *page, json_t *items)
{
    (void)page;
    for (size_t i = 0; i < json_array_size(items); i++) {
        json_t *item = json_array_get(items, i);
        json_object_del(item, "cursor");
        if (admin->options.json) {
            buffer_add_text(&admin->output, admin->output.size ? ",\n" : "[\n");
            add_json(&admin->output, item);
        } else {
            /* The row also describes the oldest holder. */
            json_object_update_missing(item, json_array_get(json_object_get(item, "holders"), 0));
            grid_add_row(&admin->grid, item);
        }
    }
}

static int list(struct admin *admin)
{
    bool semaphore = admin->options.semaphore;
    admin->grid.columns = semaphore ? semaphore_columns : lock_columns;
    remote_add_path(&admin->path, semaphore, NULL);
    remote_add_option(&admin->path, "prefix", admin->options.prefix);
    int status = read_pages(admin, "items", take_names);
    if (admin->options.json) {
        buffer_add_text(&admin->output, admin->output.size ? "\n]\n" : "[]\n");
    } else if (admin->grid.count) {
        grid_sort(&admin->grid);
        grid_render(&admin->grid, &admin->output);
    } else if (status == EX_OK) {
        command_say("no %s in use%s", semaphore ? "semaphores" : "locks",
                    admin->options.prefix ? " with that prefix" : "");
    }
    return status;
}

static void take_holders(struct admin *admin, json_t *page, json_t *holders)
{
    if (admin->inspected) {
        json_array_extend(json_object_get(admin->inspected, "holders"), holders);
    } else {
        admin->inspected = json_incref(page);
        json_object_del(page, "cursor");
    }
}

static void render_inspected(struct admin *admin)
{
    struct grid summary = {.columns = semaphore_columns};
    grid_add_row(&summary, admin->inspected);
    grid_render(&summary, &admin->output);
    grid_free(&summary);
    const json_t *holders = json_object_get(admin->inspected, "holders");
    admin->grid.columns = holder_columns;
    for (size_t i = 0; i < json_array_size(holders); i++) {
        grid_add_row(&admin->grid, json_array_get(holders, i));
    }
    if (admin->grid.count) {
        buffer_add_char(&admin->output, '\n');
        grid_render(&admin->grid, &admin->output);
    }
}

static int show(struct admin *admin)
{
    remote_add_path(&admin->path, admin->options.semaphore, admin->operands[0]);
    remote_add_option(&admin->path, "caller", admin->options.caller);
    int status = read_pages(admin, "holders", take_holders);
    if (status == EX_OK && admin->options.json) {
        add_json(&admin->output, admin->inspected);
        buffer_add_char(&admin->output, '\n');
    } else if (status == EX_OK) {
        render_inspected(admin);
    }
    return status;
}

static int break_lease(struct admin *admin)
{
    const char *name = admin->operands[0];
    int64_t fence = 0;
    if (!slice_to_integer(slice_trim(slice_of(admin->operands[1])), &fence)) {
        return command_misused(&break_command, "FENCE must be a number that holdfast show prints");
    }
    remote_add_path(&admin->path, admin->options.semaphore, name);
    buffer_format(&admin->path, "/holders/%lld", (long long)fence);
    remote_add_option(&admin->path, "caller", admin->options.caller);
    remote_perform(&admin->remote, &admin->call, "DELETE", admin->path.bytes);
    if (admin->call.status != 204) {
        return remote_complain(&admin->remote, &admin->call);
    }
    if (admin->options.json) {
        json_t *result = memory_check(
            json_pack("{s:s,s:I,s:b}", "name", name, "fence", (json_int_t)fence, "broken", true));
        add_json(&admin->output, result);
        json_decref(result);
    } else {
        buffer_format(&admin->output, "Broke fence %lld on ", (long long)fence);
        grid_add_text(&admin->output, name);
    }
    buffer_add_char(&admin->output, '\n');
    return EX_OK;
}

static int probe(struct admin *admin)
{
    remote_perform(&admin->remote, &admin->call, "GET", "/readyz");
    json_t *reply = remote_parse(buffer_slice(&admin->call.body));
    bool ready = slice_is(slice_of(json_string_value(json_object_get(reply, "status"))), "ready");
    json_decref(reply);
    if (admin->call.status != 200 || !ready) {
        remote_complain(&admin->remote, &admin->call);
        return EX_UNAVAILABLE;
    }
    buffer_add_text(&admin->output, "ready\n");
    return EX_OK;
}

/* Words after "--" are operands too, so that a name may start with a dash. */
static bool take_operands(struct admin *admin, const struct flags *flags, size_t wanted)
{
    size_t count = 0;
    char **const lists[] = {flags->operands, flags->rest};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (char **word = lists[i]; word && *word; word++) {
            if (count == wanted || !**word) {
                return false;
            }
            admin->operands[count++] = *word;
        }
    }
    return count == wanted;
}

static int administer(const struct command *command, char **words, size_t operand_count,
                      int (*act)(struct admin *admin))
{
    struct admin admin = {0};
    struct flags flags;
    int status = command_parse(command, words, &admin.options, &flags);
    if (status == COMMAND_PROCEED && !take_operands(&admin, &flags, operand_count)) {
        status = command_misused(command, "%s takes %s", command->name,
                                 operand_count ? command->operands : "only flags");
    } else if (status == COMMAND_PROCEED && !remote_open(&admin.remote, &admin.options.remote)) {
        status = command_misused(command, REMOTE_BAD_URL);
    } else if (status == COMMAND_PROCEED) {
        status = act(&admin);
        status = status == EX_OK ? command_print(&admin.output) : status;
    }
    json_decref(admin.inspected);
    grid_free(&admin.grid);
    buffer_free(&admin.output);
    buffer_free(&admin.path);
    remote_end(&admin.remote, &admin.call);
    remote_close(&admin.remote);
    flags_free(&flags);
    return status;
}

static int run_ls(const struct command *command, char **words)
{
    return administer(command, words, 0, list);
}

static int run_show(const struct command *command, char **words)
{
    return administer(command, words, 1, show);
}

static int run_break(const struct command *command, char **words)
{
    return administer(command, words, 2, break_lease);
}

static int run_ready(const struct command *command, char **words)
{
    return administer(command, words, 0, probe);
}

static const struct flag_group *const one_name_groups[] = {&kind_flags, &caller_flags,
                                                           &remote_flags, NULL};

/* clang-format off */
const struct command ls_command = {
    .name = "ls",
    .operands = "",
    .summary = "List the locks or semaphores in use",
    .description = "Lists the locks in use, each with its oldest holder, or the semaphores that "
                   "are in use or configured.",
    .groups = (const struct flag_group *const[]){&kind_flags, &prefix_flags, &remote_flags, NULL},
    .examples = (const struct example[]){
        {"See which locks are held", "holdfast ls"},
        {"List some semaphores for a script", "holdfast ls --semaphore --prefix tenant/ --json"},
        {0}},
    .run = run_ls,
};

const struct command show_command = {
    .name = "show",
    .operands = "NAME",
    .summary = "Show who holds one, and how many wait",
    .description = "Shows every holder of a lock or semaphore, and the length of its queue.",
    .groups = one_name_groups,
    .examples = (const struct example[]){{"Find out who holds a lock", "holdfast show deploy"}, {0}},
    .run = run_show,
};

const struct command break_command = {
    .name = "break",
    .operands = "NAME FENCE",
    .summary = "End a holder's lease by force",
    .description = "Ends every lease with this fence, which show prints. The next holder may "
                   "overlap the broken one until that one notices.",
    .groups = one_name_groups,
    .examples = (const struct example[]){
        {"Free a stuck lock", "holdfast break deploy 1798884000123456"}, {0}},
    .run = run_break,
};

const struct command ready_command = {
    .name = "ready",
    .operands = "",
    .summary = "Exit 0 if the service can grant now, else 69",
    .description = "Exits 0 if the service can grant now. Otherwise it says why not, and exits 69.",
    .groups = (const struct flag_group *const[]){&remote_flags, NULL},
    .examples = (const struct example[]){
        {"Wait for the service to come up", "until holdfast ready; do sleep 1; done"}, {0}},
    .run = run_ready,
};
/* clang-format on */
