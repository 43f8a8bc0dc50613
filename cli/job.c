#include "cli/job.h"

#include "cli/command.h"
#include "cli/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    CANNOT_EXECUTE = 126,
    NOT_FOUND = 127,
    KILLED = 128,
};

void job_init(struct job *job)
{
    *job = (struct job){.terminal = -1};
    /* A new descriptor takes the lowest number that is free. */
    for (int fd = 0, count = 0; count < JOB_OWN_DESCRIPTORS; fd++) {
        if (fcntl(fd, F_GETFD) < 0) {
            job->own_descriptors[count++] = fd;
        }
    }
    job->terminal = open("/dev/tty", O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    /* Orphans come here to be reaped, so that an ended group is seen to be gone. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

static bool is_in_foreground(const struct job *job)
{
    return job->terminal >= 0 && tcgetpgrp(job->terminal) == getpgrp();
}

static bool should_lend_terminal(const struct job *job)
{
    return job->wants_terminal && is_in_foreground(job);
}

static void lend_terminal(struct job *job)
{
    if (should_lend_terminal(job)) {
        job->lent_terminal = tcsetpgrp(job->terminal, job->leader) == 0;
    }
}

void job_reclaim_terminal(const struct job *job)
{
    /* A shell run as the command may have left it with a group that is gone. */
    pid_t owner = job->lent_terminal ? tcgetpgrp(job->terminal) : 0;
    if (owner > 0 && (owner == job->leader || kill(-owner, 0) != 0)) {
        tcsetpgrp(job->terminal, getpgrp());
    }
}

/* Runs in the memory of the parent, which waits meanwhile. */
static _Noreturn void become_command(struct job *job, char **words, struct guard *guard)
{
    bool lends = should_lend_terminal(job); /* while it is still in the parent's group */
    if (setpgid(0, 0) != 0) {
        job->failure = errno;
    } else if (guard_admit(guard)) {
        job->lent_terminal = lends && tcsetpgrp(job->terminal, getpid()) == 0;
        for (int i = 0; i < JOB_OWN_DESCRIPTORS; i++) {
            fcntl(job->own_descriptors[i], F_SETFD, FD_CLOEXEC);
        }
        signals_restore();
        execvp(words[0], words);
        job->failure = errno;
    }
    _exit(job->failure == ENOENT ? NOT_FOUND : CANNOT_EXECUTE);
}

/*
 * A fork would copy the mappings of some forty libraries only to discard them, and posix_spawn
 * could not tell the guard of the group before the command runs.
 */
static pid_t spawn(struct job *job, char **words, struct guard *guard)
{
    pid_t leader = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
    if (leader == 0) {
        become_command(job, words, guard); // NOLINT(clang-analyzer-unix.Vfork)
    }
    return leader;
}

bool job_begin(struct job *job, char **words, int64_t fence, struct guard *guard)
{
    char text[24];
    snprintf(text, sizeof text, "%lld", (long long)fence);
    /* In a pipeline the terminal may be a pager's, so it is lent only once the command asks. */
    job->wants_terminal = isatty(STDIN_FILENO) && isatty(STDOUT_FILENO);
    job->leader = setenv("HOLDFAST_FENCE", text, 1) == 0 ? spawn(job, words, guard) : -1;
    if (job->failure) {
        command_say("cannot run %s: %s", words[0], strerror(job->failure));
    }
    return job->leader > 0;
}

void job_forward(struct job *job, int number)
{
    if (number == SIGCHLD) {
        return;
    }
    if (number == SIGCONT) {
        lend_terminal(job);
    }
    kill(-job->leader, number);
    if (number == SIGHUP || number == SIGINT || number == SIGQUIT || number == SIGTERM) {
        job->told_to_end = true;
        kill(-job->leader, SIGCONT);
    }
}

static bool was_continued(void)
{
    sigset_t pending;
    return sigpending(&pending) == 0 && sigismember(&pending, SIGCONT);
}

/* The command goes on only through the forwarding of SIGCONT, once the lease has been checked. */
static void follow_stop(struct job *job, int number)
{
    bool needs_terminal = number == SIGTTIN || number == SIGTTOU;
    job->wants_terminal |= needs_terminal;
    if (needs_terminal && is_in_foreground(job)) {
        raise(SIGCONT);
        return;
    }
    if (job->terminal < 0 || (number == SIGSTOP && !job->lent_terminal)) {
        return; /* no shell's doing: the lease is kept for whoever continues the command */
    }
    /* What the terminal did to the command alone, it would have done to the whole pipeline. */
    pid_t target = job->lent_terminal || needs_terminal ? 0 : getpid();
    job_reclaim_terminal(job);
    job->lent_terminal = false;
    signals_obey(target, number == SIGSTOP ? SIGTSTP : number);
    if (!was_continued()) {
        /* The kernel suspends no job that lacks a shell, and hangs up on one that is stuck. */
        job_forward(job, needs_terminal ? SIGHUP : SIGCONT);
    }
}

void job_poll(struct job *job)
{
    int status = 0;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
        if (pid == job->leader && WIFSTOPPED(status)) {
            follow_stop(job, WSTOPSIG(status));
            return;
        }
        if (pid == job->leader) {
            job->ended = true;
            job->wait_status = status;
        }
    }
}

int job_exit_status(const struct job *job)
{
    return WIFSIGNALED(job->wait_status) ? KILLED + WTERMSIG(job->wait_status)
                                         : WEXITSTATUS(job->wait_status);
}

void job_report_interrupt(const struct job *job, int exit_status)
{
    bool exited = job->ended && WIFEXITED(job->wait_status);
    bool has_shell = is_in_foreground(job) && getsid(0) != getpid();
    if (exit_status == KILLED + SIGINT && !exited && has_shell) {
        /* A calling script missed the key if the command had the terminal. */
        signals_obey(job->lent_terminal && !job->told_to_end ? 0 : getpid(), SIGINT);
    }
}
