/* What the files of this folder share about one deployment. */
#pragma once

#include "store/redis/redis.h"
#include "store/redis/topology.h"
#include "store/redis/url.h"

struct redis {
    struct redis_options options;
    const struct redis_settings *settings;
    struct redis_url url;
    struct login login;
    struct topology *topology;
    TAILQ_HEAD(, node) nodes;
    char served_by[BUCKET_COUNT][INFO_ID_SIZE]; /* the run_id that last had each bucket */
    int64_t opened_ms;
    bool has_served;
    bool hides_shards; /* it is no Cluster, yet refuses a script with keys of several slots */
    bool closing;
    char *refusal; /* the last one reported */
    struct timer review, tick;

    struct call_list calls;  /* every unanswered call, by deadline */
    struct call_list parked; /* those to be routed again shortly */
    int64_t waiting;         /* parked, or in a backlog */
    struct timer deadline, retry;
};

/* Whether one run of a script may have keys of several slots. */
static inline bool client_mixes_slots(const struct redis *redis)
{
    return !topology_is_cluster(redis->topology) && !redis->hides_shards;
}

/* Has the topology and all that follows from it looked at again, in this turn of the loop. */
void client_review_soon(struct redis *redis);

/* Records in `trouble` why a server is not connected, and logs it if that is news. */
void client_note_trouble(struct redis *redis, const char *server, struct trouble *trouble,
                         const char *why, bool refusal);

/* The slot's primary if it can be used now. Otherwise NULL, with the reason if `why` is given. */
struct node *client_usable_primary(const struct redis *redis, int slot, struct buffer *why);
