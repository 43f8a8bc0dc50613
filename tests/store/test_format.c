/*
 * What format 1 stored, byte for byte. Every later release must read it, so nothing here may be
 * changed to fit new code: a new format adds its own samples beside these.
 */
#include "base/crypto.h"
#include "base/text.h"
#include "store/redis/slots.h"
#include "tests/support/support.h"

#include <stdlib.h>

#define TOKEN "pinned-token"
#define CALLER "ec278cfd03325d13b15709aa0f3a6b8f"
#define TOKEN_HASH CALLER "82f3e57ed81f7e8110b23d14affc77d6"
#define SESSION_KEY "holdfast:session:" TOKEN_HASH
#define SESSION_TAG "9c509bcc0d3b2538"

/* Big-endian doubles. The samples' leases were captured with a ttl of 7 days, and end in 2109. */
#define ZERO "0000000000000000"
#define ONE "3ff0000000000000"
#define TWO "4000000000000000"
#define THREE "4008000000000000"
#define MINUS_ONE "bff0000000000000"
#define NEVER "4340000000000000"
#define WEEK "41c2064200000000"
#define ACQUIRED "427a2d5f514025aa"
#define ENDS "4290000000000000"
#define FENCE "4319904f1558a4c8"
#define FENCE_NUMBER "1798885938178354"

/* Held, not adopted, its times and fence, its instance, its ticket and its ttl. */
#define HELD "01 00" ENDS FENCE ACQUIRED ACQUIRED "'c5cb1b70bc0a0c31' 4070000000000000" WEEK
#define DASHES "'--------------------'"
#define ANCHOR DASHES DASHES DASHES DASHES

/* A field with a value goes in a hash, and one without in a sorted set. */
static const char *const samples[][3] = {
    {"holdfast:{200}:leases", "'#'", "01" FENCE ZERO},
    {"holdfast:{200}:leases", "'Ldeploy'",
     HELD "0012'solo-lease-0000001'" WEEK ONE "00 0000 0003'job'"},
    {"holdfast:{200}:index", ANCHOR},

    {"holdfast:{265}:leases", "'#'", "01" FENCE ZERO},
    {"holdfast:{265}:leases", "'Lmine' 01 '" CALLER "'",
     HELD "0012'private-lease-0001'" WEEK ONE "00 0010" CALLER "0000"},
    {"holdfast:{265}:index", ANCHOR},

    {"holdfast:{53}:leases", "'#'", "01" FENCE ZERO},
    {"holdfast:{53}:leases", "'Spool'",
     "00 00 01 00" THREE TWO ONE ZERO ZERO ZERO ZERO ENDS NEVER "0000 0000 0000"},
    {"holdfast:{53}:leases", "'rSpool' 00 'permit-lease-00001'",
     HELD "0012'permit-lease-00001'" WEEK TWO "00 0010" CALLER "0003'job'"},
    {"holdfast:{53}:index", ANCHOR},
    {"holdfast:{53}:index", "'Spool' 00 'c'" CALLER "'permit-lease-00001'"},
    {"holdfast:{53}:index", "'Spool' 00 'e'" ENDS "'permit-lease-00001'"},
    {"holdfast:{53}:index", "'Spool' 00 'f'" FENCE "'permit-lease-00001'"},

    {SESSION_KEY, "'m'",
     "01 01" MINUS_ONE MINUS_ONE "427a2d5f513fa000" SESSION_TAG ONE
     "403a000000000000" TWO SESSION_TAG "0006'user-7'"},
    {SESSION_KEY, "'\"cart\"'", "'[1.10,{}]'"},
    {SESSION_KEY, "'\"é\"'", "'\"x\"'"},
    {"holdfast:{267}:principals", "092081140b677b45dbe983b2f0d4ae02" SESSION_TAG TOKEN_HASH},
};

static struct test_redis *redis;
static struct instance *service;

/* Hex digits, and text in single quotes. */
static struct buffer bytes_of(const char *notation)
{
    struct buffer bytes = {0};
    buffer_add_text(&bytes, "");
    for (struct slice rest = slice_of(notation); rest.size;) {
        for (struct slice hex = slice_split(&rest, '\''); hex.size;) {
            require(text_add_from_hex(&bytes, slice_split(&hex, ' ')), "bad hex in %s", notation);
        }
        buffer_add(&bytes, slice_split(&rest, '\''));
    }
    keep(bytes.bytes);
    return bytes;
}

static void serve_samples(void)
{
    redis = TEST_REDIS_START(0);
    test_redis_command(redis, "SET holdfast:format 1");
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        struct buffer field = bytes_of(samples[i][1]);
        if (samples[i][2]) {
            struct buffer value = bytes_of(samples[i][2]);
            test_redis_command(redis, "HSET %s %b %b", samples[i][0], field.bytes, field.size,
                               value.bytes, value.size);
        } else {
            test_redis_command(redis, "ZADD %s 0 %b", samples[i][0], field.bytes, field.size);
        }
    }
    service = INSTANCE_START(.redis = redis->url);
}

