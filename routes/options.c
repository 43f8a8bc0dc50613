#include "routes/options.h"

#include "base/duration.h"
#include "base/memory.h"
#include "base/text.h"
#include "routes/json.h"
#include "routes/reply.h"
#include "store/leases.h"

#include <stdlib.h>

enum option_type {
    TYPE_DURATION,
    TYPE_BOOLEAN,
    TYPE_INTEGER,
    TYPE_CHOICE,
    TYPE_TEXT,
    TYPE_OBJECT,
};

#define A_BOOLEAN "true, false, 1 or 0", .type = TYPE_BOOLEAN
#define A_DURATION "a duration " DURATION_EXAMPLES
#define A_COUNT_UP_TO(limit)                                                                       \
    "a whole number from 1 to " #limit, TYPE_INTEGER, .least = 1, .most = (limit)
#define A_NAME "UTF-8 text of at most 256 bytes, without control characters"

static const struct option_rule {
    const char *name;
    const char *expected;
    enum option_type type;
    bool forever;
    int64_t least, most; /* a value, or a text's length */
    const char *choices[2];
} rules[OPTION_KINDS] = {
    [OPTION_TTL] = {"ttl",
                    A_DURATION ", from 100ms to 7d. A lease always ends: to keep one for as "
                               "long as you need it, use hold",
                    TYPE_DURATION, .least = LEASE_SHORTEST_TTL_MS, .most = LEASE_LONGEST_TTL_MS},
    [OPTION_WAIT] = {"wait", A_DURATION ", or forever", TYPE_DURATION, .forever = true,
                     .most = DURATION_MAX_MS},
    [OPTION_HOLD] = {"hold", A_BOOLEAN},
    [OPTION_ON_CLOSE] = {"on_close", "expire or release", TYPE_CHOICE,
                         .choices = {"expire", "release"}},
    [OPTION_MODE] = {"mode", "exclusive or shared", TYPE_CHOICE,
                     .choices = {"exclusive", "shared"}},
    [OPTION_REENTRANT] = {"reentrant", A_BOOLEAN},
    [OPTION_PER_CALLER] = {"per_caller", A_BOOLEAN},
    [OPTION_PERMITS] = {"permits", A_COUNT_UP_TO(1000000)},
    [OPTION_LIMIT] = {"limit", A_COUNT_UP_TO(1000000)},
    [OPTION_LABEL] = {"label", A_NAME, TYPE_TEXT, .most = NAME_MAX_BYTES},
    [OPTION_CALLER] = {"caller", "the 32 hex digits that a list shows", TYPE_TEXT, .least = 32,
                       .most = 32},
    [OPTION_PREFIX] = {"prefix", A_NAME, TYPE_TEXT, .most = NAME_MAX_BYTES},
    [OPTION_COUNT] = {"count", A_COUNT_UP_TO(1000)},
    [OPTION_CURSOR] = {"cursor", "the one that the page before gave", TYPE_TEXT, .most = 1024},
    [OPTION_DATA] = {"data", "a JSON object, in the body", .type = TYPE_OBJECT},
    [OPTION_IDLE_TTL] = {"ttl", A_DURATION ", above 0; or -1 for never", TYPE_DURATION,
                         .forever = true, .least = 1, .most = DURATION_MAX_MS},
    [OPTION_MAX_AGE] = {"max_age", A_DURATION ", above 0; or -1 for none", TYPE_DURATION,
                        .forever = true, .least = 1, .most = DURATION_MAX_MS},
    [OPTION_PRINCIPAL] = {"principal", "null or non-empty " A_NAME, TYPE_TEXT, .least = 1,
                          .most = NAME_MAX_BYTES},
    [OPTION_ID] = {"id", "text of 1 to 16000 bytes, without control characters", TYPE_TEXT,
                   .least = 1, .most = 16000},
    [OPTION_TOUCH] = {"touch", A_BOOLEAN},
};

struct reading {
    struct options *options;
    unsigned accepted;
    enum outcome outcome;
    struct buffer *error;
};

__attribute__((format(printf, 3, 4))) static bool
fail(struct reading *reading, enum outcome outcome, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(reading->error, format, arguments);
    va_end(arguments);
    reading->outcome = outcome;
    return false;
}

