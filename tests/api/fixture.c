#include "tests/api/fixture.h"

#include "tests/api/transcript.h"

#include <stdlib.h>

struct instance *one;
struct instance *two;
struct deployment *api_redis;
const char *api_prefix;

const char *api_topology(void)
{
    const char *name = getenv("HOLDFAST_TEST_TOPOLOGY");
    return name && *name ? name : "single";
}

bool locks_have_queue(void)
{
    return !slice_starts_with(slice_of(api_topology()), "redlock");
}

bool on_plain_single_redis(void)
{
    return strcmp(api_topology(), "single") == 0;
}

void api_shared_setup(void)
{
    transcript_start_checker();
    api_redis = deployment_start_named(api_topology());
}

void api_setup(void)
{
    api_prefix = textf("test-%lld", (long long)clock_now_us());
    transcript_begin();
}

void api_setup_with_instances(void)
{
    api_setup();
    one = API_START(.no_wait = true);
    two = API_START(0);
    instance_wait_ready(one);
}

void api_teardown(void)
{
    http_call_hang_up_all();
    const char *disagreements = transcript_check();
    require(!*disagreements, "replies disagree with openapi.yaml:\n%s", disagreements);
}

struct instance *api_start(const struct instance_options *options)
{
    struct instance_options own = *options;
    own.flags = args_join(deployment_flags(api_redis), options->flags);
    own.flags = args_join(own.flags, ARGS("--key-prefix", api_prefix, "--restart-grace", "0"));
    return instance_start(&own);
}

static void add_strings(struct buffer *out, const redisReply *reply)
{
    if (reply->type == REDIS_REPLY_STRING) {
        for (size_t i = 0; i < (size_t)reply->len; i++) {
            buffer_add(out, reply->str[i] ? slice_make(reply->str + i, 1) : slice_of(" "));
        }
        buffer_add_char(out, '\n');
    }
    for (size_t i = 0; reply->type == REDIS_REPLY_ARRAY && i < reply->elements; i++) {
        add_strings(out, reply->element[i]);
    }
}

/* The names of this test's keys on one node. */
static redisReply *keys_on(const struct node *node)
{
    static redisReply none;
    bool is_original = node->role == NODE_PRIMARY || node->role == NODE_REDLOCK;
    return is_original ? test_redis_command(node->redis, "KEYS %s:*", api_prefix) : &none;
}

const char *api_stored(void)
{
    static const char *const read_any_type =
        "local commands = {string = {'GET'}, hash = {'HGETALL'}, zset = {'ZRANGE', 0, -1}} "
        "local command = commands[redis.call('TYPE', KEYS[1]).ok] "
        "return command and redis.call(command[1], KEYS[1], unpack(command, 2))";
    struct buffer text = {0};
    buffer_extend(&text, 0);
    DEPLOYMENT_EACH (node, api_redis) {
        redisReply *keys = keys_on(node);
        for (size_t i = 0; i < keys->elements; i++) {
            add_strings(&text, keys->element[i]);
            add_strings(&text, test_redis_command(node->redis, "EVAL %s 1 %s", read_any_type,
                                                  keys->element[i]->str));
        }
    }
    return keep(text.bytes);
}

size_t api_most_keys_on_a_node(void)
{
    size_t most = 0;
    DEPLOYMENT_EACH (node, api_redis) {
        size_t count = keys_on(node)->elements;
        most = count > most ? count : most;
    }
    return most;
}

json_t *api_collect_pages(const char *path, const char *list, size_t most_per_page)
{
    json_t *all = keep(json_array());
    const char *next = path;
    for (int pages = 0; next; pages++) {
        require(pages < 2000, "%s has no last page", path);
        json_t *page = http_call_json(expect_status(GET(one, next), 200));
        ck_assert_uint_le(json_array_size(member(page, list)), most_per_page);
        json_array_extend(all, member(page, list));
        const char *cursor = json_string_value(member(page, "cursor"));
        next = cursor ? textf("%s&cursor=%s", path, percent_encoded(cursor)) : NULL;
    }
    return all;
}

void expect_time_left_at(struct place place, json_t *json, const char *path, double seconds)
{
    double left = json_number_value(member_at(place, json, path, "number"));
    /* RedLock also keeps back an allowance for the drift of clocks. */
    double least = seconds * 0.98 - (double)WAIT_PATIENCE_MS / 1000;
    if (left > seconds || left < least || left < 0) {
        fail_at(place, "expected %s to be just under %g, but it is %g", path, seconds, left);
    }
}
