#include "cli/command.h"
#include "service/service.h"

static int serve(const struct command *command, char **words)
{
    struct settings_draft draft;
    struct flags flags;
    struct buffer error = {0};
    settings_begin(&draft);
    int status = command_parse(command, words, &draft, &flags);
    if (status == COMMAND_PROCEED && (flags.operand_count || flags.rest)) {
        /* The stray word is not shown: it is often a URL with a password. */
        status = command_misused(command, "serve takes only flags, such as --redis URL");
    } else if (status == COMMAND_PROCEED) {
        status = settings_finish(&draft, &error) ? service_run(&draft.settings)
                                                 : command_misused(command, "%s", error.bytes);
    }
    buffer_free(&error);
    flags_free(&flags);
    return status;
}

const struct command serve_command = {
    .name = "serve",
    .operands = "",
    .summary = "Run the service",
    .description = "Serves locks, semaphores and sessions until SIGTERM or SIGINT. Without --redis "
                   "it runs a private, durable redis-server, whose locks only this service's "
                   "clients share.",
    .groups = settings_flags,
    .examples =
        (const struct example[]){
            {"Serve on 127.0.0.1:7200, with a private Redis", "holdfast serve"},
            {"Share locks with other instances", "holdfast serve --redis redis://redis.internal"},
            {"Accept other machines", "holdfast serve --listen 0.0.0.0:7200 --api-key-file key"},
            {0},
        },
    .run = serve,
};
