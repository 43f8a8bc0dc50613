/*
 * Cluster slots, and the buckets that names are spread over.
 *
 * A bucket's keys share a hash tag, so that a script can use them together. Each tag falls in its
 * own run of 64 slots, so that shards with equal ranges get equal numbers of buckets. The
 * count, the tags and the hash are part of the stored format.
 */
#pragma once

#include "base/slice.h"

enum {
    SLOT_COUNT = 16384,
    BUCKET_COUNT = 256,
};

/* The slot of a key that has no braces. */
int slot_of(struct slice key);

int bucket_of(struct slice name);
int bucket_slot(int bucket);

/* With its braces. */
const char *bucket_tag(int bucket);
