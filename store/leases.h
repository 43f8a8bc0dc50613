/* Locks and semaphores. Holding either means holding a lease. */
#pragma once

#include "base/duration.h"
#include "store/store.h"

#define LEASE_SHORTEST_TTL_MS 100
#define LEASE_LONGEST_TTL_MS (7 * DURATION_DAY_MS)

enum {
    /* Of the hash of an identity, which is all that a lease knows of its caller. */
    LEASE_CALLER_SIZE = 16
};

enum lease_kind {
    LEASE_LOCK = 'L',
    LEASE_SEMAPHORE = 'S',
};

/* The values are stored. */
enum lease_mode {
    LEASE_EXCLUSIVE,
    LEASE_SHARED,
    LEASE_REENTRANT,
};

struct lease_name {
    enum lease_kind kind;
    struct slice name;
    struct slice caller; /* in hex, for a name that is private to one caller; otherwise empty */
};

/* A request for an id that is in use must repeat these. */
struct lease_terms {
    int64_t ttl_ms;
    int64_t permits;
    enum lease_mode mode;
    struct slice caller; /* LEASE_CALLER_SIZE bytes, or empty */
    struct slice label;
};

struct lease_request {
    struct lease_name name;
    struct slice id;
    struct lease_terms terms; /* a renewal gives only ttl_ms, or 0 for the lease's own */
    bool id_is_new;           /* generated for this request */
    int64_t wait_ms;          /* or DURATION_FOREVER */
    int64_t limit;            /* of a semaphore, or 0 */
    bool hold;
    bool release_on_close;
};

/*
 * What becomes of a request. QUEUED may come first. Then comes REFUSED, GRANTED or KEPT, which is
 * the last news unless the request holds. If it does, RENEWED repeats until one of the last three.
 */
enum lease_event {
    LEASE_QUEUED,
    LEASE_REFUSED,
    LEASE_GRANTED,
    LEASE_KEPT, /* renewed, or held already */
    LEASE_RENEWED,
    LEASE_RELEASED,
    LEASE_LOST,
    LEASE_DETACHED,
};

struct lease_news {
    enum lease_event event;
    struct status status; /* REFUSED: why. LOST: `detail` is the reason, as one word */
    bool is_last;
    bool hold;
    struct lease_name name;
    struct slice id;
    struct lease_terms terms;
    int64_t fence;
    int64_t expires_in_ms; /* at least this much is left */
};

typedef void lease_cb(void *context, const struct lease_news *news);

/* Both return a number for lease_hang_up, which is never 0. */
uint64_t lease_acquire(struct store *store, const struct lease_request *request, lease_cb *tell,
                       void *context);
uint64_t lease_renew(struct store *store, const struct lease_request *request, lease_cb *tell,
                     void *context);

/*
 * The request's client is gone; safe at any time. If more news was due, the last comes before this
 * returns. A grant that the client cannot have `heard` of is released.
 */
void lease_hang_up(struct store *store, uint64_t serial, bool heard);

void lease_release(struct store *store, const struct lease_name *name, struct slice id,
                   store_done_cb *done, void *context);

/* These two count the leases ended. With not_held, they count the name's other holders. */
void lease_release_caller(struct store *store, const struct lease_name *name, struct slice caller,
                          store_done_cb *done, void *context);
void lease_break(struct store *store, const struct lease_name *name, int64_t fence,
                 store_done_cb *done, void *context);

/* Counts 1 if it created the semaphore. */
void semaphore_configure(struct store *store, const struct lease_name *name, int64_t limit,
                         bool only_create, store_done_cb *done, void *context);
void semaphore_remove(struct store *store, const struct lease_name *name, store_done_cb *done,
                      void *context);

struct holder {
    int64_t fence;
    int64_t acquired_at_ms; /* since the Unix epoch, by Redis's clock */
    int64_t expires_in_ms;
    struct lease_terms terms;
};

/* A place among a name's holders, which are in fence order. Zero is the start. */
struct holder_cursor {
    int64_t fence;
    int64_t skip;
};

struct inspection {
    struct lease_name name;
    int64_t limit; /* 0 for an idle lock, and for a semaphore that does not exist */
    int64_t used, holding, waiting;
    const struct holder *holders;
    size_t holder_count;
    struct holder_cursor next; /* zero after the last page */
};

/* `inspection` is NULL unless the outcome is OK. */
typedef void inspection_cb(void *context, struct status status,
                           const struct inspection *inspection);

struct inspect_request {
    struct holder_cursor from;
    size_t count;
    bool after_write; /* it must see that, so no replica will do */
};

void lease_inspect(struct store *store, const struct lease_name *name,
                   const struct inspect_request *request, inspection_cb *done, void *context);

/* Calls `item` for at most `count` names that are in use or configured, and then `done`. */
void lease_list(struct store *store, enum lease_kind kind, const struct page_request *page,
                inspection_cb *item, page_cb *done, void *context);
