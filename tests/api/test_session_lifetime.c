/* When sessions end: idle time, maximum age, rotation and logging out everywhere. */
#include "tests/api/sessions.h"

API_FIXTURE

#define ANN .token = "ann"
#define ROTATE SESSION "/rotate"

static const char *sessions_of(const char *principal)
{
    return textf("/v1/principals/%s/sessions", percent_encoded(principal));
}

static size_t count_sessions_of(const char *principal)
{
    return json_array_size(
        api_collect_pages(textf("%s?count=10", sessions_of(principal)), "items", 10));
}

/* When it would end if it were left alone, at the latest. */
static int64_t latest_end_ms(const char *who)
{
    double left_s = member_number(expect_session(who, "{}"), "expires_in");
    return clock_now_ms() + (int64_t)(left_s * 1000);
}

TEST(reads_writes_touches_and_checks_all_restart_the_idle_timer)
{
    static const struct {
        const char *method, *path, *body;
    } uses[] = {
        {"GET", SESSION, NULL},          {"GET", SESSION "/data/n", NULL},
        {"GET", SESSION "/check", NULL}, {"POST", SESSION "/touch", NULL},
        {"PATCH", SESSION, NULL},        {"PUT", SESSION, "{\"data\":{}}"},
        {"PUT", SESSION "/data/n", "2"}, {"DELETE", SESSION "/data/n", NULL},
    };
    create_session("ann", "{'data':{'n':1},'principal':'u7','ttl':100}");
    for (size_t i = 0; i < COUNT_OF(uses); i++) {
        wait_for_ms(60);
        struct http_call *use = HTTP(one, uses[i].method, uses[i].path, ANN, .body = uses[i].body);
        ck_assert_int_lt(use->status, 300);
        expect_not_before(latest_end_ms("ann"), use->started_ms + 100000);
    }
}

TEST(a_page_that_polls_without_touching_does_not_keep_the_session_alive)
{
    struct http_call *created = create_session("ann", "{'data':{'n':1},'ttl':0.6}");
    WAIT_UNTIL(GET(one, PEEK, ANN)->status == 404 &&
               GET(two, SESSION "/data/n?touch=false", ANN)->status == 404);
    expect_not_before(clock_now_ms(), created->started_ms + 600);
}

TEST(a_read_restarts_the_timer_only_as_far_as_the_maximum_age)
{
    const char *const lifetimes[] = {"'ttl':900,'max_age':60", "'ttl':-1,'max_age':60",
                                     "'ttl':60,'max_age':900"};
    for (size_t i = 0; i < COUNT_OF(lifetimes); i++) {
        const char *token = textf("id-%zu", i);
        create_session(token, "{'data':{'n':1},%s}", lifetimes[i]);
        /* Redis renders it; then `one` has a copy; and `two` gets it ready to send. */
        struct instance *const readers[] = {one, one, two};
        for (size_t read = 0; read < COUNT_OF(readers); read++) {
            struct http_call *call = GET(readers[read], SESSION, .token = token);
            expect_time_left(expect_reply(call, 200, "{'data':{'n':1}}"), "expires_in", 60);
            expect_time_left(expect_session(token, "{}"), "expires_in", 60);
        }
    }
}

TEST(no_activity_or_rotation_extends_the_maximum_age)
{
    struct http_call *created = create_session("id-0", "{'ttl':-1,'max_age':1,'principal':'u7'}");
    expect_time_left(expect_reply(created, 201, "{'max_age':1}"), "expires_in", 1);
    for (int i = 0;; i++) {
        const char *id = textf("id-%d", i);
        PATCH(one, SESSION, .token = id, .body = jsonf("{'ttl':'1h'}"));
        POST(two, SESSION "/touch", .token = id, .body = jsonf("{'ttl':-1}"));
        struct http_call *rotated =
            POST(one, ROTATE, .token = id, .body = jsonf("{'id':'id-%d'}", i + 1));
        if (rotated->status != 200) {
            expect_no_session(rotated);
            break;
        }
        ck_assert_int_le(rotated->started_ms, created->answered_ms + 1005);
        wait_for_ms(100);
    }
    expect_not_before(clock_now_ms(), created->started_ms + 1000);
    ck_assert_uint_eq(count_sessions_of("u7"), 0);
}

