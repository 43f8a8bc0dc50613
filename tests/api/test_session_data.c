/* What a session can hold, and what it refuses. */
#include "tests/api/sessions.h"
#include "tests/support/dice.h"

API_FIXTURE

#define ANN .token = "ann"

enum {
    MAX_BYTES = 1024 * 1024,
    MAX_ATTRIBUTES = 10000,
};

static const char *const awkward_values[] = {
    "[]",
    "{}",
    "9223372036854775807",
    "18446744073709551615",
    "19.99",
    "1.10",
    "-0",
    "1E+2",
    "\"🔒 é\"",
    "\"\\u0000\"",
    "\"\\ud83d\\udd12\\/\\u00E9\"",
    "\"\"",
    "false",
    "{ \"z\" : [ 1 ,\n2.0 ] , \"a\" : { } }",
    "\"}\\\",{\"",
};

TEST(values_come_back_byte_for_byte_however_they_were_written)
{
    for (size_t i = 0; i < COUNT_OF(awkward_values); i++) {
        const char *value = awkward_values[i];
        const char *body = textf("{\"data\": {\"v\" : %s }}", value);
        const char *methods[] = {"POST", "PUT", "PATCH"};
        for (size_t way = 0; way <= COUNT_OF(methods); way++) {
            if (way < COUNT_OF(methods)) {
                expect_contains(HTTP(one, methods[way], SESSION, ANN, .body = body)->body.bytes,
                                textf("\"v\":%s}", value));
            } else {
                expect_status(PUT(one, SESSION "/data/v", ANN, .body = value), 204);
            }
            ck_assert_str_eq(GET(two, SESSION "/data/v", ANN)->body.bytes, value);
            expect_contains(GET(two, SESSION, ANN)->body.bytes, textf("\"v\":%s}", value));
            expect_status(DELETE(one, SESSION "/data/v", ANN), 204);
        }
        expect_status(DELETE(one, SESSION, ANN), 204);
    }
}

TEST(a_value_saved_by_an_editor_loses_only_its_wrapping)
{
    create_session("ann", "\xEF\xBB\xBF{'data':{}}\r\n");
    expect_status(PUT(one, SESSION "/data/v", ANN, .body = "\xEF\xBB\xBF[1,\r\n2]\r\n"), 204);
    ck_assert_str_eq(GET(one, SESSION "/data/v", ANN)->body.bytes, "[1,\r\n2]");
}

TEST(no_attribute_name_is_special)
{
    const char *names[] = {"ttl", "principal", "version", "data", "a/b c", "\"\\", "é", "{x}", "_"};
    create_session("ann", "{'principal':'u7'}");
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *path = textf(SESSION "/data/%s", percent_encoded(names[i]));
        expect_problem(GET(one, path, ANN), 404, "no_attribute");
        expect_status(PUT(one, path, ANN, .body = textf("%zu", i)), 204);
    }
    json_t *data = member(expect_session("ann", "{'principal':'u7','ttl':7200}"), "data");
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        expect_json(json_object_get(data, names[i]), "%zu", i);
    }
    expect_status(PATCH(one, SESSION, ANN, .body = "{\"data\":{\"\\u00e9\":true}}"), 200);
    expect_reply(GET(one, SESSION "/data/%C3%A9", ANN), 200, "true");
}

