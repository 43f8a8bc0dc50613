/*
 * One batch of a walk over the index of principals: read some entries, follow each to its session,
 * and remove those that are stale. Listing, logging out and sweeping are all made of these.
 */
#pragma once

#include "store/session/record.h"

enum {
    PRINCIPAL_HASH_SIZE = 16
};

/* The stored form: the index is ordered by these bytes. */
struct index_entry {
    unsigned char principal[PRINCIPAL_HASH_SIZE];
    struct tag tag;
    struct digest key;
};

struct walk;

struct walk_handlers {
    /* May be NULL. For each live session; in a logout it has just been deleted. */
    void (*found)(struct walk *walk, const struct session *session);
    void (*finished)(struct walk *walk, struct status status);
};

/* Embedded in its owner, which sets the first group before each batch. */
struct walk {
    struct store *store;
    const struct walk_handlers *handlers;
    enum {
        WALK_LIST,
        WALK_LOGOUT,
        WALK_SWEEP, /* over all the principals of a bucket */
    } purpose;
    int bucket;
    struct index_entry after; /* its principal is the one to walk over */
    size_t count;

    /* When it has finished, `after` is the last entry that it followed. */
    size_t followed, stale;
    bool more;

    size_t outstanding;
    struct call *removal;
    enum outcome failure;
    char failure_detail[256];
};

/* Sets an entry's principal, and returns the bucket of its index. */
int walk_locate(struct index_entry *entry, struct slice principal);

void walk_batch(struct walk *walk);

/* A call on a bucket's index, with its key and this action added. */
struct call *walk_index_call(struct store *store, int bucket, const char *action);

/* Calls store/scripts/session_follow.lua. */
void walk_follow(struct store *store, const struct index_entry *entry, bool logout, call_cb *done,
                 void *context);