static bool fail_value(struct reading *reading, enum option option)
{
    return fail(reading, OUTCOME_INVALID_REQUEST, "%s must be %s.", rules[option].name,
                rules[option].expected);
}

const char *name_fault(struct slice name)
{
    if (name.size == 0) {
        return "is empty";
    }
    if (name.size > NAME_MAX_BYTES) {
        return "is longer than the limit of 256 bytes";
    }
    return text_is_printable(name) ? NULL : "must be UTF-8 without control characters";
}

static bool find_option(struct reading *reading, struct slice name, enum option *found)
{
    for (*found = 0; *found < OPTION_KINDS; (*found)++) {
        if ((reading->accepted & 1U << *found) && slice_is(name, rules[*found].name)) {
            return true;
        }
    }
    name.size = name.size < 64 ? name.size : 64;
    fail(reading, OUTCOME_INVALID_REQUEST, "Unknown option \"%.*s\". This call takes",
         SLICE_ARGS(name));
    const char *before = " ";
    for (enum option option = 0; option < OPTION_KINDS; option++) {
        if (reading->accepted & 1U << option) {
            buffer_format(reading->error, "%s%s", before, rules[option].name);
            before = ", ";
        }
    }
    buffer_add_text(reading->error, *before == ' ' ? " none." : ".");
    return false;
}

/* `text` is absent for a bare name in the query. */
static bool parse_value(const struct option_rule *rule, struct slice text,
                        struct option_value *value)
{
    bool flag = true;
    switch (rule->type) {
    case TYPE_DURATION:
        return duration_parse(text, &value->number) &&
               (value->number == DURATION_FOREVER
                    ? rule->forever
                    : value->number >= rule->least && value->number <= rule->most);
    case TYPE_BOOLEAN:
        value->number = !text.bytes || (slice_to_boolean(slice_trim(text), &flag) && flag);
        return value->number || slice_to_boolean(slice_trim(text), &flag);
    case TYPE_INTEGER:
        return slice_to_integer(slice_trim(text), &value->number) && value->number >= rule->least &&
               value->number <= rule->most;
    case TYPE_CHOICE:
        value->number = slice_is_any_case(slice_trim(text), rule->choices[1]);
        return value->number || slice_is_any_case(slice_trim(text), rule->choices[0]);
    case TYPE_TEXT:
        value->text = text.bytes ? text : slice_of("");
        return (int64_t)text.size >= rule->least && (int64_t)text.size <= rule->most &&
               text_is_printable(text);
    default:
        return false;
    }
}

static bool set_value(struct reading *reading, enum option option, struct option_value value)
{
    struct option_value *kept = &reading->options->values[option];
    if (option_is_given(reading->options, option) &&
        (kept->number != value.number || !slice_equal(kept->text, value.text))) {
        return fail(reading, OUTCOME_INVALID_REQUEST, "%s is given twice, with different values.",
                    rules[option].name);
    }
    reading->options->given |= 1U << option;
    *kept = value;
    return true;
}

static bool take_text(struct reading *reading, enum option option, struct slice text)
{
    struct option_value value = {0};
    return parse_value(&rules[option], text, &value) ? set_value(reading, option, value)
                                                     : fail_value(reading, option);
}

static bool decode_query_part(struct slice *part)
{
    char *bytes = (char *)part->bytes;
    for (size_t i = 0; i < part->size; i++) {
        bytes[i] = (char)(bytes[i] == '+' ? ' ' : bytes[i]);
    }
    return text_percent_decode(bytes, &part->size);
}

static bool read_query(struct reading *reading, struct slice query)
{
    while (query.size) {
        struct slice value = slice_split(&query, '&');
        if (value.size == 0) {
            continue;
        }
        struct slice name = slice_split(&value, '=');
        enum option option = 0;
        if (!decode_query_part(&name) || !decode_query_part(&value)) {
            return fail(reading, OUTCOME_INVALID_REQUEST,
                        "The option \"%.*s\" has a %% that is not an escape. Write it as %%25.",
                        SLICE_ARGS(name));
        }
        if (!find_option(reading, name, &option) || !take_text(reading, option, value)) {
            return false;
        }
    }
    return true;
}

