/* Assertions on replies and JSON. Each fails at its caller's line, and shows what it got. */
#pragma once

#include "tests/support/http_call.h"
#include "tests/support/keep.h"

/* These wait for a background call to end, and return the call. */
#define expect_status(call, status) expect_status_at(HERE, call, status)
#define expect_problem(call, status, code) expect_problem_at(HERE, call, status, code)

/*
 * The pattern is written as for jsonf. An object matches if it has at least the pattern's members;
 * an array must have the same length. expect_reply checks the status too, and returns the body.
 */
#define expect_json(json, ...) expect_json_at(HERE, json, jsonf(__VA_ARGS__))
#define expect_reply(call, status, ...)                                                            \
    expect_json(http_call_json(expect_status(call, status)), __VA_ARGS__)

#define expect_contains(text, part) expect_contains_at(HERE, text, part, true)
#define expect_lacks(text, part) expect_contains_at(HERE, text, part, false)

/* The member at a path such as "holders.0.fence", which must be there and have that type. */
#define member(json, path) member_at(HERE, json, path, "any")
#define member_text(json, path) json_string_value(member_at(HERE, json, path, "string"))
#define member_integer(json, path)                                                                 \
    ((int64_t)json_integer_value(member_at(HERE, json, path, "integer")))
#define member_number(json, path) json_number_value(member_at(HERE, json, path, "number"))

struct http_call *expect_status_at(struct place place, struct http_call *call, int status);
struct http_call *expect_problem_at(struct place place, struct http_call *call, int status,
                                    const char *code);
json_t *expect_json_at(struct place place, json_t *json, const char *pattern);
void expect_contains_at(struct place place, const char *text, const char *part, bool wanted);
json_t *member_at(struct place place, json_t *json, const char *path, const char *type);