TEST(a_bad_body_is_told_why_and_changes_nothing)
{
    static const struct {
        const char *method, *path, *body, *code, *culprit;
    } cases[] = {
        {"PUT", SESSION, "{}", "invalid_request", "data"},
        {"PUT", SESSION, "{'data':[]}", "invalid_request", "data"},
        {"PATCH", SESSION, "{'cart':[]}", "invalid_request", "cart"},
        {"PATCH", SESSION, "{'data':{'n':2},'ttl':'soon'}", "invalid_request", "ttl"},
        {"PATCH", SESSION, "{'data':{'n':2},'ttl':0}", "invalid_request", "ttl"},
        {"PATCH", SESSION, "{'data':{'n':2},'max_age':5}", "invalid_request", "max_age"},
        {"PATCH", SESSION, "{'data':{'n':2},'principal':7}", "invalid_request", "principal"},
        {"PATCH", SESSION, "{'principal':''}", "invalid_request", "principal"},
        {"PATCH", SESSION, "{'principal':'a\\r\\nb'}", "invalid_request", "principal"},
        {"PATCH", SESSION, "{'data':{'n':2,'':1}}", "invalid_request", "attribute"},
        {"PATCH", SESSION, "{'data':{'n':2,'a\\n':1}}", "invalid_request", "attribute"},
        {"PATCH", SESSION, "{'data':{'n':2,'n':3}}", "invalid_json", "duplicate"},
        {"PATCH", SESSION, "{'data':{'n':{'x':1,'x':2}}}", "invalid_json", "duplicate"},
        {"PATCH", SESSION, "{'data':{'n':2},'data':{}}", "invalid_json", "duplicate"},
        {"PATCH", SESSION, "{'data':{'n':2,}}", "invalid_json", "line 1"},
        {"PATCH", SESSION, "{'data':{'n':'\xFF'}}", "invalid_json", "UTF-8"},
        {"PUT", SESSION "/data/n", "hello", "invalid_json", "line 1"},
        {"PUT", SESSION "/data/n", "'\\ud800'", "invalid_json", "Unicode"},
        {"PUT", SESSION "/data/n", "{'\\u0000':1}", "invalid_json", "key"},
        {"PUT", SESSION "/data/n", "1e999", "invalid_json", "overflow"},
        {"PUT", SESSION "/data/n", "2 3", "invalid_json", "line 1"},
        {"PUT", SESSION "/data/n", "2,'admin':true", "invalid_json", "line 1"},
        {"PUT", SESSION "/data/a%0A", "2", "invalid_request", "attribute"},
        {"POST", SESSION "/touch", "{'ttl':-5}", "invalid_request", "ttl"},
        {"POST", SESSION "/touch", "{'data':{}}", "invalid_request", "data"},
        {"POST", SESSION "/rotate", "{'id':''}", "invalid_request", "id"},
        {"POST", SESSION "/rotate", "{'id':'  '}", "invalid_request", "id"},
        {"POST", SESSION "/rotate", "{'id':[]}", "invalid_request", "id"},
        {"GET", SESSION "?touch=never", "", "invalid_request", "touch"},
        {"GET", SESSION "?tuoch=false", "", "invalid_request", "tuoch"},
    };
    const char *etag = etag_of(create_session("ann", "{'data':{'n':1},'principal':'u7'}"));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *body = jsonf("%s", cases[i].body);
        expect_refusal(HTTP(one, cases[i].method, cases[i].path, ANN, .body = body), 400,
                       cases[i].code, cases[i].culprit);
    }
    expect_session("ann", "{'data':{'n':1},'principal':'u7','ttl':7200}");
    ck_assert_str_eq(etag_of(GET(one, SESSION, ANN)), etag);
}

TEST(a_bad_create_makes_no_session)
{
    expect_invalid(POST(one, SESSION, ANN, .body = jsonf("{'max_age':'long'}")), "max_age");
    expect_invalid(POST(one, SESSION, ANN, .body = jsonf("{'id':'mine'}")), "id");
    expect_invalid(POST(one, SESSION, ANN, .body = jsonf("{'principal':'%s'}", repeated("p", 257))),
                   "256");
    expect_invalid(POST(one, SESSION, ANN, .body = jsonf("{'data':{'%s':1}}", repeated("a", 257))),
                   "256");
    expect_no_session(GET(one, SESSION, ANN));
}

static const char *string_of_size(size_t size)
{
    return jsonf("'%s'", repeated("x", size - 2));
}

TEST(a_session_of_one_mebibyte_is_stored_read_and_rotated)
{
    const char *value = string_of_size(MAX_BYTES - strlen("{'data':{'v':}}"));
    create_session("ann", "{'data':{'v':%s}}", value);
    expect_status(POST(one, SESSION "/rotate", ANN, .body = jsonf("{'id':'bob'}")), 200);
    ck_assert(strcmp(GET(two, SESSION "/data/v", .token = "bob")->body.bytes, value) == 0);
    ck_assert(strstr(GET(two, SESSION, .token = "bob")->body.bytes, value));

    expect_refusal(POST(one, SESSION, ANN, .body = jsonf("{'data':{'v':%s}} ", value)), 413,
                   "too_large", "1048576");
}

TEST(a_session_cannot_outgrow_the_limit_piece_by_piece)
{
    const char *piece = string_of_size(MAX_BYTES * 2 / 5);
    create_session("ann", "{'data':{'a':%s}}", piece);
    expect_status(PUT(one, SESSION "/data/b", ANN, .body = piece), 204);
    expect_problem(PUT(one, SESSION "/data/c", ANN, .body = piece), 413, "too_large");
    expect_problem(PATCH(one, SESSION, ANN, .body = jsonf("{'data':{'d':1,'c':%s}}", piece)), 413,
                   "too_large");
    ck_assert_uint_eq(count_attributes(expect_session("ann", "{}")), 2);

    /* What is overwritten or removed no longer counts. */
    expect_status(PUT(one, SESSION "/data/b", ANN, .body = piece), 204);
    expect_status(PATCH(one, SESSION, ANN, .body = jsonf("{'data':{'c':%s,'a':null}}", piece)),
                  200);
    expect_status(DELETE(one, SESSION "/data/b", ANN), 204);
    expect_status(PUT(one, SESSION "/data/a", ANN, .body = piece), 204);
}

