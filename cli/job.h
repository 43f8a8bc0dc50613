/*
 * The command of `holdfast run`, in a process group of its own. To the shell the two look like one
 * job: signals are passed on, the terminal is lent, and when one is suspended so is the other.
 */
#pragma once

#include "cli/guard.h"

enum {
    /* Several times what `holdfast run` ever has open. */
    JOB_OWN_DESCRIPTORS = 64
};

struct job {
    pid_t leader; /* also the id of the group */
    int failure;  /* the errno, if the leader could not become the command */
    int terminal; /* or -1 */
    bool wants_terminal;
    bool lent_terminal;
    bool told_to_end; /* a signal that asks for that was passed on */
    bool ended;
    int wait_status;
    int own_descriptors[JOB_OWN_DESCRIPTORS]; /* numbers that the command must not inherit */
};

/* Due before any connection is made: the command inherits only the descriptors open by now. */
void job_init(struct job *job);

/* Starts the command under the guard's watch. Fails with errno set if no process can be made. */
bool job_begin(struct job *job, char **words, int64_t fence, struct guard *guard);

/* Passes on one signal that this process received. */
void job_forward(struct job *job, int number);

/* Notices if the leader has ended or was suspended. This process may be suspended in here. */
void job_poll(struct job *job);

void job_reclaim_terminal(const struct job *job);

/* The leader's exit status as a shell would give it. */
int job_exit_status(const struct job *job);

/* After Ctrl-C, dies of it, which is how a calling shell knows to stop as well. Else returns. */
void job_report_interrupt(const struct job *job, int exit_status);
