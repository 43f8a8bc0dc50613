/* What a server says of itself in INFO. */
#pragma once

#include "base/address.h"

enum {
    INFO_ID_SIZE = 41
};

struct replica_info {
    struct address address;
    bool syncing; /* loading a full copy, and so unable to confirm anything */
    bool live;    /* attached, and heard from lately */
};

struct server_info {
    int version; /* 602 for 6.2 */
    char run_id[INFO_ID_SIZE];
    int64_t time_ms;
    int64_t uptime_s;
    bool loading, cluster, sentinel, primary, may_evict;
    char history[INFO_ID_SIZE];        /* names the stream of writes that it has */
    char parent_history[INFO_ID_SIZE]; /* the one it followed until it was promoted, or empty */
    struct address following;          /* a replica's primary */
    struct replica_info *replicas;
    size_t replica_count;
};

/* Replaces what `info` held. */
void info_parse(struct slice text, struct server_info *info);

/* Replaces only what INFO replication covers. */
void info_parse_replication(struct slice text, struct server_info *info);

void info_free(struct server_info *info);
