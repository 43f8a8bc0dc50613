/* Creating, reading, writing and ending a session. */
#include "tests/api/sessions.h"

API_FIXTURE

#define ANN .token = "ann"
#define BODY(...) .body = jsonf(__VA_ARGS__)

TEST(a_session_made_through_one_instance_is_read_through_another)
{
    expect_no_session(GET(one, SESSION, ANN));
    struct http_call *created = create_session("ann", "{'data':{'cart':[1]},'principal':'u7'}");
    struct http_call *read = GET(two, SESSION, ANN);
    json_t *session =
        expect_reply(read, 200, "{'data':{'cart':[1]},'principal':'u7','ttl':7200,'max_age':-1}");
    expect_time_left(session, "expires_in", 7200);
    expect_json(http_call_json(created), "{'data':{'cart':[1]},'created_at':'%s'}",
                member_text(session, "created_at"));
    ck_assert_str_eq(etag_of(read), etag_of(created));
    expect_no_session(GET(one, SESSION, .token = "bob"));
}

TEST(without_an_identity_create_generates_an_id)
{
    struct http_call *created = POST(one, SESSION);
    const char *id = member_text(expect_reply(created, 201, "{'principal':null}"), "id");
    ck_assert_uint_ge(strlen(id), 32);
    ck_assert_str_eq(http_call_header(created, "X-Session-Id"), id);
    ck_assert_uint_eq(count_attributes(expect_session(id, "{}")), 0);
    ck_assert_str_ne(member_text(http_call_json(POST(two, SESSION)), "id"), id);
}

TEST(create_never_overwrites)
{
    create_session("ann", "{'data':{'n':1}}");
    expect_problem(POST(two, SESSION, ANN, BODY("{'data':{'n':2}}")), 409, "already_exists");
    expect_session("ann", "{'data':{'n':1}}");
}

TEST(of_creates_that_race_exactly_one_wins)
{
    struct http_call *calls[10];
    for (int i = 0; i < 10; i++) {
        calls[i] = RACE(i % 2 ? one : two, "POST", SESSION, ANN,
                        BODY("{'data':{'by':%d},'principal':'u%d'}", i, i));
    }
    int winner = -1;
    for (int i = 0; i < 10; i++) {
        if (http_call_wait(calls[i])->status == 201) {
            ck_assert_int_eq(winner, -1);
            winner = i;
        } else {
            expect_problem(calls[i], 409, "already_exists");
        }
    }
    expect_session("ann", "{'data':{'by':%d},'principal':'u%d'}", winner, winner);
}

TEST(put_replaces_the_data_and_leaves_the_settings)
{
    create_session("ann", "{'data':{'a':1,'b':2},'principal':'u7','ttl':'1h'}");
    expect_reply(PUT(one, SESSION, ANN, BODY("{'data':{'c':null}}")), 200, "{'data':{'c':null}}");
    json_t *session = expect_session("ann", "{'data':{'c':null},'principal':'u7','ttl':3600}");
    ck_assert_uint_eq(count_attributes(session), 1);

    expect_status(PUT(one, SESSION, ANN, BODY("{'data':{},'principal':'u8','ttl':60}")), 200);
    ck_assert_uint_eq(count_attributes(expect_session("ann", "{'principal':'u8','ttl':60}")), 0);
}

TEST(patch_replaces_and_removes_only_the_attributes_it_names)
{
    create_session("ann", "{'data':{'kept':1,'gone':2,'deep':{'x':1}},'principal':'u7'}");
    const char *wanted = "{'data':{'kept':1,'new':3,'deep':{'y':null}},'principal':'u7'}";
    expect_reply(PATCH(one, SESSION, ANN,
                       BODY("{'data':{'gone':null,'never':null,'new':3,'deep':{'y':null}}}")),
                 200, "%s", wanted);
    json_t *session = expect_session("ann", "%s", wanted);
    ck_assert_uint_eq(count_attributes(session), 3);
    ck_assert_uint_eq(json_object_size(member(session, "data.deep")), 1);

    expect_status(PATCH(one, SESSION, ANN, BODY("{'ttl':'5m','principal':null}")), 200);
    expect_session("ann", "{'data':{'kept':1},'ttl':300,'principal':null}");
}

TEST(one_attribute_is_read_written_and_removed_by_itself)
{
    create_session("ann", "{'data':{'other':1}}");
    expect_problem(GET(one, SESSION "/data/cart", ANN), 404, "no_attribute");
    expect_status(PUT(one, SESSION "/data/cart", ANN, BODY("['book']")), 204);
    expect_reply(GET(two, SESSION "/data/cart", ANN), 200, "['book']");
    expect_session("ann", "{'data':{'other':1,'cart':['book']}}");

    expect_status(DELETE(one, SESSION "/data/cart", ANN), 204);
    expect_status(DELETE(one, SESSION "/data/cart", ANN), 204);
    ck_assert_uint_eq(count_attributes(expect_session("ann", "{'data':{'other':1}}")), 1);
}

TEST(writes_to_different_attributes_at_the_same_moment_are_all_kept)
{
    create_session("ann", "{}");
    struct http_call *calls[40];
    for (int i = 0; i < 40; i++) {
        struct instance *to = i % 2 ? one : two;
        calls[i] = i % 3 ? RACE(to, "PATCH", SESSION, ANN, BODY("{'data':{'a%d':%d}}", i, i))
                         : RACE(to, "PUT", textf(SESSION "/data/a%d", i), ANN, BODY("%d", i));
    }
    for (int i = 0; i < 40; i++) {
        expect_status(calls[i], i % 3 ? 200 : 204);
    }
    json_t *session = expect_session("ann", "{}");
    for (int i = 0; i < 40; i++) {
        expect_json(session, "{'data':{'a%d':%d}}", i, i);
    }
}

