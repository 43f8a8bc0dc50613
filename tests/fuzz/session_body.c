/* A session's body, held against jansson reading it whole. */
#include "routes/json.h"
#include "routes/options.h"
#include "store/session/record.h"
#include "tests/fuzz/fuzz.h"

enum {
    FLAGS = JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES
};

/* jansson skips a NUL that follows a number or a literal, which JSON does not allow. */
static json_t *load(struct slice text)
{
    json_t *json = json_loadb(text.bytes, text.size, FLAGS, NULL);
    if (json && memchr(text.bytes, '\0', text.size)) {
        json_decref(json);
        return NULL;
    }
    return json;
}

/* Every value is a piece of the body, and together they are the object that was sent. */
static void check_data(const struct attributes *data, struct slice body, const json_t *expected)
{
    for (size_t i = 0; i < data->count; i++) {
        struct slice value = data->items[i].value;
        holds(value.size && lies_within(value, body) && slice_trim(value).size == value.size);
    }
    struct buffer rendered = {0};
    record_render(&rendered, data->items, data->count);
    json_t *read = load(buffer_slice(&rendered));
    holds(read && (expected ? json_equal(read, expected) : json_object_size(read) == 0));
    json_decref(read);
    buffer_free(&rendered);
}

static void check_as_session(struct slice body, const json_t *whole)
{
    struct buffer error = {0};
    struct options options;
    enum outcome outcome =
        options_read(&options, WITH(DATA) | WITH(IDLE_TTL) | WITH(MAX_AGE) | WITH(PRINCIPAL),
                     slice_of(""), body, &error);
    holds((outcome == OUTCOME_OK) == (error.size == 0));
    holds(!whole || outcome != OUTCOME_INVALID_JSON);
    if (outcome == OUTCOME_OK) {
        holds(json_is_object(whole));
        check_data(&options.data, body, json_object_get(whole, "data"));
        holds(slice_is(option_text(&options, OPTION_PRINCIPAL),
                       json_string_value(json_object_get(whole, "principal"))));
    }
    options_free(&options);
    buffer_free(&error);
}

static void check_as_attribute(struct slice body, struct slice text, const json_t *whole)
{
    struct json_reader reader;
    struct slice value = {0};
    bool read = json_reader_open(&reader, body) && json_reader_value(&reader, &value, NULL) &&
                json_reader_end(&reader);
    holds(read == (whole != NULL) && read == (reader.error.size == 0));
    holds(!read || slice_equal(value, text));
    buffer_free(&reader.error);
}

static void fuzz(struct slice input)
{
    struct slice text = slice_trim(slice_skip_bom(input));
    text = text.size ? text : slice_of("{}");
    json_t *whole = load(text);
    check_as_session(input, whole);
    check_as_attribute(input, text, whole);
    json_decref(whole);
}