static void expect_data(struct http_call *call, const json_t *wanted)
{
    json_t *data = member(http_call_json(expect_status(call, 200)), "data");
    require(json_equal(data, wanted), "wrong data: %s", http_call_describe(call));
}

static void expect_room_beside(const json_t *data)
{
    size_t used = json_dumpb(data, NULL, 0, JSON_COMPACT) + (json_object_size(data) > 0);
    size_t room = MAX_BYTES - used - strlen("'pad':");
    expect_problem(PUT(one, SESSION "/data/pad", ANN, .body = string_of_size(room + 1)), 413,
                   "too_large");
    expect_status(PUT(one, SESSION "/data/pad", ANN, .body = string_of_size(room)), 204);
    expect_status(DELETE(one, SESSION "/data/pad", ANN), 204);
}

/* Sets or removes some of four attributes in `data`, and returns the body that does the same. */
static const char *roll_patch(struct dice *dice, json_t *data)
{
    json_t *patch = json_object();
    for (int left = dice_roll(dice, 5); left > 0; left--) {
        const char *name = textf("a%d", dice_roll(dice, 4));
        if (dice_one_in(dice, 2)) {
            json_object_set_new(patch, name, json_null());
            json_object_del(data, name);
        } else {
            json_object_set_new(patch, name, json_string(repeated("x", dice_roll(dice, 9))));
            json_object_set(data, name, json_object_get(patch, name));
        }
    }
    const char *members = keep(json_dumps(patch, 0));
    json_decref(patch);
    return textf("{\"data\":%s}", members);
}

TEST(any_merge_returns_the_data_that_results_and_counts_its_bytes_exactly)
{
    struct dice dice = dice_new(1, 0);
    json_t *data = json_object();
    create_session("ann", "{}");
    for (int step = 1; step <= 120; step++) {
        expect_data(PATCH(one, SESSION, ANN, .body = roll_patch(&dice, data)), data);
        expect_data(GET(two, SESSION, ANN), data);
        if (step % 20 == 0 || (step < 40 && json_object_size(data) == 0)) {
            expect_room_beside(data);
        }
    }
    json_decref(data);
}

/* A body that sets that many attributes to the same value. */
static const char *many_attributes(int count, const char *value)
{
    struct buffer body = {0};
    for (int i = 0; i < count; i++) {
        buffer_format(&body, "%s\"a%d\":%s", i ? "," : "{\"data\":{", i, value);
    }
    buffer_add_text(&body, "}}");
    return keep(body.bytes);
}

TEST(a_session_has_up_to_ten_thousand_attributes)
{
    expect_refusal(POST(one, SESSION, ANN, .body = many_attributes(MAX_ATTRIBUTES + 1, "1")), 413,
                   "too_large", "attributes");
    create_session("bob", "%s", many_attributes(MAX_ATTRIBUTES, "1"));
    expect_status(POST(one, SESSION "/rotate", .token = "bob", .body = jsonf("{'id':'ann'}")), 200);
    expect_refusal(PUT(one, SESSION "/data/more", ANN, .body = "1"), 413, "too_large",
                   "attributes");

    expect_refusal(PATCH(one, SESSION, ANN, .body = jsonf("{'data':{'a0':0,'more':1}}")), 413,
                   "too_large", "attributes");
    expect_status(PATCH(one, SESSION, ANN, .body = jsonf("{'data':{'a0':null,'more':1}}")), 200);

    expect_status(PUT(one, SESSION, ANN, .body = many_attributes(MAX_ATTRIBUTES, "2")), 200);
    expect_status(PUT(one, SESSION "/data/a5", ANN, .body = "3"), 204);
    json_t *session = expect_session("ann", "{'data':{'a0':2,'a5':3,'a9999':2}}");
    ck_assert_uint_eq(count_attributes(session), MAX_ATTRIBUTES);

    expect_status(PATCH(one, SESSION, ANN, .body = many_attributes(MAX_ATTRIBUTES, "null")), 200);
    ck_assert_uint_eq(count_attributes(expect_session("ann", "{}")), 0);
}
