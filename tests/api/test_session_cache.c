/* The copies that an instance keeps of sessions: used when they can be, and never stale. */
#include "tests/api/sessions.h"

API_FIXTURE

#define ANN .token = "ann"
#define CACHE_BYTES "holdfast_session_cache_bytes"

static const char *const lifetimes[] = {"'ttl':60", "'ttl':-1", "'max_age':60"};

/* Runs a script on the session's key, wherever that is. */
static void alter_in_redis(const char *script)
{
    int found = 0;
    DEPLOYMENT_EACH (node, api_redis) {
        redisReply *keys = node->role == NODE_PRIMARY
                               ? test_redis_command(node->redis, "KEYS %s:session:*", api_prefix)
                               : NULL;
        if (keys && keys->elements) {
            found +=
                (int)test_redis_command(node->redis, "EVAL %s 1 %s", script, keys->element[0]->str)
                    ->integer;
        }
    }
    ck_assert_int_eq(found, 1);
}

TEST(a_read_sees_each_change_made_through_another_instance, .rounds = 2 * COUNT_OF(lifetimes))
{
    const char *path = _i % 2 ? PEEK : SESSION;
    create_session("ann", "{'data':{'v':0},%s}", lifetimes[_i / 2]);
    for (int value = 0; value < 3; value++) {
        expect_reply(GET(two, path, ANN), 200, "{'data':{'v':%d}}", value);
        expect_reply(GET(two, path, ANN), 200, "{'data':{'v':%d}}", value);
        ck_assert_double_gt(instance_metric(two, CACHE_BYTES), 0);
        expect_status(PUT(one, SESSION "/data/v", ANN, .body = textf("%d", value + 1)), 204);
    }
    expect_status(DELETE(one, SESSION, ANN), 204);
    create_session("ann", "{'data':{'v':'new'}}");
    expect_reply(GET(two, path, ANN), 200, "{'data':{'v':'new'}}");
    expect_status(DELETE(one, SESSION, ANN), 204);
    expect_no_session(GET(two, path, ANN));
    ck_assert_double_eq(instance_metric(two, CACHE_BYTES), 0);
}

TEST(a_read_from_a_copy_restarts_the_timer_and_shows_a_new_ttl)
{
    create_session("ann", "{'data':{'v':1},'ttl':60}");
    expect_status(GET(two, SESSION, ANN), 200);
    expect_status(POST(one, SESSION "/touch", ANN, .body = jsonf("{'ttl':900}")), 204);
    expect_reply(GET(two, SESSION, ANN), 200, "{'data':{'v':1},'ttl':900}");
    alter_in_redis("return redis.call('EXPIRE', KEYS[1], 30)");
    expect_status(GET(two, SESSION, ANN), 200);
    ck_assert_double_gt(json_number_value(member(expect_session("ann", "{}"), "expires_in")), 800);
}

TEST(the_data_comes_from_the_copy_while_the_version_stands, .rounds = COUNT_OF(lifetimes))
{
    create_session("ann", "{'data':{'v':1},%s}", lifetimes[_i]);
    expect_status(GET(two, SESSION, ANN), 200);
    alter_in_redis("redis.call('HSET', KEYS[1], '\"v\"', '2') "
                   "return redis.call('HDEL', KEYS[1], 'c')");
    expect_reply(GET(two, SESSION, ANN), 200, "{'data':{'v':1}}");
    expect_reply(GET(one, SESSION, ANN), 200, "{'data':{'v':2}}");
}

TEST(a_write_that_redis_lost_shares_no_version_with_a_later_one)
{
    create_session("ann", "{'data':{'v':0}}");
    alter_in_redis("return redis.call('HSET', KEYS[1], 'saved', redis.call('HGET', KEYS[1], 'm'))");
    const char *lost = etag_of(PUT(one, SESSION "/data/v", ANN, .body = "1"));
    expect_reply(GET(two, SESSION, ANN), 200, "{'data':{'v':1}}");
    alter_in_redis("redis.call('HSET', KEYS[1], 'm', redis.call('HGET', KEYS[1], 'saved')) "
                   "return redis.call('HDEL', KEYS[1], 'saved')");
    ck_assert_str_ne(etag_of(PUT(one, SESSION "/data/v", ANN, .body = "2")), lost);
    expect_reply(GET(two, SESSION, ANN), 200, "{'data':{'v':2}}");
}

TEST(copies_stay_within_their_memory, .rounds = 2)
{
    int most_bytes = _i * 8192;
    struct instance *small = API_START(.flags = ARGS("--session-cache", textf("%d", most_bytes)));
    for (int pass = 0; pass < 2; pass++) {
        for (int user = 0; user < 24; user++) {
            const char *token = textf("user-%d", user);
            const char *value = textf("%0*d", 100 * user + 1, user);
            if (pass == 0) {
                create_session(token, "{'data':{'v':'%s'}}", value);
            }
            expect_reply(GET(small, SESSION, .token = token), 200, "{'data':{'v':'%s'}}", value);
            ck_assert_double_le(instance_metric(small, CACHE_BYTES), most_bytes);
        }
    }
    ck_assert_double_ge(instance_metric(small, CACHE_BYTES), most_bytes / 2.0);
}
