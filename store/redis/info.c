#include "store/redis/info.h"

#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>

/* Redis's own default for min-replicas-max-lag. Replicas report every second. */
enum {
    MAX_LAG_S = 10
};

/* Finds `name` in lines of "name:value", or in a list of "name=value". */
static struct slice find(struct slice text, char between, char after_name, const char *name)
{
    while (text.bytes) {
        struct slice value = slice_split(&text, between);
        if (slice_is(slice_split(&value, after_name), name)) {
            return slice_trim(value);
        }
    }
    return (struct slice){0};
}

static struct slice field(struct slice text, const char *name)
{
    return find(text, '\n', ':', name);
}

static int64_t number(struct slice text)
{
    int64_t value = 0;
    slice_to_integer(text, &value);
    return value;
}

static void copy_id(char id[INFO_ID_SIZE], struct slice text)
{
    snprintf(id, INFO_ID_SIZE, "%.*s", SLICE_ARGS(text));
    if (strspn(id, "0") == strlen(id)) {
        id[0] = '\0';
    }
}

static void parse_replicas(struct slice text, struct server_info *info)
{
    for (;;) {
        char name[32];
        snprintf(name, sizeof name, "slave%zu", info->replica_count);
        struct slice line = field(text, name);
        if (!line.bytes) {
            return;
        }
        info->replicas =
            memory_resize(info->replicas, (info->replica_count + 1) * sizeof *info->replicas);
        struct replica_info *replica = &info->replicas[info->replica_count++];
        *replica = (struct replica_info){0};
        address_set(&replica->address, find(line, ',', '=', "ip"), find(line, ',', '=', "port"));
        replica->syncing = !slice_is(find(line, ',', '=', "state"), "online");
        replica->live = !replica->syncing && number(find(line, ',', '=', "lag")) <= MAX_LAG_S;
    }
}

void info_parse_replication(struct slice text, struct server_info *info)
{
    info->primary = slice_is(field(text, "role"), "master");
    info->replica_count = 0;
    copy_id(info->history, field(text, "master_replid"));
    copy_id(info->parent_history, field(text, "master_replid2"));
    address_set(&info->following, field(text, "master_host"), field(text, "master_port"));
    parse_replicas(text, info);
}

void info_parse(struct slice text, struct server_info *info)
{
    info_free(info);
    struct slice version = field(text, "redis_version");
    info->version = (int)(number(slice_split(&version, '.')) % 1000 * 100);
    info->version += (int)(number(slice_split(&version, '.')) % 100);
    copy_id(info->run_id, field(text, "run_id"));
    info->time_ms = number(field(text, "server_time_usec")) / 1000;
    info->uptime_s = number(field(text, "uptime_in_seconds")) % INT32_MAX;
    info->loading = slice_is(field(text, "loading"), "1");
    info->cluster = slice_is(field(text, "cluster_enabled"), "1");
    info->sentinel = field(text, "sentinel_masters").bytes != NULL;
    info->may_evict = number(field(text, "maxmemory")) > 0 &&
                      !slice_is(field(text, "maxmemory_policy"), "noeviction");
    info_parse_replication(text, info);
}

void info_free(struct server_info *info)
{
    free(info->replicas);
    *info = (struct server_info){0};
}
