#include "tests/support/instance.h"

#include "tests/support/keep.h"
#include "tests/support/port.h"
#include "tests/support/wait.h"

#include <stdlib.h>

const char *instance_program(void)
{
    const char *path = getenv("HOLDFAST_BIN");
    char *absolute = realpath(path ? path : "build/holdfast", NULL);
    require(absolute, "set HOLDFAST_BIN to the holdfast program, or run `make test`");
    return keep(absolute);
}

static bool has_flag(const char *const *flags, const char *name)
{
    for (; flags && *flags; flags++) {
        if (strcmp(*flags, name) == 0) {
            return true;
        }
    }
    return false;
}

static void stop_deferred(void *argument)
{
    struct instance *instance = argument;
    if (!instance->ended_on_purpose) {
        instance_stop(instance);
    }
}

static void launch(struct instance *instance)
{
    instance->child = CHILD_START(.argv = instance->argv, .env = instance->env);
    instance->ended_on_purpose = false;
    suite_defer(stop_deferred, instance);
}

struct instance *instance_start(const struct instance_options *options)
{
    struct instance *instance = keep(memory_zeroed(sizeof *instance));
    const char *const *argv = args_join(ARGS(instance_program(), "serve"), options->flags);
    instance->target = options->target;
    if (!has_flag(argv, "--listen")) {
        instance->port = port_reserve();
        argv = args_join(argv, ARGS("--listen", textf("127.0.0.1:%d", instance->port)));
    }
    if (!instance->target.url) {
        const char *scheme = has_flag(argv, "--tls-cert") ? "https" : "http";
        instance->target.url = textf("%s://127.0.0.1:%d", scheme, instance->port);
    }
    if (options->redis) {
        argv = args_join(argv, ARGS("--redis", options->redis));
        if (!has_flag(argv, "--restart-grace")) {
            argv = args_join(argv, ARGS("--restart-grace", "0"));
        }
    }
    instance->argv = argv;
    instance->env = args_join(options->env, NULL);
    launch(instance);
    if (!options->no_wait) {
        instance_wait_ready(instance);
    }
    return instance;
}

bool instance_is_ready(struct instance *instance)
{
    require(!child_has_ended(instance->child), "holdfast exited with %d", instance->child->status);
    return HTTP(instance, "GET", "/readyz", .may_fail = true)->status == 200;
}

void instance_wait_ready(struct instance *instance)
{
    WAIT_UNTIL(instance_is_ready(instance));
}

void instance_stop(struct instance *instance)
{
    instance->ended_on_purpose = true;
    int status = child_stop(instance->child);
    require(status == 0, "holdfast ended with status %d, not cleanly on SIGTERM", status);
}

void instance_kill(struct instance *instance)
{
    require(instance->ended_on_purpose || !child_has_ended(instance->child),
            "holdfast had already ended with status %d", instance->child->status);
    instance->ended_on_purpose = true;
    child_kill(instance->child);
}

int instance_wait_exit(struct instance *instance)
{
    instance->ended_on_purpose = true;
    return child_wait(instance->child)->status;
}

void instance_restart(struct instance *instance)
{
    instance_kill(instance);
    launch(instance);
    instance_wait_ready(instance);
}

const char *instance_log(const struct instance *instance)
{
    return child_stderr(instance->child);
}

double instance_metric(struct instance *instance, const char *series)
{
    struct http_call *call = HTTP(instance, "GET", "/metrics");
    require(call->status == 200, "/metrics answered %d", call->status);
    const char *start = textf("\n%s ", series);
    const char *line = strstr(call->body.bytes, start);
    return line ? strtod(line + strlen(start), NULL) : 0;
}
