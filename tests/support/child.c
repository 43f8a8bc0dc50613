#include "tests/support/child.h"

#include "tests/support/keep.h"
#include "tests/support/scratch.h"
#include "tests/support/wait.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STATUS_CANNOT_RUN = 127,
    STATUS_SIGNALLED = 128,
};

static struct child *children;

static bool redirect(int descriptor, const char *path, int flags)
{
    int file = open(path, flags | O_CLOEXEC, S_IRUSR | S_IWUSR);
    return file >= 0 && dup2(file, descriptor) >= 0;
}

static void become(const struct child *child, const struct child_options *options,
                   const char *input_path)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != child->parent) {
        _exit(STATUS_CANNOT_RUN);
    }
    /* An ignored signal stays ignored across exec, and shells ignore some in background jobs. */
    for (int number = 1; number < SIGRTMIN; number++) {
        signal(number, SIG_DFL);
    }
    for (const char *const *entry = options->env; entry && *entry; entry++) {
        (void)(strchr(*entry, '=') ? putenv((char *)*entry) : unsetenv(*entry));
    }
    if (redirect(STDIN_FILENO, input_path, O_RDONLY) &&
        redirect(STDOUT_FILENO, child->stdout_path, O_WRONLY | O_CREAT | O_APPEND) &&
        redirect(STDERR_FILENO, child->stderr_path, O_WRONLY | O_CREAT | O_APPEND) &&
        (!options->own_session || setsid() >= 0) &&
        (!options->folder || chdir(options->folder) == 0)) {
        execvp(options->argv[0], (char *const *)options->argv);
    }
    perror(options->argv[0]);
    _exit(STATUS_CANNOT_RUN);
}

static void kill_deferred(void *child)
{
    child_kill(child);
}

struct child *child_start(const struct child_options *options)
{
    static int serial;
    const char *name = textf("%s-%d", basename(options->argv[0]), ++serial);
    const char *input_path =
        options->input ? scratch_file(textf("%s.in", name), options->input) : "/dev/null";
    struct child *child = keep(memory_zeroed(sizeof *child));
    child->stdout_path = scratch_path(textf("%s.out.log", name));
    child->stderr_path = scratch_path(textf("%s.err.log", name));
    child->parent = getpid();
    child->pid = fork();
    require(child->pid >= 0, "cannot fork: %s", strerror(errno));
    if (child->pid == 0) {
        become(child, options, input_path);
    }
    child->next = children;
    children = child;
    suite_defer(kill_deferred, child);
    return child;
}

static void reap(struct child *child, int flags)
{
    int status = 0;
    if (!child->ended && waitpid(child->pid, &status, flags) == child->pid && !WIFSTOPPED(status)) {
        child->ended = true;
        child->status =
            WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_SIGNALLED + WTERMSIG(status);
    }
}

bool child_has_ended(struct child *child)
{
    reap(child, WNOHANG);
    return child->ended;
}

struct child *child_wait(struct child *child)
{
    WAIT_WITHIN(2 * WAIT_PATIENCE_MS, child_has_ended(child));
    return child;
}

void child_signal(struct child *child, int signal_number)
{
    if (!child->ended) {
        kill(child->pid, signal_number);
    }
}

int child_stop(struct child *child)
{
    /* In this order: a SIGCONT would disturb the leak checker, which stops the exiting process. */
    child_resume(child);
    child_signal(child, SIGTERM);
    return child_wait(child)->status;
}

void child_kill(struct child *child)
{
    child_signal(child, SIGKILL);
    reap(child, 0);
}

void child_pause(struct child *child)
{
    child_signal(child, SIGSTOP);
    siginfo_t info;
    if (!child->ended) {
        waitid(P_PID, (id_t)child->pid, &info, WSTOPPED | WEXITED | WNOWAIT);
    }
}

void child_resume(struct child *child)
{
    child_signal(child, SIGCONT);
}

const char *child_stdout(const struct child *child)
{
    return scratch_read(child->stdout_path);
}

const char *child_stderr(const struct child *child)
{
    return scratch_read(child->stderr_path);
}

void child_kill_all(void)
{
    for (struct child *child = children; child; child = child->next) {
        if (child->parent == getpid()) {
            child_kill(child);
        }
    }
}
