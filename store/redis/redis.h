/*
 * One Redis deployment, whatever its topology: the only header of this folder's machinery that the
 * rest of the store needs. It runs scripts on the right server, retries what is safe to retry,
 * confirms changes on replicas, and passes on the hints that other instances publish.
 */
#pragma once

#include "base/buffer.h"
#include "base/outcome.h"
#include "store/redis/reply.h"
#include "store/redis/settings.h"
#include "store/redis/slots.h"

struct redis;
struct call;

enum {
    REDIS_INSTANCE_LENGTH = 16
};

struct redis_handlers {
    /* These buckets are now on another server process, which may lack what its forerunner had. */
    void (*replaced)(void *context, struct redis *redis, const bool buckets[BUCKET_COUNT]);
    void (*hinted)(void *context, struct slice message);
    /* Hints may have been missed. */
    void (*resubscribed)(void *context);
    /* A server cannot be used until someone changes its settings or ours. */
    void (*refused)(void *context, const char *why);
};

struct redis_options {
    const char *url;
    const struct redis_settings *settings;
    const char *instance; /* REDIS_INSTANCE_LENGTH characters that name this process */
    const struct redis_handlers *handlers;
    void *context;
};

/* What the options point to must outlive it. Connects in the background. */
struct redis *redis_open(const struct redis_options *options, struct buffer *error);

/* Disconnects for good, and fails the calls under way. Returns whether there were any. */
bool redis_stop(struct redis *redis);

/* Once it is stopped and has no calls. */
void redis_free(struct redis *redis);

/* Whether every slot has a primary that can grant now. If not, adds the reason to any `why`. */
bool redis_is_ready(const struct redis *redis, struct buffer *why);

/* Has `replaced` report this bucket again, once its server is next heard from. */
void redis_doubt_bucket(struct redis *redis, int bucket);

/* "single", "replicas", "sentinel" or "cluster". */
const char *redis_topology_name(const struct redis *redis);

/* The servers of the URL, without its credentials. */
void redis_describe(const struct redis *redis, struct buffer *out);

/* slot_of, which is skipped where every slot is known to lead to the same connection. */
int redis_slot_of(const struct redis *redis, struct slice key);

enum script_flags {
    /* It changes nothing that matters, so it needs no confirmation and has no unknown outcome. */
    SCRIPT_HARMLESS = 1 << 0,
    /* Running it twice does what running it once does, so it is retried after a lost reply. */
    SCRIPT_IDEMPOTENT = 1 << 1,
    /* It frees or keeps something, so it passes calls that wait and is never refused for load. */
    SCRIPT_URGENT = 1 << 2,
    /* It only reads, and may go to a replica under --read-replicas. */
    SCRIPT_ANY_NODE = 1 << 3,
    /* It is confirmed like a change, but its failure changes nothing that a client would see. */
    SCRIPT_READS = 1 << 4,
    /*
     * One run serves several calls: it gets all their keys, then all their arguments, and returns
     * an array of their replies, with nil for any that it left for another run.
     */
    SCRIPT_BATCHED = 1 << 5,
};

/* Declare one statically for each file in store/scripts, with only `file` and `flags` set. */
struct script {
    const char *file;
    unsigned flags;
    struct slice source;
    char sha1[41];
    uint64_t bit;
};

struct call_result {
    struct status status;    /* OK, or a failure: unavailable, overloaded or unknown */
    const redisReply *reply; /* if OK; valid during the callback */
    int64_t sent_ms;         /* when the attempt that was answered left: it ran no sooner */
};

typedef void call_cb(void *context, const struct call_result *result);

/* Add the keys, then the arguments, then submit. Both are copied. */
struct call *call_new(struct script *script, int slot);
void call_add_key(struct call *call, struct slice key);
/* One more key, last of all. A batch passes only that of its first call. */
void call_add_batch_key(struct call *call, struct slice key);
void call_add(struct call *call, struct slice argument);

enum call_pace {
    /* In a crowd, it waits for those that follow it closely. */
    CALL_NEW,
    /* It continues admitted work, so it waits for no company, and is not refused by a long line. */
    CALL_ADMITTED,
    /* New, and it may wait a millisecond for another call, to share that one's trip. */
    CALL_UNHURRIED,
    /* A fast-moving queue stands still until it is answered. For urgent scripts only. */
    CALL_AWAITED,
};

void call_set_pace(struct call *call, enum call_pace pace);

/*
 * Takes the call. `done` runs exactly once, from the loop, within the timeout. Past that time a
 * script does nothing, should it still reach Redis.
 */
void call_submit(struct call *call, struct redis *redis, call_cb *done, void *context);
