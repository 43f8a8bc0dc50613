/* Dapr's lock API. */
#include "tests/api/leases.h"

API_FIXTURE

#define DAPR_LOCK "/v1.0-alpha1/lock/store"
#define DAPR_UNLOCK "/v1.0-alpha1/unlock/any-other-store"

static struct http_call *lock(struct instance *to, const char *owner, int seconds)
{
    return POST(to, DAPR_LOCK,
                .body = jsonf("{'resourceId':'door','lockOwner':'%s','expiryInSeconds':%d,"
                              "'metadata':{'unknown':true}}",
                              owner, seconds));
}

static struct http_call *unlock(struct instance *to, const char *owner)
{
    return POST(to, DAPR_UNLOCK, .body = jsonf("{'resourceId':'door','lockOwner':'%s'}", owner));
}

TEST(only_the_owner_unlocks_and_nobody_locks_twice)
{
    expect_reply(unlock(one, "ann"), 200, "{'status':1}");
    expect_reply(lock(one, "ann", 600), 200, "{'success':true}");
    expect_reply(lock(two, "ann", 600), 200, "{'success':false}");
    expect_reply(lock(two, "bob", 600), 200, "{'success':false}");
    expect_reply(unlock(two, "bob"), 200, "{'status':2}");
    expect_reply(unlock(two, "ann"), 200, "{'status':0}");
    expect_reply(unlock(one, "ann"), 200, "{'status':1}");
    expect_reply(lock(one, "bob", 600), 200, "{'success':true}");
}

TEST(they_are_the_same_locks_as_the_native_ones)
{
    struct lease native = acquire(one, LOCK, "");
    expect_reply(lock(two, "ann", 600), 200, "{'success':false}");
    expect_reply(unlock(two, "ann"), 200, "{'status':2}");
    release(one, native);

    expect_reply(lock(two, "ann", 600), 200, "{'success':true}");
    expect_time_left(inspect(LOCK), "holders.0.expires_in", 600);
    struct http_call *waiter = wait_for(one, LOCK, "wait=forever");
    expect_reply(unlock(two, "ann"), 200, "{'status':0}");
    granted(waiter);
}

TEST(a_lock_expires_after_its_seconds)
{
    struct http_call *first = lock(one, "ann", 1);
    expect_reply(first, 200, "{'success':true}");
    WAIT_UNTIL(strstr(lock(two, "bob", 60)->body.bytes, "true"));
    expect_not_before(clock_now_ms(), first->started_ms + 1000);
    expect_reply(unlock(one, "ann"), 200, "{'status':2}");
}

TEST(a_malformed_request_is_refused_in_daprs_form)
{
    static const struct {
        const char *path, *body, *culprit;
    } cases[] = {
        {DAPR_LOCK, "{'lockOwner':'a','expiryInSeconds':5}", "resourceId"},
        {DAPR_LOCK, "{'resourceId':'','lockOwner':'a','expiryInSeconds':5}", "resourceId"},
        {DAPR_LOCK, "{'resourceId':'door','lockOwner':'','expiryInSeconds':5}", "lockOwner"},
        {DAPR_LOCK, "{'resourceId':'door','lockOwner':'a'}", "expiryInSeconds"},
        {DAPR_LOCK, "{'resourceId':'door','lockOwner':'a','expiryInSeconds':0}", "expiryInSeconds"},
        {DAPR_LOCK, "{'resourceId':'door','lockOwner':'a','expiryInSeconds':-1}",
         "expiryInSeconds"},
        {DAPR_LOCK, "{'resourceId':", "line 1"},
        {DAPR_UNLOCK, "{'resourceId':'door'}", "lockOwner"},
        {DAPR_UNLOCK, "{'resourceId':7,'lockOwner':'a'}", "resourceId"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json_t *error = expect_reply(POST(one, cases[i].path, .body = jsonf("%s", cases[i].body)),
                                     400, "{'errorCode':'ERR_MALFORMED_REQUEST'}");
        expect_contains(member_text(error, "message"), cases[i].culprit);
    }
    ck_assert_int_eq(count_holding(LOCK), 0);
}

TEST(the_calls_that_sdks_make_at_start_up_are_answered)
{
    expect_status(GET(one, "/v1.0/healthz"), 204);
    expect_status(GET(one, "/v1.0/healthz/outbound"), 204);
    expect_reply(GET(one, "/v1.0/metadata"), 200, "{}");
}
