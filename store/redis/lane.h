/*
 * Script calls on one connection. Calls are gathered until the end of the loop's turn (unhurried
 * ones for longer), or until there are enough to keep Redis busy. Those that can share one run of a
 * script then do.
 */
#pragma once

#include "store/redis/call.h"

void lane_init(struct lane *lane, struct node *node);

/* Whether a call may go now, under --redis-max-pending and behind those that wait. */
bool lane_has_room(const struct lane *lane);

void lane_send(struct lane *lane, struct call *call, int64_t now_us);
void lane_send_asking(struct lane *lane, struct call *call);

/* Its connection is lost or stopped: the calls that it holds go elsewhere. */
void lane_give_up(struct lane *lane);
