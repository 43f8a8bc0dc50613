#include "tests/support/expect.h"

#include "tests/support/keep.h"

static const char *dump(const json_t *json)
{
    return json ? keep(json_dumps(json, JSON_ENCODE_ANY | JSON_COMPACT)) : "nothing";
}

struct http_call *expect_status_at(struct place place, struct http_call *call, int status)
{
    if (http_call_wait(call)->status != status) {
        fail_at(place, "expected %d: %s", status, http_call_describe(call));
    }
    return call;
}

struct http_call *expect_problem_at(struct place place, struct http_call *call, int status,
                                    const char *code)
{
    json_t *problem = http_call_json(expect_status_at(place, call, status));
    expect_json_at(place, problem, jsonf("{'status':%d,'code':'%s'}", status, code));
    return call;
}

static bool matches(json_t *json, json_t *pattern)
{
    if (json_is_object(pattern) && json_is_object(json)) {
        const char *key;
        json_t *value;
        json_object_foreach (pattern, key, value) {
            if (!matches(json_object_get(json, key), value)) {
                return false;
            }
        }
        return true;
    }
    if (json_is_array(pattern) && json_is_array(json)) {
        for (size_t i = 0; i < json_array_size(pattern); i++) {
            if (!matches(json_array_get(json, i), json_array_get(pattern, i))) {
                return false;
            }
        }
        return json_array_size(json) == json_array_size(pattern);
    }
    if (json_is_number(pattern) && json_is_number(json)) {
        return json_number_value(json) == json_number_value(pattern);
    }
    return json_equal(json, pattern);
}

json_t *expect_json_at(struct place place, json_t *json, const char *pattern)
{
    json_error_t error;
    json_t *parsed = json_loads(pattern, JSON_DECODE_ANY | JSON_ALLOW_NUL, &error);
    if (!parsed) {
        fail_at(place, "the pattern %s is not JSON: %s", pattern, error.text);
    }
    if (!matches(json, parsed)) {
        fail_at(place, "expected %s, got %s", pattern, dump(json));
    }
    json_decref(parsed);
    return json;
}

void expect_contains_at(struct place place, const char *text, const char *part, bool wanted)
{
    if (!text || (strstr(text, part) != NULL) != wanted) {
        fail_at(place, "expected %s\"%s\" in: %s", wanted ? "" : "no ", part,
                text ? text : "(nothing)");
    }
}

static bool has_type(const json_t *json, struct slice type)
{
    return json && (slice_is(type, "any") || (slice_is(type, "string") && json_is_string(json)) ||
                    (slice_is(type, "integer") && json_is_integer(json)) ||
                    (slice_is(type, "number") && json_is_number(json)));
}

json_t *member_at(struct place place, json_t *json, const char *path, const char *type)
{
    json_t *found = json;
    for (struct slice rest = slice_of(path); rest.bytes;) {
        struct slice step = slice_split(&rest, '.');
        int64_t index = 0;
        found = json_is_array(found) && slice_to_integer(step, &index)
                    ? json_array_get(found, (size_t)index)
                    : json_object_getn(found, step.bytes, step.size);
    }
    if (!has_type(found, slice_of(type))) {
        fail_at(place, "expected %s (%s) in %s", path, type, dump(json));
    }
    return found;
}