static bool attribute_cb(void *context, struct json_reader *reader, struct slice name)
{
    struct reading *reading = context;
    struct attributes *data = &reading->options->data;
    if (name_fault(name)) {
        return fail(reading, OUTCOME_INVALID_REQUEST, "The name of an attribute in data %s.",
                    name_fault(name));
    }
    if (data->count == SESSION_MAX_ATTRIBUTES) {
        return fail(reading, OUTCOME_TOO_LARGE, "data has more than the limit of %d attributes.",
                    SESSION_MAX_ATTRIBUTES);
    }
    if ((data->count & (data->count - 1)) == 0) {
        data->items = memory_resize(data->items, (2 * data->count + 1) * sizeof *data->items);
    }
    struct attribute *attribute = &data->items[data->count++];
    size_t before = data->names.size;
    text_add_json(&data->names, name);
    *attribute = (struct attribute){.name.size = data->names.size - before};
    return json_reader_value(reader, &attribute->value, NULL);
}

static bool read_data(struct reading *reading, struct json_reader *reader)
{
    struct attributes *data = &reading->options->data;
    if (!json_reader_object(reader, attribute_cb, reading)) {
        return false;
    }
    /* The names have stopped moving. */
    const char *name = data->names.bytes;
    for (size_t i = 0; i < data->count; i++) {
        data->items[i].name.bytes = name;
        name += data->items[i].name.size;
    }
    return set_value(reading, OPTION_DATA, (struct option_value){0});
}

static bool take_json(struct reading *reading, enum option option, struct slice bytes,
                      json_t *value)
{
    if (json_is_null(value) && option != OPTION_DATA) {
        /* Only a principal can be taken away; any other null is an option left out. */
        return option != OPTION_PRINCIPAL ||
               set_value(reading, option, (struct option_value){.text = slice_of("")});
    }
    if (json_is_string(value)) {
        return take_text(reading, option,
                         slice_make(json_string_value(value), json_string_length(value)));
    }
    return rules[option].type == TYPE_TEXT ? fail_value(reading, option)
                                           : take_text(reading, option, bytes);
}

static bool member_cb(void *context, struct json_reader *reader, struct slice name)
{
    struct reading *reading = context;
    enum option option = 0;
    if (!find_option(reading, name, &option)) {
        return false;
    }
    if (option == OPTION_DATA && json_reader_at_object(reader)) {
        return read_data(reading, reader);
    }
    struct slice bytes;
    json_t *value = NULL;
    if (!json_reader_value(reader, &bytes, &value)) {
        return false;
    }
    if (!reading->options->strings) {
        reading->options->strings = memory_check(json_array());
    }
    json_array_append_new(reading->options->strings, value);
    return take_json(reading, option, bytes, value);
}

static void read_body(struct reading *reading, struct slice body)
{
    struct json_reader reader;
    if (json_reader_open(&reader, body)) {
        bool is_object = json_reader_at_object(&reader);
        if ((is_object ? json_reader_object(&reader, member_cb, reading)
                       : json_reader_value(&reader, NULL, NULL)) &&
            json_reader_end(&reader) && !is_object) {
            fail(reading, OUTCOME_INVALID_REQUEST, "The body must be a JSON object.");
        }
    }
    if (reader.error.size) {
        fail(reading, OUTCOME_INVALID_JSON, "%s", reader.error.bytes);
    }
    buffer_free(&reader.error);
}

enum outcome options_read(struct options *options, unsigned accepted, struct slice query,
                          struct slice body, struct buffer *error)
{
    *options = (struct options){0};
    struct reading reading = {options, accepted, OUTCOME_OK, error};
    if (read_query(&reading, query) && body.size && !(accepted & WITH_OWN_BODY)) {
        read_body(&reading, body);
    }
    return reading.outcome;
}

void attributes_free(struct attributes *attributes)
{
    free(attributes->items);
    buffer_free(&attributes->names);
}

void options_free(struct options *options)
{
    attributes_free(&options->data);
    json_decref(options->strings);
}

bool options_read_page(struct request *request, const struct options *options,
                       struct page_request *page, struct buffer *cursor)
{
    bool valid = text_add_from_hex(cursor, option_text(options, OPTION_CURSOR));
    *page = (struct page_request){option_text(options, OPTION_PREFIX), buffer_slice(cursor),
                                  (size_t)option_number(options, OPTION_COUNT, PAGE_DEFAULT_COUNT)};
    return valid || reply_refuse(request, OUTCOME_INVALID_REQUEST, OPTIONS_BAD_CURSOR);
}
