/*
 * Holding a reply back until the replicas have the change, so that a promotion cannot lose it.
 *
 * One WAIT is in flight per lane and covers every call sent before it. It must count each replica
 * that either the primary or the topology sees as live: a primary that is cut off with some of its
 * replicas would otherwise go on granting while another replica is promoted.
 */
#pragma once

#include "store/redis/call.h"

void confirm_init(struct lane *lane);

/* Updates the node's `required_acks`. */
void confirm_count_replicas(struct node *node);

/* Whether as many replicas are attached as must confirm. */
bool confirm_is_possible(const struct node *node);

/* Before the call is sent on its lane. */
void confirm_expect(struct call *call);

/* Once it is answered. If so, it goes on the lane's `unconfirmed` list. */
bool confirm_is_needed(const struct call *call);

/* The lane's connection is lost. */
void confirm_give_up(struct lane *lane);
