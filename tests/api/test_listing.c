/* Inspecting and listing, and the names that they show. */
#include "tests/api/leases.h"

#include <time.h>

API_FIXTURE

TEST(an_idle_lock_has_no_holders)
{
    expect_state(LOCK, "{'name':'door','holders':[],'holding':0,'waiting':0,'cursor':null}");
    expect_json(api_collect_pages("/v1/locks?count=100", "items", 100), "[]");
}

TEST(inspect_shows_the_holder_but_never_its_lease_id, BOTH_KINDS)
{
    const char *resource = single_slot(_i);
    time_t before = time(NULL);
    struct lease lease = granted(POST(one, leases_of(resource, ""), .token = "secret-token",
                                      .body = "{\"ttl\":600,\"label\":\"<b>\\\"é\\\\\"}"));
    wait_for(two, resource, "wait=forever");

    json_t *state = expect_state(resource, "{'holding':1,'waiting':%d}", has_queue(resource));
    ck_assert_int_eq(member_integer(state, "holders.0.fence"), lease.fence);
    ck_assert_str_eq(member_text(state, "holders.0.label"), "<b>\"é\\");
    expect_time_left(state, "holders.0.expires_in", 600);
    struct tm acquired = {0};
    ck_assert(strptime(member_text(state, "holders.0.acquired_at"), "%FT%T", &acquired));
    ck_assert(timegm(&acquired) >= before && timegm(&acquired) <= time(NULL) + 1);

    const char *shown = textf("%s%s", GET(one, resource)->body.bytes,
                              GET(one, _i ? "/v1/semaphores" : "/v1/locks")->body.bytes);
    expect_lacks(shown, lease.id);
    expect_lacks(shown, "secret-token");
}

TEST(holders_come_in_pages_in_fence_order, BOTH_KINDS)
{
    const char *resource = _i ? POOL : LOCK;
    int64_t fences[120];
    for (size_t i = 0; i < COUNT_OF(fences); i++) {
        /* Later leases end sooner, so that the order of expiry is no help. */
        const char *query = textf("%s&ttl=%zu", _i ? "limit=200" : "mode=shared", 1000 - i);
        fences[i] = acquire(one, resource, query).fence;
    }
    json_t *first_page = expect_state(resource, "{'holding':120}");
    ck_assert_uint_eq(json_array_size(member(first_page, "holders")), 100);
    json_t *items = api_collect_pages(_i ? "/v1/semaphores?" : "/v1/locks?", "items", 100);
    ck_assert_uint_eq(json_array_size(member(items, "0.holders")), 10);

    json_t *holders = api_collect_pages(textf("%s?count=7", resource), "holders", 7);
    ck_assert_uint_eq(json_array_size(holders), COUNT_OF(fences));
    for (size_t i = 0; i < COUNT_OF(fences); i++) {
        ck_assert_int_eq(member_integer(json_array_get(holders, i), "fence"), fences[i]);
    }
}

TEST(paging_does_not_skip_holders_that_share_a_fence)
{
    for (int i = 0; i < 5; i++) {
        granted(POST(one, LOCK "/leases?reentrant", .token = "ann"));
    }
    ck_assert_uint_eq(json_array_size(api_collect_pages(LOCK "?count=2", "holders", 2)), 5);
}

/* The names on all pages, as the keys of an object. None may come twice. */
static json_t *list_names(const char *query, size_t count)
{
    json_t *items = api_collect_pages(textf("%s&count=%zu", query, count), "items", count);
    json_t *names = keep(json_object());
    for (size_t i = 0; i < json_array_size(items); i++) {
        json_object_set_new(names, member_text(json_array_get(items, i), "name"), json_true());
    }
    ck_assert_uint_eq(json_object_size(names), json_array_size(items));
    return names;
}

TEST(a_list_gives_each_name_once_whatever_the_page_size)
{
    for (int i = 0; i < 150; i++) {
        acquire(one, textf("/v1/locks/%s-%d", i % 3 ? "job" : "user", i), "ttl=1h");
    }
    ck_assert_uint_eq(json_object_size(list_names("/v1/locks?prefix=", 1000)), 150);
    ck_assert_uint_eq(json_object_size(list_names("/v1/locks?prefix=", 7)), 150);
    ck_assert_uint_eq(json_object_size(list_names("/v1/locks?prefix=user-", 1)), 50);
    ck_assert_uint_eq(json_object_size(list_names("/v1/locks?prefix=User", 10)), 0);
    ck_assert_uint_eq(json_object_size(list_names("/v1/semaphores?prefix=", 10)), 0);
}

TEST(a_list_leaves_out_what_has_ended_and_keeps_configured_semaphores)
{
    configure_pool(2);
    acquire(one, "/v1/locks/kept", "");
    release(one, acquire(one, "/v1/locks/released", ""));
    acquire(one, "/v1/locks/expired", "ttl=400ms");
    acquire(one, "/v1/semaphores/expired", "limit=1&ttl=400ms");
    wait_for_ms(410);
    expect_json(api_collect_pages("/v1/locks?", "items", 100), "[{'name':'kept','holding':1}]");
    expect_json(api_collect_pages("/v1/semaphores?", "items", 100),
                "[{'name':'pool','limit':2,'available':2}]");
}

TEST(any_printable_text_is_a_name_of_its_own)
{
    const char *names[] = {
        "a",
        "A",
        "a/b",
        "a b",
        "a+b",
        "a%2Fb",
        "a*",
        "a?",
        "[a]",
        "{a}",
        "}a",
        "{}",
        ".",
        "..",
        "leases",
        "a\"b\\",
        "a:",
        "a#b&c",
        "日本",
        "🔒",
        "a\u00e9",
        "ae\u0301",
        repeated("x", 256),
        repeated("é", 128),
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *resource = textf("/v1/locks/%s", percent_encoded(names[i]));
        struct http_call *reply = expect_status(POST(one, leases_of(resource, "")), 201);
        ck_assert_str_eq(member_text(http_call_json(reply), "name"), names[i]);
        expect_status(POST(two, textf("%s/renew", http_call_header(reply, "Location"))), 200);
    }
    json_t *listed = list_names("/v1/locks?prefix=", 100);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        require(json_object_get(listed, names[i]), "%s is not listed", names[i]);
    }
    ck_assert_uint_eq(json_object_size(list_names("/v1/locks?prefix=a*", 100)), 1);
    ck_assert_uint_eq(json_object_size(list_names("/v1/locks?prefix=%5B", 100)), 1);
    ck_assert_uint_eq(json_object_size(list_names("/v1/locks?prefix=%E6%97%A5", 100)), 1);
}

TEST(different_spellings_of_one_name_are_one_lock)
{
    expect_reply(POST(one, "/v1/locks/a+b%2fc/leases"), 201, "{'name':'a+b/c'}");
    expect_busy(POST(one, "/v1/locks/%61%2Bb%2Fc/leases"));
}

TEST(key_prefixes_keep_services_on_one_redis_apart)
{
    acquire(one, LOCK, "");
    expect_status(POST(one, "/v1/session", .token = "ann"), 201);
    api_prefix = textf("%s-other", api_prefix);
    struct instance *other = API_START(0);
    expect_reply(GET(other, LOCK), 200, "{'holding':0}");
    acquire(other, LOCK, "");
    expect_problem(GET(other, "/v1/session", .token = "ann"), 404, "no_session");
}
