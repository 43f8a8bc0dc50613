/*
 * Ends the command before its lease can have run out.
 *
 * The deadlines sit in memory that `holdfast run` shares with a second process, in a session of its
 * own. Both enforce them, so the command ends in time even if one of the two is killed or stopped.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    /* From TERM to KILL, when another holder may be running already. */
    GUARD_HASTY_GRACE_MS = 1000
};

struct guard {
    struct guard_shared *shared;
    pid_t process;
    int lifeline; /* the second process sees this socket close */
};

/* The clock of every deadline. It is monotonic, and runs on while the machine sleeps. */
int64_t guard_now_ms(void);

/*
 * Makes the second process. If that has had to end the group, it calls `ended_cb` afterwards, with
 * the moment of the first guard_extend. Fails with errno set.
 */
bool guard_start(struct guard *guard, void (*ended_cb)(void *context, int64_t since_ms),
                 void *context);

/* Reports that the lease is certain to last until `expires_ms`. */
void guard_extend(struct guard *guard, int64_t expires_ms, int64_t ttl_ms);

/* Puts the caller's process group under watch. Returns whether it may run the command. */
bool guard_admit(struct guard *guard);

/* How long until guard_is_due should be asked again. */
int64_t guard_time_left_ms(const struct guard *guard);

/* Whether the group must end now, or has been told to. */
bool guard_is_due(const struct guard *guard);

/* Sends TERM, and KILL after `grace_ms` or when the lease requires. Returns whether all are gone.
 */
bool guard_end_group(struct guard *guard, int64_t grace_ms);

/* Ends the second process. The group is left alone from now on. */
void guard_dismiss(struct guard *guard);

void guard_free(struct guard *guard);
