/* Child processes. The kernel kills each when the test that started it ends, however it ends. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct child_options {
    const char *const *argv; /* argv[0] is looked up in PATH */
    const char *const *env;  /* NAME=VALUE sets a variable, and NAME alone unsets it */
    const char *input;       /* the text on standard input; none by default */
    const char *folder;      /* to run in */
    bool own_session;        /* so that its process group can be signalled */
};

struct child {
    pid_t pid;
    bool ended;
    int status; /* once ended: the exit code, or 128 + the signal */
    const char *stdout_path;
    const char *stderr_path;
    pid_t parent;
    struct child *next;
};

/* CHILD_START(.argv = ARGS("sleep", "5")); CHILD_RUN also waits for it to end. */
#define CHILD_START(...) child_start(&(struct child_options){__VA_ARGS__})
#define CHILD_RUN(...) child_wait(CHILD_START(__VA_ARGS__))

struct child *child_start(const struct child_options *options);
bool child_has_ended(struct child *child);

/* Waits until it has ended, and returns it. */
struct child *child_wait(struct child *child);

/* Does nothing to a child that has ended. */
void child_signal(struct child *child, int signal_number);

/* Each returns once the signal has had its effect. child_stop sends SIGTERM, and gives the status.
 */
int child_stop(struct child *child);
void child_kill(struct child *child);
void child_pause(struct child *child);
void child_resume(struct child *child);

/* What it has written so far. */
const char *child_stdout(const struct child *child);
const char *child_stderr(const struct child *child);

/* Kills the children that this process started. */
void child_kill_all(void);
