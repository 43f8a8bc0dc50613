/* Who the caller is. */
#include "tests/api/leases.h"
#include "tests/api/sessions.h"

#include "base/crypto.h"
#include "base/text.h"

API_FIXTURE

#define expect_caller(to, who, ...)                                                                \
    expect_reply(GET(to, SESSION, .headers = {__VA_ARGS__}), 200, "{'data':{'who':'%s'}}", who)

static void create_sessions_for(const char *const *names)
{
    for (; *names; names++) {
        create_session(*names, "{'data':{'who':'%s'}}", *names);
    }
}

TEST(all_four_sources_name_the_same_caller)
{
    create_sessions_for(ARGS("ann"));
    const char *headers[] = {
        "Authorization: Bearer ann",
        "authorization: bEARER   ann ",
        "Authorization: ann",
        "X-Session-Id: ann",
        "x-auth-token: ann",
        "Cookie: SESSION=ann",
        "Cookie: XSESSION=bob; SESSION=ann; theme=dark",
    };
    granted(POST(one, LOCK "/leases", .token = "ann"));
    for (size_t i = 0; i < COUNT_OF(headers); i++) {
        expect_caller(two, "ann", headers[i]);
        granted(POST(two, LOCK "/leases?reentrant", .headers = {headers[i]}));
    }
    expect_no_session(GET(one, SESSION, .token = "Ann"));
}

TEST(the_first_source_that_is_present_wins)
{
    create_sessions_for(ARGS("a", "b", "c", "d"));
    const char *cookie = "Cookie: SESSION=d";
    expect_caller(one, "a", cookie, "X-Auth-Token: c", "X-Session-Id: b", "Authorization: a");
    expect_caller(one, "b", cookie, "X-Auth-Token: c", "X-Session-Id: b");
    expect_caller(one, "c", cookie, "X-Auth-Token: c");
    expect_no_session(GET(one, SESSION, .token = "unknown", .headers = {cookie}));
}

TEST(an_empty_token_is_nobody)
{
    const char *headers[] = {NULL,
                             "Authorization: Bearer ",
                             "Authorization: Bearer",
                             "X-Session-Id;",
                             "Cookie: SESSION=",
                             "Cookie: other=1"};
    for (size_t i = 0; i < COUNT_OF(headers); i++) {
        expect_problem(GET(one, SESSION, .headers = {headers[i]}), 401, "identity_required");
    }
    expect_problem(DELETE(one, SESSION), 401, "identity_required");
    expect_problem(PUT(one, SESSION "/data/n", .body = "1"), 401, "identity_required");
}

TEST(a_planted_cookie_cannot_fix_a_new_sessions_id)
{
    json_t *created =
        expect_reply(POST(one, SESSION, .headers = {"Cookie: SESSION=planted"}), 201, "{}");
    expect_no_session(GET(one, SESSION, .headers = {"Cookie: SESSION=planted"}));
    expect_session(member_text(created, "id"), "{}");
}

TEST(the_header_and_the_cookie_can_have_other_names)
{
    create_sessions_for(ARGS("ann", "bob"));
    struct instance *renamed =
        API_START(.flags = ARGS("--token-header", "X-User-Token", "--session-cookie", "sid"));
    expect_caller(renamed, "ann", "Authorization: Bearer bob", "x-user-token: Bearer ann");
    expect_caller(renamed, "ann", "Authorization: Bearer bob", "Cookie: SESSION=bob; sid=ann");
}

TEST(a_long_token_is_a_key_like_any_other)
{
    const char *token = textf("%sA", repeated("eyJ.", 2000));
    create_session(token, "{}");
    expect_session(token, "{}");
    const char *cookies = textf("Cookie: other=%s; SESSION=%s", repeated("x", 2500), token);
    expect_status(GET(one, SESSION, .headers = {cookies}), 200);
    expect_no_session(GET(one, SESSION, .token = textf("%sB", repeated("eyJ.", 2000))));
}

TEST(redis_sees_only_the_hash_of_a_token)
{
    const char *token = "the-secret-token";
    create_session(token, "{'data':{'n':'visible-value'},'principal':'u7'}");
    granted(POST(one, LOCK "/leases?per_caller", .token = token));
    granted(POST(one, LOCK "/leases?reentrant", .token = token));

    char hex[2 * CRYPTO_DIGEST_SIZE + 1] = "";
    text_to_hex(hex, crypto_sha256(slice_of(token)).bytes, CRYPTO_DIGEST_SIZE);
    const char *stored = api_stored();
    expect_contains(stored, textf("%s:session:%s", api_prefix, hex));
    expect_contains(stored, "visible-value");
    expect_contains(stored, "door");
    expect_lacks(stored, token);
}
