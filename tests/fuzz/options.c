/* The input is a query string. The same options in a JSON body must mean the same. */
#include "routes/options.h"
#include "base/text.h"
#include "store/leases.h"
#include "tests/fuzz/fuzz.h"

static const unsigned all = WITH_OWN_BODY - 1;

static void check_ranges(const struct options *options)
{
    int64_t ttl_ms = option_number(options, OPTION_TTL, LEASE_SHORTEST_TTL_MS);
    int64_t permits = option_number(options, OPTION_PERMITS, 1);
    holds(ttl_ms >= LEASE_SHORTEST_TTL_MS && ttl_ms <= LEASE_LONGEST_TTL_MS);
    holds(permits >= 1 && permits <= 1000000);
    holds(option_number(options, OPTION_IDLE_TTL, 1) && option_number(options, OPTION_MAX_AGE, 1));
    holds(option_number(options, OPTION_LIMIT, 1) > 0 &&
          option_number(options, OPTION_COUNT, 1) > 0);
    holds(option_text(options, OPTION_LABEL).size <= NAME_MAX_BYTES);
    for (enum option option = 0; option < OPTION_KINDS; option++) {
        holds(text_is_printable(option_text(options, option)));
    }
}

static void add_decoded(struct buffer *body, struct slice encoded)
{
    char *text = slice_dup(encoded);
    for (char *plus = text; (plus = memchr(plus, '+', encoded.size - (size_t)(plus - text)));) {
        *plus = ' ';
    }
    holds(text_percent_decode(text, &encoded.size));
    text_add_json(body, slice_make(text, encoded.size));
    free(text);
}

/* Each option goes in a body of its own, since a body cannot repeat one. */
static void check_as_bodies(const struct options *from_query, unsigned accepted, struct slice query)
{
    unsigned given = 0;
    while (query.size) {
        struct slice value = slice_split(&query, '&');
        struct slice name = slice_split(&value, '=');
        if (!name.size) {
            continue;
        }
        struct buffer body = {0};
        struct buffer error = {0};
        buffer_add_char(&body, '{');
        add_decoded(&body, name);
        buffer_add_char(&body, ':');
        bool is_flag = strstr("{\"hold\":{\"reentrant\":{\"per_caller\":{\"touch\":", body.bytes);
        add_decoded(&body, value.bytes ? value : slice_of(is_flag ? "true" : ""));
        buffer_add_char(&body, '}');

        struct options one;
        holds(options_read(&one, accepted, slice_of(""), buffer_slice(&body), &error) ==
              OUTCOME_OK);
        enum option option = (enum option)__builtin_ctz(one.given);
        holds(one.values[option].number == from_query->values[option].number);
        holds(slice_equal(option_text(&one, option), option_text(from_query, option)));
        given |= one.given;
        options_free(&one);
        buffer_free(&body);
    }
    holds(given == from_query->given);
}

static void fuzz(struct slice input)
{
    const unsigned choices[] = {all & ~WITH(IDLE_TTL), all & ~WITH(TTL), WITH(HOLD)};
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        char *query = slice_dup(input);
        struct buffer error = {0};
        struct options options;
        enum outcome outcome =
            options_read(&options, choices[i], slice_make(query, input.size), slice_of(""), &error);
        holds(outcome == (error.size ? OUTCOME_INVALID_REQUEST : OUTCOME_OK));
        if (outcome == OUTCOME_OK) {
            holds((options.given & ~choices[i]) == 0);
            check_ranges(&options);
            check_as_bodies(&options, choices[i], input);
        }
        options_free(&options);
        buffer_free(&error);
        free(query);
    }
}
