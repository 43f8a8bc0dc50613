/* What the service concludes from a server's INFO, slots and errors, held against a real one. */
#include "store/redis/errors.h"
#include "store/redis/info.h"
#include "store/redis/slots.h"
#include "tests/support/support.h"

static struct server_info info;

static void read_info(const struct test_redis *redis)
{
    info_parse(slice_of(test_redis_command(redis, "INFO")->str), &info);
}

TEST(a_servers_info_is_read)
{
    struct test_redis *redis = TEST_REDIS_START(0);
    read_info(redis);
    ck_assert_int_ge(info.version, 602);
    ck_assert_str_eq(info.run_id, test_redis_info(redis, "run_id"));
    ck_assert_str_eq(info.history, test_redis_info(redis, "master_replid"));
    ck_assert_str_eq(info.parent_history, "");
    ck_assert_int_gt(info.time_ms, 1600000000000);
    ck_assert(info.primary && !info.cluster && !info.sentinel && !info.loading && !info.may_evict);

    int port = port_reserve();
    test_redis_command(redis, "REPLICAOF 127.0.0.1 %d", port);
    read_info(redis);
    ck_assert(!info.primary &&
              address_equal(&info.following, &(struct address){"127.0.0.1", port}));
}

TEST(a_server_may_evict_only_with_both_a_limit_and_a_policy)
{
    static const char *const samples[] = {
        "maxmemory:0\r\nmaxmemory_policy:allkeys-lru", "maxmemory:9\r\nmaxmemory_policy:noeviction",
        "maxmemory:9\r\nmaxmemory_policy:volatile-ttl", "maxmemory_human:0B\r\nmaxmemory:9"};
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        info_parse(slice_of(samples[i]), &info);
        require(info.may_evict == (i >= 2), "%s", samples[i]);
    }
}

TEST(a_replica_is_live_if_it_is_online_and_lately_heard_from)
{
    info_parse(slice_of("redis_version:6.2.14\r\n"
                        "slave0:ip=::1,port=6380,state=online,offset=5,lag=10\r\n"
                        "slave1:ip=b,port=6381,state=online,offset=5,lag=11\r\n"
                        "slave2:ip=c,port=6382,state=wait_bgsave,offset=0,lag=0\r\n"),
               &info);
    ck_assert_int_eq(info.version, 602);
    ck_assert_int_eq(info.replica_count, 3);
    ck_assert(address_equal(&info.replicas[0].address, &(struct address){"::1", 6380}));
    ck_assert(info.replicas[0].live && !info.replicas[0].syncing);
    ck_assert(!info.replicas[1].live && !info.replicas[1].syncing);
    ck_assert(!info.replicas[2].live && info.replicas[2].syncing);
}

TEST(slots_are_those_that_a_cluster_computes)
{
    struct test_redis *redis = TEST_REDIS_START(.flags = ARGS("--cluster-enabled", "yes"));
    for (int bucket = 0; bucket < BUCKET_COUNT; bucket++) {
        const char *key = textf("prefix:%s:leases", bucket_tag(bucket));
        ck_assert_int_eq(test_redis_command(redis, "CLUSTER KEYSLOT %s", key)->integer,
                         bucket_slot(bucket));
        ck_assert_int_eq(bucket_slot(bucket) / (SLOT_COUNT / BUCKET_COUNT), bucket);

        const char plain[] = {'k', (char)(bucket == '{' ? 0 : bucket), 'y'};
        ck_assert_int_eq(
            test_redis_command(redis, "CLUSTER KEYSLOT %b", plain, sizeof plain)->integer,
            slot_of(slice_make(plain, sizeof plain)));
    }
}

TEST(numbered_names_spread_evenly_over_the_buckets)
{
    int counts[BUCKET_COUNT] = {0};
    for (int i = 0; i < 200 * BUCKET_COUNT; i++) {
        char name[32];
        snprintf(name, sizeof name, "Lorder-%d", i);
        counts[bucket_of(slice_of(name))]++;
    }
    for (int bucket = 0; bucket < BUCKET_COUNT; bucket++) {
        require(counts[bucket] > 140 && counts[bucket] < 260, "one has %d", counts[bucket]);
    }
}

static void expect_action(const char *error, enum error_action action)
{
    require(error && error_classify(error)->action == action, "misjudged: %s", error);
}

TEST(errors_are_classed_by_whether_anything_happened)
{
    expect_action("MOVED 3999 127.0.0.1:6381", ERROR_MOVED);
    expect_action("ASK 3999 127.0.0.1:6381", ERROR_ASK);
    expect_action("TRYAGAIN Multiple keys request during rehashing of slot", ERROR_RETRY);
    expect_action("CLUSTERDOWN The cluster is down", ERROR_CLUSTER_DOWN);
    expect_action("LOADING Redis is loading the dataset in memory", ERROR_RETRY);
    expect_action("NOREPLICAS Not enough good replicas to write.", ERROR_RETRY);
    expect_action("TOOLATE its sender has given up", ERROR_LATE);
    expect_action("GRACE not restored yet", ERROR_RETRY);
    expect_action("ERR something else", ERROR_OTHER);
    expect_action("", ERROR_OTHER);
}

/* Each version of Redis wraps these in other words. */
TEST(errors_from_inside_a_script_are_recognised)
{
    const char *write = "return redis.call('HSET', KEYS[1], 'a', 'b')";
    const struct {
        const char *cause, *cure;
        enum error_action action;
    } samples[] = {
        {"SET key text", "DEL key", ERROR_OTHER},
        {"CONFIG SET maxmemory 1", "CONFIG SET maxmemory 0", ERROR_FAIL},
        {textf("REPLICAOF 127.0.0.1 %d", port_reserve()), "REPLICAOF NO ONE", ERROR_RETRY},
    };
    struct test_redis *redis = TEST_REDIS_START(0);
    expect_action(test_redis_try(redis, "EVALSHA %s 0", repeated("0", 40))->str, ERROR_NO_SCRIPT);
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        test_redis_command(redis, samples[i].cause);
        expect_action(test_redis_try(redis, "EVAL %s 1 key", write)->str, samples[i].action);
        test_redis_command(redis, samples[i].cure);
    }
}
