/*
 * The command of `holdfast run`, in a process group of its own. To the shell the two look like one
 * job: signals are passed on, the terminal is lent, and when one is suspended so is the other.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct job {
    pid_t leader; /* also the id of the group */
    int gate;     /* the leader waits at this pipe for its fence */
    int terminal; /* or -1 */
    bool wants_terminal;
    bool lent_terminal;
    bool told_to_end; /* a signal that asks for that was passed on */
    bool ended;
    int wait_status;
};

/*
 * Makes the process, which waits for job_begin. It is made before any connection, so that the
 * command inherits only the descriptors that the user gave it. Fails with errno set.
 */
bool job_prepare(struct job *job, char **words);

void job_begin(struct job *job, int64_t fence);

/* Passes on one signal that this process received. */
void job_forward(struct job *job, int number);

/* Notices if the leader has ended or was suspended. This process may be suspended in here. */
void job_poll(struct job *job);

/* Takes the terminal back, or dismisses a leader that never began. */
void job_close(struct job *job);

/* The leader's exit status as a shell would give it. */
int job_exit_status(const struct job *job);

/* After Ctrl-C, dies of it, which is how a calling shell knows to stop as well. Else returns. */
void job_report_interrupt(const struct job *job, int exit_status);
