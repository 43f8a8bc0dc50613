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

static _Noreturn void become_command(int gate, char **words)
{
    int64_t fence = 0;
    if (read(gate, &fence, sizeof fence) != sizeof fence) {
        _exit(0);
    }
    char text[24];
    snprintf(text, sizeof text, "%lld", (long long)fence);
    setenv("HOLDFAST_FENCE", text, 1);
    signals_restore();
    execvp(words[0], words);
    int cause = errno;
    command_say("cannot run %s: %s", words[0], strerror(cause));
    _exit(cause == ENOENT ? NOT_FOUND : CANNOT_EXECUTE);
}

bool job_prepare(struct job *job, char **words)
{
    *job = (struct job){.gate = -1, .terminal = -1};
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        return false;
    }
    /* Orphans come here to be reaped, so that an ended group is seen to be gone. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    job->leader = fork();
    if (job->leader == 0) {
        close(ends[1]);
        become_command(ends[0], words);
    }
    close(ends[0]);
    job->gate = ends[1];
    return job->leader > 0 && setpgid(job->leader, job->leader) == 0;
}

static bool is_in_foreground(const struct job *job)
{
    return job->terminal >= 0 && tcgetpgrp(job->terminal) == getpgrp();
}

static void lend_terminal(struct job *job)
{
    if (job->wants_terminal && is_in_foreground(job)) {
        job->lent_terminal = tcsetpgrp(job->terminal, job->leader) == 0;
    }
}

static void reclaim_terminal(const struct job *job)
{
    /* A shell run as the command may have left it with a group that is gone. */
    pid_t owner = job->lent_terminal ? tcgetpgrp(job->terminal) : 0;
    if (owner > 0 && (owner == job->leader || kill(-owner, 0) != 0)) {
        tcsetpgrp(job->terminal, getpgrp());
    }
}

static void open_terminal(struct job *job)
{
    job->terminal = open("/dev/tty", O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
}

void job_begin(struct job *job, int64_t fence)
{
    open_terminal(job);
    /* In a pipeline the terminal may be a pager's, so it is lent only once the command asks. */
    job->wants_terminal = isatty(STDIN_FILENO) && isatty(STDOUT_FILENO);
    lend_terminal(job);
    /* This fails only if the leader has been killed, which job_poll reports. */
    ssize_t ignored = write(job->gate, &fence, sizeof fence);
    (void)ignored;
    close(job->gate);
    job->gate = -1;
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
    reclaim_terminal(job);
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

void job_close(struct job *job)
{
    if (job->gate >= 0) {
        close(job->gate);
        if (job->leader > 0 && waitpid(job->leader, NULL, WNOHANG) == 0) {
            kill(job->leader, SIGKILL);
            waitpid(job->leader, NULL, 0);
        }
        open_terminal(job);
    }
    job->gate = -1;
    reclaim_terminal(job);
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