TEST(every_bucket_keeps_its_tag)
{
    const char *tags = "";
    for (int bucket = 0; bucket < BUCKET_COUNT; bucket++) {
        tags = textf("%s%s", tags, bucket_tag(bucket));
    }
    char hex[2 * CRYPTO_DIGEST_SIZE + 1] = "";
    struct digest digest = crypto_sha256(slice_of(tags));
    text_to_hex(hex, digest.bytes, sizeof digest.bytes);
    ck_assert_str_eq(hex, "01626e8eb0ac9d3e4f71a1cac61e5bf04df415b4f7f52bbafe20c08600853f2f");
    ck_assert_str_eq(bucket_tag(bucket_of(slice_of("Ldeploy"))), "{200}");
}

TEST(a_stored_lock_is_still_held)
{
    serve_samples();
    expect_reply(HTTP(service, "GET", "/v1/locks/deploy"), 200,
                 "{'holders':[{'fence':" FENCE_NUMBER ",'mode':'exclusive','label':'job',"
                 "'acquired_at':'2027-01-02T10:32:18.178Z'}]}");
    expect_problem(HTTP(service, "POST", "/v1/locks/deploy/leases"), 409, "locked");
    expect_reply(
        HTTP(service, "PUT", "/v1/locks/deploy/leases/solo-lease-0000001?ttl=7d&label=job"), 200,
        "{'fence':" FENCE_NUMBER "}");
    expect_status(HTTP(service, "DELETE", "/v1/locks/deploy/leases/solo-lease-0000001"), 204);
    json_t *next = expect_reply(HTTP(service, "POST", "/v1/locks/deploy/leases"), 201, "{}");
    ck_assert_int_gt(member_integer(next, "fence"), strtoll(FENCE_NUMBER, NULL, 10));
}

TEST(a_stored_private_lock_is_still_its_callers)
{
    serve_samples();
    expect_reply(HTTP(service, "GET", "/v1/locks?prefix=mine"), 200,
                 "{'items':[{'name':'mine','caller':'" CALLER "'}]}");
    expect_reply(
        HTTP(service, "POST", "/v1/locks/mine/leases?per_caller&reentrant", .token = TOKEN), 201,
        "{'fence':" FENCE_NUMBER "}");
}

TEST(a_stored_semaphore_keeps_its_limit_and_its_holders)
{
    serve_samples();
    expect_reply(HTTP(service, "GET", "/v1/semaphores/pool"), 200,
                 "{'limit':3,'available':1,'holders':[{'fence':" FENCE_NUMBER ",'permits':2}]}");
    expect_problem(HTTP(service, "POST", "/v1/semaphores/pool/leases?permits=2"), 429,
                   "no_permits");
    expect_status(HTTP(service, "DELETE", "/v1/semaphores/pool/leases", .token = TOKEN), 204);
    expect_status(HTTP(service, "DELETE", "/v1/semaphores/pool"), 204);
    ck_assert_int_eq(test_redis_command(redis, "HLEN holdfast:{53}:leases")->integer, 1);
    ck_assert_int_eq(test_redis_command(redis, "ZCARD holdfast:{53}:index")->integer, 1);
}

TEST(a_stored_session_is_read_changed_and_logged_out)
{
    serve_samples();
    struct http_call *read = HTTP(service, "GET", "/v1/session", .token = TOKEN);
    expect_reply(read, 200,
                 "{'data':{'é':'x'},'principal':'user-7','ttl':-1,'max_age':-1,"
                 "'created_at':'2027-01-02T10:32:18.170Z'}");
    expect_contains(read->body.bytes, "\"cart\":[1.10,{}]");
    ck_assert_str_eq(http_call_header(read, "ETag"), "\"" SESSION_TAG ONE "\"");
    expect_status(HTTP(service, "DELETE", "/v1/session/data/%C3%A9", .token = TOKEN,
                       .headers = {"If-Match: " SESSION_TAG ONE}),
                  204);
    expect_contains(HTTP(service, "GET", "/v1/session", .token = TOKEN)->body.bytes,
                    "{\"cart\":[1.10,{}]}");
    expect_reply(HTTP(service, "DELETE", "/v1/principals/user-7/sessions"), 200, "{'deleted':1}");
    expect_problem(HTTP(service, "GET", "/v1/session", .token = TOKEN), 404, "no_session");
}

TEST(a_bucket_or_session_of_a_newer_format_is_refused_and_left_alone)
{
    serve_samples();
    test_redis_command(redis, "HSET holdfast:{200}:leases # %s", "\x7f-of-any-shape-and-length");
    test_redis_command(redis, "HSET " SESSION_KEY " m %s", "\x7f");
    struct http_call *calls[] = {
        HTTP(service, "DELETE", "/v1/locks/deploy/leases/solo-lease-0000001"),
        HTTP(service, "DELETE", "/v1/session", .token = TOKEN),
    };
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        expect_contains(expect_problem(calls[i], 503, "unavailable")->body.bytes, "newer holdfast");
    }
    ck_assert_int_eq(test_redis_command(redis, "HLEN holdfast:{200}:leases")->integer, 2);
    ck_assert_int_eq(test_redis_command(redis, "HLEN " SESSION_KEY)->integer, 3);
}