static const struct {
    const char *method, *path, *body;
    int status;
} writes[] = {
    {"PUT", SESSION, "{\"data\":{\"n\":1}}", 200},
    {"PATCH", SESSION, "{\"data\":{\"n\":2}}", 200},
    {"PUT", SESSION "/data/n", "3", 204},
    {"DELETE", SESSION "/data/n", NULL, 204},
    {"PATCH", SESSION, "{\"principal\":\"u8\"}", 200},
};

TEST(no_late_request_brings_back_a_session_that_has_ended, .rounds = 3)
{
    create_session("ann", "{'principal':'u7','ttl':'%s'}", _i == 0 ? "200ms" : "1h");
    if (_i == 0) {
        WAIT_UNTIL(GET(one, PEEK, ANN)->status == 404);
    } else if (_i == 1) {
        expect_status(DELETE(one, SESSION, ANN), 204);
    } else {
        expect_status(POST(one, SESSION "/rotate", ANN), 200);
    }
    for (size_t i = 0; i < COUNT_OF(writes); i++) {
        expect_no_session(HTTP(two, writes[i].method, writes[i].path, ANN, .body = writes[i].body));
    }
    expect_no_session(POST(two, SESSION "/touch", ANN, BODY("{'ttl':60}")));
    expect_no_session(POST(two, SESSION "/rotate", ANN));
    expect_no_session(GET(two, SESSION "/data/n", ANN));
    expect_problem(GET(two, SESSION "/check", ANN), 401, "no_session");
    expect_no_session(GET(one, SESSION, ANN));
    expect_status(DELETE(one, SESSION, ANN), 204);

    ck_assert_uint_eq(count_attributes(http_call_json(create_session("ann", "{}"))), 0);
}

TEST(every_write_honours_if_match_and_changes_the_etag)
{
    const char *stale = etag_of(create_session("ann", "{}"));
    const char *current = etag_of(PUT(one, SESSION "/data/n", ANN, .body = "0"));
    for (size_t i = 0; i < COUNT_OF(writes); i++) {
        struct http_call_options write =
            *HTTP_OPTIONS(two, writes[i].method, writes[i].path, ANN, .body = writes[i].body);
        write.headers[0] = textf("If-Match: %s", stale);
        expect_problem(http_call_open(&write), 412, "version_mismatch");
        ck_assert_str_eq(etag_of(GET(one, SESSION, ANN)), current);

        write.headers[0] = textf("If-Match: %s", current);
        stale = current;
        current = etag_of(expect_status(http_call_open(&write), writes[i].status));
        ck_assert_str_ne(current, stale);
    }
    const char *header = textf("If-Match: %s", stale);
    expect_problem(POST(one, SESSION "/rotate", ANN, .headers = {header}), 412, "version_mismatch");
    expect_problem(DELETE(one, SESSION, ANN, .headers = {header}), 412, "version_mismatch");
    expect_status(PATCH(one, SESSION, ANN, .headers = {"If-Match: *"}), 200);
}

TEST(of_conditional_writes_that_race_exactly_one_wins)
{
    const char *header = textf("If-Match: %s", etag_of(create_session("ann", "{}")));
    struct http_call *calls[10];
    for (int i = 0; i < 10; i++) {
        calls[i] = RACE(i % 2 ? one : two, "PUT", SESSION "/data/by", ANN, BODY("%d", i),
                        .headers = {header});
    }
    int refused = 0;
    for (int i = 0; i < 10; i++) {
        if (http_call_wait(calls[i])->status == 204) {
            expect_session("ann", "{'data':{'by':%d}}", i);
        } else {
            refused += expect_problem(calls[i], 412, "version_mismatch") != NULL;
        }
    }
    ck_assert_int_eq(refused, 9);
}

TEST(touching_leaves_the_etag_alone)
{
    const char *etag = etag_of(create_session("ann", "{'principal':'u7'}"));
    expect_status(GET(one, SESSION, ANN), 200);
    expect_status(GET(one, SESSION "/check", ANN), 204);
    expect_status(POST(one, SESSION "/touch", ANN), 204);
    expect_status(POST(one, SESSION "/touch", ANN, BODY("{'ttl':60}")), 204);
    ck_assert_str_eq(etag_of(GET(two, SESSION, ANN)), etag);
}

TEST(a_recreated_session_never_repeats_an_etag)
{
    json_t *seen = keep(json_object());
    for (int i = 0; i < 10; i++) {
        json_object_set_new(seen, etag_of(create_session("ann", "{}")), json_true());
        json_object_set_new(seen, etag_of(PUT(two, SESSION "/data/n", ANN, .body = "1")),
                            json_true());
        expect_status(DELETE(one, SESSION, ANN), 204);
    }
    ck_assert_uint_eq(json_object_size(seen), 20);
}

TEST(check_admits_only_a_session_with_a_principal)
{
    expect_problem(GET(one, SESSION "/check"), 401, "no_session");
    expect_problem(GET(one, SESSION "/check", ANN), 401, "no_session");
    create_session("ann", "{}");
    expect_problem(GET(one, SESSION "/check", ANN), 401, "no_session");
    expect_status(PATCH(one, SESSION, ANN, BODY("{'principal':'Zoë O/K'}")), 200);
    struct http_call *reply = expect_status(GET(two, SESSION "/check", ANN), 204);
    ck_assert_str_eq(http_call_header(reply, "X-Principal"), "Zo%C3%AB%20O%2FK");
}

TEST(a_session_is_never_cached_on_the_way)
{
    create_session("ann", "{}");
    expect_contains(http_call_header(GET(one, SESSION, ANN), "Cache-Control"), "no-store");
}
