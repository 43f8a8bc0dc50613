/* A real redis-server on a reserved port: $HOLDFAST_TEST_REDIS_SERVER, or the one in PATH. */
#pragma once

#include "tests/support/child.h"

#include <hiredis/hiredis.h>

struct test_redis_options {
    const char *const *flags; /* come last, so they win over the defaults */
    const char *config;       /* the first content of its configuration file */
    const char *password;     /* becomes requirepass, and test_redis_command sends it */
    bool durable;             /* appendfsync always; otherwise it restarts empty */
    int port;                 /* one from port_reserve(), for flags that must name it */
};

struct test_redis {
    struct test_redis_options options;
    struct child *child; /* pause and kill it with child_pause and child_kill */
    int port;
    const char *url; /* redis://127.0.0.1:PORT */
    const char *folder;
    const char *socket_path; /* for test_redis_command, so that it works on TLS servers too */
};

/* TEST_REDIS_START(.durable = true), or TEST_REDIS_START(0). Returns once it answers. */
#define TEST_REDIS_START(...) test_redis_start(&(struct test_redis_options){__VA_ARGS__})
struct test_redis *test_redis_start(const struct test_redis_options *options);

/* Kills it if it is running, and starts it on the same port and folder. */
void test_redis_restart(struct test_redis *redis);

/* Takes hiredis's format. Returns NULL if there is no answer; an error is a reply too. */
redisReply *test_redis_try(const struct test_redis *redis, const char *format, ...);

/* The same, but no answer or an error fails the test. */
redisReply *test_redis_command(const struct test_redis *redis, const char *format, ...);

/* One field of INFO, or "" if there is no such field or no answer. */
const char *test_redis_info(const struct test_redis *redis, const char *field);
