/* What spans the shards of a Cluster, and slots that move. */
#include "tests/faults/locks.h"

enum {
    /* Enough for every shard to have some. */
    NAMES = 40,
    WAITERS = 12,
};

static struct deployment *deployment;
static struct instance *instances[2];

static void start(void)
{
    deployment = DEPLOYMENT_START(.topology = TOPOLOGY_CLUSTER);
    for (size_t i = 0; i < COUNT_OF(instances); i++) {
        instances[i] = deployment_add_instance(deployment, NULL);
    }
}

FIXTURE(.setup = start)

static void expect_on_every_shard(const char *pattern)
{
    for (int shard = 0; shard < deployment->shard_count; shard++) {
        require(test_redis_command(deployment_primary(deployment, shard)->redis, "KEYS %s", pattern)
                    ->elements,
                "shard %d has no %s", shard, pattern);
    }
}

/* Follows the cursor, in small pages. */
static json_t *list_all(const char *path)
{
    static json_t *items;
    json_decref(items);
    items = json_array();
    for (const char *query = ""; query;) {
        struct http_call *call = HTTP(instances[1], "GET", textf("%s?count=7%s", path, query));
        json_t *page = http_call_json(expect_status(call, 200));
        json_array_extend(items, member(page, "items"));
        const char *cursor = json_string_value(member(page, "cursor"));
        query = cursor ? textf("&cursor=%s", percent_encoded(cursor)) : NULL;
    }
    return items;
}

TEST(a_list_has_each_name_of_every_shard_once)
{
    for (int i = 0; i < NAMES; i++) {
        take_lock(instances[0], textf("name-%d", i));
    }
    expect_on_every_shard("*:leases");
    json_t *items = list_all("/v1/locks");
    ck_assert_uint_eq(json_array_size(items), NAMES);
    const char *text = keep(json_dumps(items, 0));
    for (int i = 0; i < NAMES; i++) {
        expect_contains(text, textf("\"name-%d\"", i));
    }
}

static bool has_published(const struct node *node)
{
    return *test_redis_info(node->redis, "cmdstat_spublish") ||
           *test_redis_info(node->redis, "cmdstat_publish");
}

TEST(a_release_on_any_shard_wakes_a_waiter_on_another_instance)
{
    for (int i = 0; i < NAMES; i++) {
        const char *name = textf("name-%d", i);
        struct held lock = take_lock(instances[0], name);
        struct http_call *waiter =
            HTTP_START(instances[1], "POST", acquire_path(name, "wait=forever"));
        WAIT_UNTIL(lock_count(instances[0], name, "waiting") == 1);
        expect_released(instances[0], lock);
        ck_assert_int_gt(held_from(waiter).fence, lock.fence);
    }
    for (int shard = 0; shard < deployment->shard_count; shard++) {
        /* Polling alone would get the waiters their locks too, only later. */
        const struct node *primary = deployment_primary(deployment, shard);
        ck_assert(has_published(primary));
        expect_contains(test_redis_command(primary->redis, "CLIENT LIST TYPE pubsub")->str,
                        "name=holdfast");
    }
}

TEST(sessions_rotate_and_log_out_across_shards)
{
    const char *ids[NAMES];
    for (int i = 0; i < NAMES; i++) {
        const char *old = textf("token-%d", i);
        expect_status(HTTP(instances[0], "POST", "/v1/session", .token = old,
                           .body = jsonf("{'principal':'ann','data':{'n':%d}}", i)),
                      201);
        struct http_call *rotation = HTTP(instances[1], "POST", "/v1/session/rotate", .token = old);
        ids[i] = member_text(http_call_json(expect_status(rotation, 200)), "id");
        expect_problem(HTTP(instances[0], "GET", "/v1/session", .token = old), 404, "no_session");
        expect_reply(HTTP(instances[0], "GET", "/v1/session", .token = ids[i]), 200,
                     "{'principal':'ann','data':{'n':%d}}", i);
    }
    expect_on_every_shard("*:session:*");
    ck_assert_uint_eq(json_array_size(list_all("/v1/principals/ann/sessions")), NAMES);
    expect_reply(HTTP(instances[0], "DELETE", "/v1/principals/ann/sessions"), 200, "{'deleted':%d}",
                 NAMES);
    for (int i = 0; i < NAMES; i++) {
        expect_problem(HTTP(instances[1], "GET", "/v1/session", .token = ids[i]), 404,
                       "no_session");
    }
}

/* Gives calls in the background their turn at each stage of the move. */
static void move_under_load(int slot, const char *method, const char *path)
{
    struct slot_move move = deployment_begin_move(deployment, slot);
    struct http_call *calls[WAITERS];
    size_t count = 0;
    do {
        calls[count] = HTTP_START(instances[count % 2], method, path, .token = "t");
    } while (++count < WAITERS && deployment_move_key(move));
    deployment_finish_move(deployment, move);
    while (count > 0) {
        expect_status(calls[--count], 200);
    }
}

TEST(a_queue_keeps_its_order_while_its_slot_moves)
{
    struct held lock = take_lock(instances[0], "job");
    int slot = deployment_slot_of_first(deployment, "*:leases");
    struct http_call *waiters[WAITERS];
    for (int i = 0; i < WAITERS; i++) {
        waiters[i] =
            HTTP_START(instances[i % 2], "POST", acquire_path("job", "wait=forever&ttl=1h"));
        WAIT_UNTIL(lock_count(instances[0], "job", "waiting") == i + 1);
    }
    for (int i = 0; i < WAITERS; i++) {
        move_under_load(slot, "POST", textf("%s/renew", lock.path));
        expect_locked(instances[i % 2], "job");
        require(!waiters[i]->done, "%s", http_call_describe(waiters[i]));

        /* The hand-off happens in the middle of a move, at a different stage each time. */
        struct slot_move move = deployment_begin_move(deployment, slot);
        for (int moved = 0; moved < i % 3; moved++) {
            deployment_move_key(move);
        }
        struct http_call *release = HTTP_START(instances[i / 2 % 2], "DELETE", lock.path);
        wait_for_ms(i % 4 * 10);
        deployment_finish_move(deployment, move);
        expect_status(release, 204);
        struct held next = held_from(waiters[i]);
        ck_assert_int_gt(next.fence, lock.fence);
        lock = next;
    }
}

TEST(a_session_is_served_from_the_node_that_is_importing_it)
{
    expect_status(HTTP(instances[0], "POST", "/v1/session", .token = "t"), 201);
    struct slot_move move =
        deployment_begin_move(deployment, deployment_slot_of_first(deployment, "*:session:*"));
    ck_assert(deployment_move_key(move));
    expect_status(HTTP(instances[0], "PUT", "/v1/session/data/a", .token = "t", .body = "1"), 204);
    expect_contains(test_redis_info(move.target->redis, "cmdstat_asking"), "calls=");
    deployment_finish_move(deployment, move);
    expect_reply(HTTP(instances[1], "GET", "/v1/session", .token = "t"), 200, "{'data':{'a':1}}");
}
