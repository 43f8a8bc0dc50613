#include "store/redis/vigil.h"

#include "base/clock.h"
#include "base/memory.h"

#include <sched.h>

enum {
    /* A queue moves only as fast as its releases are answered, so they are polled for longer. */
    AWAITED_POLLS = 4
};

/* It yields, since Redis or a client may be waiting for this very core. */
static void poll_cb(struct timer *timer)
{
    if (clock_now_us() < CONTAINER_OF(timer, struct vigil, timer)->ends_us) {
        sched_yield();
        timer_start(timer, 0);
    }
}

static void keep(struct vigil *vigil, bool worthwhile, int64_t poll_us, int64_t now_us)
{
    vigil->active_us = now_us;
    vigil->ends_us = worthwhile ? now_us + poll_us : 0;
    if (worthwhile) {
        timer_start_within(&vigil->timer, 0);
    }
}

void vigil_init(struct vigil *vigil, int64_t poll_us)
{
    *vigil = (struct vigil){.poll_us = poll_us, .quickest_us = INT64_MAX};
    timer_init_background(&vigil->timer, poll_cb);
}

/* The record fades, so that one reply that did not touch the disk cannot stand for all. */
void vigil_note_round_trip(struct vigil *vigil, int64_t took_us)
{
    vigil->quickest_us = took_us <= vigil->quickest_us ? took_us : vigil->quickest_us + 1;
}

void vigil_after_sending(struct vigil *vigil, bool awaited, int64_t now_us)
{
    int64_t poll_us = awaited ? AWAITED_POLLS * vigil->poll_us : vigil->poll_us;
    vigil->clients_are_prompt = now_us - vigil->active_us < vigil->poll_us;
    keep(vigil, vigil->quickest_us < poll_us, poll_us, now_us);
}

void vigil_after_reply(struct vigil *vigil, bool more_in_flight, int64_t now_us)
{
    bool is_near = vigil->quickest_us < vigil->poll_us;
    keep(vigil, more_in_flight ? is_near : vigil->clients_are_prompt, vigil->poll_us, now_us);
}

void vigil_stop(struct vigil *vigil)
{
    timer_stop(&vigil->timer);
    vigil->quickest_us = INT64_MAX;
}
