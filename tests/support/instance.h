/*
 * A running `holdfast serve`, from $HOLDFAST_BIN. When a test has passed, each instance that it did
 * not stop or kill must exit with 0 on SIGTERM, so a crash, a sanitizer's report or a leak fails
 * it.
 */
#pragma once

#include "tests/support/child.h"
#include "tests/support/http_call.h"

struct instance_options {
    const char *redis;        /* --redis URL, with --restart-grace 0 unless `flags` has that flag */
    const char *const *flags; /* --listen is added unless it is here */
    const char *const *env;
    struct http_target target; /* how to reach it, if `flags` has --listen or --tls-cert */
    bool no_wait;              /* return without waiting for /readyz */
};

struct instance {
    struct http_target target; /* target.url is http://127.0.0.1:PORT */
    struct child *child;       /* pause it with child_pause */
    int port;
    const char *const *argv;
    const char *const *env;
    bool ended_on_purpose;
};

/* An absolute path. */
const char *instance_program(void);

/* INSTANCE_START(.redis = redis->url, .flags = ARGS("--max-body", "1024")) */
#define INSTANCE_START(...) instance_start(&(struct instance_options){__VA_ARGS__})
struct instance *instance_start(const struct instance_options *options);

bool instance_is_ready(struct instance *instance);
void instance_wait_ready(struct instance *instance);

/* Sends SIGTERM, and requires the exit status 0. */
void instance_stop(struct instance *instance);
void instance_kill(struct instance *instance);

/* For an instance that should give up by itself: returns its exit status. */
int instance_wait_exit(struct instance *instance);

/* Kills it if it is running, starts it on the same port, and waits until it is ready. */
void instance_restart(struct instance *instance);

/* Standard error since it last started. */
const char *instance_log(const struct instance *instance);

/* The value of one series in /metrics, spelled as there with its labels; 0 if it is absent. */
double instance_metric(struct instance *instance, const char *series);