TEST(a_session_can_be_made_endless_and_finite_again)
{
    create_session("ann", "{'ttl':-1}");
    expect_session("ann", "{'ttl':-1,'expires_in':-1}");
    expect_status(POST(one, SESSION "/touch", ANN, .body = jsonf("{'ttl':'1h'}")), 204);
    expect_time_left(expect_session("ann", "{'ttl':3600}"), "expires_in", 3600);
    expect_status(PATCH(one, SESSION, ANN, .body = jsonf("{'ttl':'forever'}")), 200);
    expect_session("ann", "{'ttl':-1,'expires_in':-1}");
    expect_status(POST(one, SESSION "/touch?ttl=200ms", ANN), 204);
    WAIT_UNTIL(GET(one, PEEK, ANN)->status == 404);
}

TEST(the_default_idle_time_is_a_setting)
{
    struct instance *brief = API_START(.flags = ARGS("--session-ttl", "30m"));
    expect_reply(POST(brief, SESSION, ANN), 201, "{'ttl':1800}");
    expect_reply(GET(one, SESSION, ANN), 200, "{'ttl':1800}");
}

TEST(rotation_moves_the_whole_session_and_retires_the_old_id)
{
    json_t *created =
        http_call_json(create_session("ann", "{'data':{'n':1},'principal':'u7','max_age':900}"));
    const char *id = member_text(expect_reply(POST(one, ROTATE, ANN), 200, "{}"), "id");
    expect_no_session(GET(two, SESSION, ANN));
    expect_reply(POST(two, ROTATE, .token = id, .body = jsonf("{'id':'refreshed'}")), 200,
                 "{'id':'refreshed'}");
    expect_no_session(GET(one, SESSION, .token = id));
    expect_session("refreshed", "{'data':{'n':1},'principal':'u7','max_age':900,'created_at':'%s'}",
                   member_text(created, "created_at"));
    ck_assert_uint_eq(count_sessions_of("u7"), 1);
}

TEST(rotation_never_overwrites_a_session)
{
    create_session("ann", "{'data':{'of':'ann'}}");
    create_session("bob", "{'data':{'of':'bob'}}");
    expect_problem(POST(one, ROTATE, ANN, .body = jsonf("{'id':'bob'}")), 409, "already_exists");
    expect_problem(POST(one, ROTATE, ANN, .body = jsonf("{'id':'ann'}")), 409, "already_exists");
    expect_session("ann", "{'data':{'of':'ann'}}");
    expect_session("bob", "{'data':{'of':'bob'}}");
}

TEST(of_two_rotations_at_once_exactly_one_wins)
{
    for (int round = 0; round < 25; round++) {
        const char *old = textf("old-%d", round);
        const char *ids[] = {textf("left-%d", round), textf("right-%d", round)};
        create_session(old, "{'principal':'u7'}");
        struct http_call *calls[2];
        for (int i = 0; i < 2; i++) {
            calls[i] = RACE(i ? one : two, "POST", ROTATE, .token = old,
                            .body = jsonf("{'id':'%s'}", ids[i]));
        }
        int winner = http_call_wait(calls[0])->status == 200 ? 0 : 1;
        expect_status(calls[winner], 200);
        expect_no_session(calls[1 - winner]);
        expect_session(ids[winner], "{'principal':'u7'}");
        expect_no_session(GET(one, SESSION, .token = ids[1 - winner]));
        expect_no_session(GET(one, SESSION, .token = old));
    }
    ck_assert_uint_eq(count_sessions_of("u7"), 25);
}

TEST(a_write_that_races_with_a_rotation_is_kept_or_refused)
{
    for (int round = 0; round < 25; round++) {
        const char *old = textf("old-%d", round);
        create_session(old, "{'data':{'n':0}}");
        struct http_call *rotation = RACE(one, "POST", ROTATE, .token = old);
        struct http_call *write = RACE(two, "PUT", SESSION "/data/n", .token = old, .body = "1");
        bool written = http_call_wait(write)->status == 204;
        if (!written) {
            expect_no_session(write);
        }
        expect_session(member_text(expect_reply(rotation, 200, "{}"), "id"), "{'data':{'n':%d}}",
                       written);
    }
}

