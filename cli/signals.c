#include "cli/signals.h"

#include "base/memory.h"

#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

static const int forwarded[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
                                SIGUSR2, SIGALRM, SIGTSTP, SIGWINCH};

static sigset_t inherited_mask;

int signals_take(void)
{
    sigset_t taken;
    sigemptyset(&taken);
    for (size_t i = 0; i < COUNT_OF(forwarded); i++) {
        struct sigaction action;
        if (sigaction(forwarded[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN) {
            sigaddset(&taken, forwarded[i]);
        }
    }
    signal(SIGCHLD, SIG_DFL); /* ignoring it would discard the command's status */
    sigaddset(&taken, SIGCHLD);
    sigaddset(&taken, SIGCONT);
    /* Neither a closed connection nor the terminal may stop the renewals. */
    sigset_t blocked = taken;
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGTTIN);
    sigaddset(&blocked, SIGTTOU);
    sigprocmask(SIG_BLOCK, &blocked, &inherited_mask);
    return signalfd(-1, &taken, SFD_NONBLOCK | SFD_CLOEXEC);
}

void signals_restore(void)
{
    sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
}

int signals_next(int fd)
{
    struct signalfd_siginfo info;
    return fd >= 0 && read(fd, &info, sizeof info) == sizeof info ? (int)info.ssi_signo : 0;
}

int signals_next_fatal(int fd)
{
    for (int number; (number = signals_next(fd));) {
        if (number == SIGTSTP) {
            signals_obey(getpid(), number);
        } else if (number != SIGCHLD && number != SIGCONT && number != SIGWINCH) {
            return number;
        }
    }
    return 0;
}

void signals_obey(int target, int number)
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    kill(target, number);
    sigprocmask(SIG_UNBLOCK, &one, NULL);
    sigprocmask(SIG_BLOCK, &one, NULL);
}
