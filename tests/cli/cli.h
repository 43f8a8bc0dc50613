/* What the tests of the command line share. */
#pragma once

#include "tests/support/support.h"

/* Set by cli_start_service. HOLDFAST_URL points at `service`. */
extern struct test_redis *redis;
extern struct instance *service;

void cli_start_service(void);
struct instance *cli_add_service(void);

/* Runs in the test's folder and in a session of its own, away from the developer's terminal. */
struct child *cli_start(const char *const *words, const char *const *env);
#define HOLDFAST_START(...) cli_start(ARGS(__VA_ARGS__), NULL)
#define HOLDFAST(...) child_wait(HOLDFAST_START(__VA_ARGS__))

/* Waits for the child, and returns its standard error. */
#define expect_exit(child, status) expect_exit_at(HERE, child, status)
const char *expect_exit_at(struct place place, struct child *child, int status);

/* The standard output of a command that must succeed. */
#define HOLDFAST_OUTPUT(...) cli_output_at(HERE, HOLDFAST_START(__VA_ARGS__))
const char *cli_output_at(struct place place, struct child *child);

/* A shell command that notes its start in the file "started", and ends once "finish" exists. */
#define UNTIL_TOLD "echo >started; until [ -e finish ]; do sleep 0.02; done"

bool cli_file_exists(const char *name);
void cli_wait_for_file(const char *name);

/* A zombie does not run. */
bool cli_process_runs(pid_t pid);

/* A number that inspecting the lock shows, such as "holding" or "waiting". */
int64_t cli_lock_count(const char *name, const char *count);

/* Takes the lock over HTTP for a minute, and returns the lease. */
json_t *cli_take_lock(const char *name, const char *label);
void cli_release_lock(json_t *lease);
