#include "store/redis/info.h"
#include "tests/fuzz/fuzz.h"

static void check_same(const struct server_info *a, const struct server_info *b)
{
    holds(a->version == b->version && a->time_ms == b->time_ms && a->uptime_s == b->uptime_s);
    holds(a->primary == b->primary && a->may_evict == b->may_evict && a->cluster == b->cluster);
    holds(strcmp(a->run_id, b->run_id) == 0 && strcmp(a->history, b->history) == 0);
    holds(address_equal(&a->following, &b->following));
    holds(a->replica_count == b->replica_count);
    for (size_t i = 0; i < a->replica_count; i++) {
        holds(a->replicas[i].live == b->replicas[i].live);
        holds(address_equal(&a->replicas[i].address, &b->replicas[i].address));
    }
}

static void fuzz(struct slice input)
{
    struct server_info info = {0};
    info_parse(input, &info);
    holds(info.version >= 0 && info.time_ms >= 0 && info.uptime_s >= 0);
    holds(contains(input, slice_of(info.run_id)));
    holds(!info.primary ||
          (contains(input, slice_of("role:")) && contains(input, slice_of("master"))));
    for (size_t i = 0; i < info.replica_count; i++) {
        holds(!(info.replicas[i].live && info.replicas[i].syncing));
    }

    /* Fields whose names only contain known ones change nothing, nor does what was read before. */
    struct buffer padded = {0};
    buffer_add_text(&padded, "old_role:master\r\nmaxmemory_human:1M\r\nrun_id2:a\r\nslave00:x\r\n");
    buffer_add(&padded, input);
    struct server_info again = {0};
    info_parse(slice_of("role:master\nslave0:ip=a,port=1\nmaster_host:b\nmaster_port:2"), &again);
    info_parse(buffer_slice(&padded), &again);
    check_same(&info, &again);
    buffer_free(&padded);
    info_free(&again);
    info_free(&info);
}
