/* The process's one event loop, and timers on it. */
#pragma once

#include <event2/event.h>
#include <event2/event_struct.h>
#include <stdbool.h>
#include <stdint.h>

/*
 * The libevent priority of taking on new work. Everything else goes first, so that under a flood of
 * requests Redis's replies are still read and leases still renewed.
 */
enum {
    LOOP_BACKGROUND = 2
};

/* Made on first use. */
struct event_base *loop_base(void);
void loop_free(void);

struct timer;
typedef void timer_cb(struct timer *timer);

/* Embedded in its owner, which the callback finds with CONTAINER_OF. It never fires early. */
struct timer {
    struct event event;
    timer_cb *fire;
    int64_t due_ms; /* on clock_now_ms(); 0 while stopped */
};

void timer_init(struct timer *timer, timer_cb *fire);
void timer_init_background(struct timer *timer, timer_cb *fire);
void timer_start_at(struct timer *timer, int64_t due_ms);
void timer_start(struct timer *timer, int64_t delay_ms);

/* Like timer_start, but leaves a timer alone that is due sooner. */
void timer_start_within(struct timer *timer, int64_t delay_ms);

/* Fires in this turn of the loop, after the callbacks that are already due. */
void timer_defer(struct timer *timer);

void timer_stop(struct timer *timer);
