#include "cli/guard.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    /* TERM goes out with a quarter of the lease left, and KILL with a tenth. */
    TERM_SHARE = 4,
    KILL_SHARE = 10,
    /* Sleeps do not count time in suspend, and the first deadline comes unannounced. */
    LONGEST_SLEEP_MS = 200,
    GONE_POLL_US = 2000,
    /* How long the kernel may take to clear away a killed group. */
    KILL_PATIENCE_MS = 1000,
};

struct guard_shared {
    _Atomic int64_t since_ms; /* 0 until the command may run */
    _Atomic int64_t term_at_ms;
    _Atomic int64_t kill_at_ms;
    _Atomic pid_t group; /* 0 until it has been admitted */
    atomic_bool ending;  /* whoever sets it sends the one TERM */
};

int64_t guard_now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* Each waits for the other's byte: `run` until it has a guard, and that until it is needed. */
static bool greet(int lifeline)
{
    char byte = 0;
    return send(lifeline, &byte, 1, MSG_NOSIGNAL) == 1 && read(lifeline, &byte, 1) == 1;
}

void guard_extend(struct guard *guard, int64_t expires_ms, int64_t ttl_ms)
{
    struct guard_shared *shared = guard->shared;
    shared->kill_at_ms = expires_ms - ttl_ms / KILL_SHARE;
    shared->term_at_ms = expires_ms - ttl_ms / TERM_SHARE;
    if (!shared->since_ms) {
        shared->since_ms = guard_now_ms();
        /* If the second process has died, this one still enforces. */
        greet(guard->lifeline);
    }
}

int64_t guard_time_left_ms(const struct guard *guard)
{
    return MAX(0, MIN(guard->shared->term_at_ms - guard_now_ms(), LONGEST_SLEEP_MS));
}

bool guard_is_due(const struct guard *guard)
{
    return guard->shared->ending || guard_time_left_ms(guard) == 0;
}

/* This writes `group`, then reads `ending`. guard_end_group does the reverse, so one sees both. */
bool guard_admit(struct guard *guard)
{
    guard->shared->group = getpgrp();
    return !guard_is_due(guard);
}

static bool wait_until_gone(pid_t group, int64_t deadline_ms)
{
    for (;; usleep(GONE_POLL_US)) {
        while (waitpid(-group, NULL, WNOHANG) > 0) {
        }
        if (kill(-group, 0) != 0 && errno == ESRCH) {
            return true;
        }
        if (guard_now_ms() >= deadline_ms) {
            return false;
        }
    }
}

/* The dead stay in their group until they are reaped, which a stopped parent or init may not do. */
static bool has_only_zombies(pid_t group)
{
    glob_t processes;
    bool only_zombies = glob("/proc/[0-9]*/stat", GLOB_NOSORT, NULL, &processes) == 0;
    for (size_t i = 0; only_zombies && i < processes.gl_pathc; i++) {
        const char *path = processes.gl_pathv[i];
        FILE *file = getpgid((pid_t)strtol(path + strlen("/proc/"), NULL, 10)) == group
                         ? fopen(path, "re")
                         : NULL;
        char line[128] = "";
        if (file) {
            const char *name_end = fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
            only_zombies = name_end && name_end[1] && name_end[2] == 'Z';
            fclose(file);
        }
    }
    globfree(&processes);
    return only_zombies;
}

bool guard_end_group(struct guard *guard, int64_t grace_ms)
{
    int64_t now_ms = guard_now_ms();
    int64_t kill_at_ms = guard->shared->kill_at_ms;
    kill_at_ms = now_ms + MIN(kill_at_ms - now_ms, grace_ms);
    bool is_first = !atomic_exchange(&guard->shared->ending, true);
    pid_t group = guard->shared->group;
    if (!group) {
        return true;
    }
    if (is_first && now_ms < kill_at_ms) {
        kill(-group, SIGTERM);
        kill(-group, SIGCONT); /* a stopped process could not act on it */
    }
    if (wait_until_gone(group, kill_at_ms)) {
        return true;
    }
    kill(-group, SIGKILL);
    return wait_until_gone(group, guard_now_ms() + KILL_PATIENCE_MS) || has_only_zombies(group);
}

/* Whoever reads the command's output must not wait for this process as well. */
static void keep_only(int lifeline)
{
    dup2(lifeline, STDIN_FILENO);
    closefrom(STDOUT_FILENO);
    dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
}

/* Returns whether the lease had been granted, and nothing runs under it any more. */
static bool stand_watch(struct guard *guard, int lifeline)
{
    setsid();
    prctl(PR_SET_NAME, "lease-guard"); /* so that killing "holdfast" by name spares it */
    keep_only(lifeline);
    if (!greet(STDIN_FILENO)) {
        return false;
    }
    struct pollfd hang_up = {.fd = STDIN_FILENO, .events = POLLIN};
    bool orphaned = false;
    while (!orphaned && !guard_is_due(guard)) {
        orphaned = poll(&hang_up, 1, (int)guard_time_left_ms(guard)) > 0;
    }
    return guard_end_group(guard, orphaned ? GUARD_HASTY_GRACE_MS : INT64_MAX);
}

bool guard_start(struct guard *guard, void (*ended_cb)(void *context, int64_t since_ms),
                 void *context)
{
    *guard = (struct guard){.lifeline = -1};
    void *shared = mmap(NULL, sizeof *guard->shared, PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int ends[2];
    guard->shared = shared == MAP_FAILED ? NULL : shared;
    if (!guard->shared || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        return false;
    }
    guard->lifeline = ends[1];
    guard->process = fork();
    if (guard->process == 0) {
        if (stand_watch(guard, ends[0])) {
            ended_cb(context, guard->shared->since_ms);
        }
        _exit(0);
    }
    close(ends[0]);
    return guard->process > 0;
}

void guard_dismiss(struct guard *guard)
{
    /* If it has been reaped already, its id may be someone else's. */
    if (guard->process > 0 && waitpid(guard->process, NULL, WNOHANG) == 0) {
        kill(guard->process, SIGKILL);
    }
}

void guard_free(struct guard *guard)
{
    guard_dismiss(guard);
    if (guard->process > 0) {
        waitpid(guard->process, NULL, 0);
    }
    if (guard->shared) {
        close(guard->lifeline);
        munmap(guard->shared, sizeof *guard->shared);
    }
}
