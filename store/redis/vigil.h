/*
 * Keeps the loop awake for a moment (--busy-poll). Going to sleep and being woken takes longer than
 * a nearby Redis does to answer, or a client in a tight loop to ask again.
 */
#pragma once

#include "base/loop.h"

struct vigil {
    int64_t poll_us;
    int64_t quickest_us;     /* of the recent round trips */
    int64_t active_us;       /* when calls were last sent or answered */
    bool clients_are_prompt; /* the last calls came within `poll_us` of that */
    int64_t ends_us;
    struct timer timer;
};

void vigil_init(struct vigil *vigil, int64_t poll_us);
void vigil_note_round_trip(struct vigil *vigil, int64_t took_us);

/* `awaited`: one of the calls has the pace CALL_AWAITED. */
void vigil_after_sending(struct vigil *vigil, bool awaited, int64_t now_us);
void vigil_after_reply(struct vigil *vigil, bool more_in_flight, int64_t now_us);

/* Also forgets how near Redis was. */
void vigil_stop(struct vigil *vigil);
