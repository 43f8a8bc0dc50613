/*
 * Listening for what scripts publish to this instance.
 *
 * An instance has one channel per bucket, PREFIX:{TAG}:leases:INSTANCE, on that bucket's primary.
 * In a Cluster that has sharded channels a hint therefore stays within its shard. Hints can be
 * lost, so nothing but speed depends on them.
 */
#pragma once

#include "store/redis/client.h"

void hints_init(struct node *node);

/* Brings the subscriptions in line with the topology. */
void hints_review(struct redis *redis);

static inline bool hints_are_sharded(const struct node *node)
{
    return node->info.cluster && node->info.version >= 700;
}