TEST(a_principals_sessions_are_listed_without_their_ids_and_logged_out_together)
{
    const char *principal = "Zoë {a}/b";
    for (int i = 0; i < 130; i++) {
        create_session(textf("secret-%d", i), "{'principal':'%s','ttl':600}", principal);
    }
    create_session("bob", "{'principal':'Zoë'}");
    ck_assert_uint_eq(count_sessions_of(principal), 130);
    struct http_call *page = GET(one, sessions_of(principal));
    expect_json(member(http_call_json(page), "items.0"), "{'principal':'%s','ttl':600}", principal);
    expect_lacks(page->body.bytes, "secret-");

    expect_reply(DELETE(two, sessions_of(principal)), 200, "{'deleted':130}");
    expect_no_session(GET(one, SESSION, .token = "secret-77"));
    expect_reply(DELETE(two, sessions_of(principal)), 200, "{'deleted':0}");
    ck_assert_uint_eq(count_sessions_of(principal), 0);
    expect_session("bob", "{}");
}

TEST(a_session_counts_only_for_its_present_principal)
{
    create_session("moved", "{'principal':'u7'}");
    expect_status(PATCH(one, SESSION, .token = "moved", .body = jsonf("{'principal':'u8'}")), 200);
    create_session("reused", "{'principal':'u7'}");
    expect_status(DELETE(one, SESSION, .token = "reused"), 204);
    create_session("reused", "{}");
    create_session("expired", "{'principal':'u7','ttl':0.2}");
    create_session("late", "{}");
    expect_status(PUT(one, SESSION, .token = "late", .body = jsonf("{'data':{},'principal':'u7'}")),
                  200);
    WAIT_UNTIL(GET(one, PEEK, .token = "expired")->status == 404);

    ck_assert_uint_eq(count_sessions_of("u7"), 1);
    expect_reply(DELETE(one, sessions_of("u7")), 200, "{'deleted':1}");
    expect_no_session(GET(one, SESSION, .token = "late"));
    expect_session("moved", "{'principal':'u8'}");
    expect_session("reused", "{'principal':null}");
}

TEST(logging_out_everywhere_finds_a_session_that_outlived_its_first_ttl)
{
    create_session("ann", "{'principal':'u7','ttl':1.5}");
    expect_status(POST(one, SESSION "/touch?ttl=1h", ANN), 204);
    wait_for_ms(1600);
    expect_reply(DELETE(two, sessions_of("u7")), 200, "{'deleted':1}");
    expect_no_session(GET(one, SESSION, ANN));
}

static struct http_call *rotate_step(int round, int chain, int step)
{
    return RACE(chain % 2 ? one : two, "POST", ROTATE,
                .token = textf("%d-%d-%d", round, chain, step),
                .body = jsonf("{'id':'%d-%d-%d'}", round, chain, step + 1));
}

TEST(logging_out_everywhere_leaves_no_session_that_was_being_rotated)
{
    enum {
        CHAINS = 6,
        STEPS = 3
    };
    for (int round = 0; round < 12; round++) {
        for (int chain = 0; chain < CHAINS; chain++) {
            create_session(textf("%d-%d-0", round, chain), "{'principal':'u7'}");
        }
        struct http_call *logout = NULL;
        for (int step = 0; step < STEPS; step++) {
            struct http_call *rotations[CHAINS];
            for (int chain = 0; chain < CHAINS; chain++) {
                if (step == 0 && chain == round % CHAINS) {
                    logout = RACE(one, "DELETE", sessions_of("u7"));
                }
                rotations[chain] = rotate_step(round, chain, step);
            }
            for (int chain = 0; chain < CHAINS; chain++) {
                if (http_call_wait(rotations[chain])->status != 200) {
                    expect_no_session(rotations[chain]);
                }
            }
        }
        expect_status(logout, 200);
        for (int i = 0; i < CHAINS * (STEPS + 1); i++) {
            expect_no_session(
                GET(one, PEEK, .token = textf("%d-%d-%d", round, i % CHAINS, i / CHAINS)));
        }
    }
}
