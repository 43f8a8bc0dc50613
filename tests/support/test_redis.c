#include "tests/support/test_redis.h"

#include "tests/support/keep.h"
#include "tests/support/port.h"
#include "tests/support/scratch.h"
#include "tests/support/wait.h"

#include <stdlib.h>

enum {
    COMMAND_TIMEOUT_S = 10
};

static const char *config_path(const struct test_redis *redis)
{
    return textf("%s/redis.conf", redis->folder);
}

static bool answers(struct test_redis *redis)
{
    require(!child_has_ended(redis->child), "redis-server exited with %d: %s%s",
            redis->child->status, child_stdout(redis->child), child_stderr(redis->child));
    redisReply *reply = test_redis_try(redis, "PING");
    return reply && !(reply->str && strstr(reply->str, "LOADING"));
}

static void launch(struct test_redis *redis)
{
    const char *program = getenv("HOLDFAST_TEST_REDIS_SERVER");
    const char *const *argv =
        args_join(ARGS(program && *program ? program : "redis-server", config_path(redis), "--port",
                       textf("%d", redis->port), "--bind", "127.0.0.1", "--unixsocket",
                       redis->socket_path, "--dir", redis->folder, "--save", ""),
                  NULL);
    if (redis->options.durable) {
        argv = args_join(argv, ARGS("--appendonly", "yes", "--appendfsync", "always"));
    }
    if (redis->options.password) {
        argv = args_join(argv, ARGS("--requirepass", redis->options.password));
    }
    redis->child = CHILD_START(.argv = args_join(argv, redis->options.flags));
    WAIT_UNTIL(answers(redis));
}

struct test_redis *test_redis_start(const struct test_redis_options *options)
{
    struct test_redis *redis = keep(memory_zeroed(sizeof *redis));
    redis->options = *options;
    redis->options.flags = args_join(options->flags, NULL);
    redis->port = options->port ? options->port : port_reserve();
    redis->url = textf("redis://127.0.0.1:%d", redis->port);
    redis->folder = scratch_folder("redis");
    redis->socket_path = textf("%s/redis.sock", redis->folder);
    scratch_file(textf("%s/redis.conf", basename(redis->folder)),
                 options->config ? options->config : "");
    launch(redis);
    return redis;
}

void test_redis_restart(struct test_redis *redis)
{
    child_kill(redis->child);
    launch(redis);
}

static redisReply *send_command(const struct test_redis *redis, const char *format,
                                va_list arguments)
{
    struct timeval timeout = {.tv_sec = COMMAND_TIMEOUT_S};
    redisContext *context = memory_check(redisConnectUnixWithTimeout(redis->socket_path, timeout));
    redisReply *reply = NULL;
    if (!context->err && redisSetTimeout(context, timeout) == REDIS_OK) {
        if (redis->options.password) {
            freeReplyObject(redisCommand(context, "AUTH %s", redis->options.password));
        }
        reply = redisvCommand(context, format, arguments);
    }
    redisFree(context);
    return reply ? keep(reply) : NULL;
}

redisReply *test_redis_try(const struct test_redis *redis, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    redisReply *reply = send_command(redis, format, arguments);
    va_end(arguments);
    return reply;
}

redisReply *test_redis_command(const struct test_redis *redis, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    redisReply *reply = send_command(redis, format, arguments);
    va_end(arguments);
    require(reply, "Redis on port %d did not answer %s", redis->port, format);
    require(reply->type != REDIS_REPLY_ERROR, "%s: %s", format, reply->str);
    return reply;
}

const char *test_redis_info(const struct test_redis *redis, const char *field)
{
    redisReply *reply = test_redis_try(redis, "INFO everything");
    const char *line = reply && reply->str ? strstr(reply->str, textf("\n%s:", field)) : NULL;
    if (!line) {
        return "";
    }
    const char *value = strchr(line, ':') + 1;
    return textf("%.*s", (int)strcspn(value, "\r\n"), value);
}
