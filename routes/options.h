/* The options of a call, which may come in the query string or the body under the same names. */
#pragma once

#include "routes/request.h"
#include "store/sessions.h"

#include <jansson.h>

enum option {
    OPTION_TTL,
    OPTION_WAIT,
    OPTION_HOLD,
    OPTION_ON_CLOSE,
    OPTION_MODE,
    OPTION_REENTRANT,
    OPTION_PER_CALLER,
    OPTION_PERMITS,
    OPTION_LIMIT,
    OPTION_LABEL,
    OPTION_CALLER,
    OPTION_PREFIX,
    OPTION_COUNT,
    OPTION_CURSOR,
    OPTION_DATA,
    OPTION_IDLE_TTL,
    OPTION_MAX_AGE,
    OPTION_PRINCIPAL,
    OPTION_ID,
    OPTION_TOUCH,
    OPTION_KINDS,
};

#define WITH(name) (1U << OPTION_##name)

/* Beside the options that a route takes: its body is not options, but the route's to read. */
#define WITH_OWN_BODY (1U << OPTION_KINDS)

enum {
    NAME_MAX_BYTES = 256,
    /* The numbers of `mode` and `on_close`. */
    MODE_SHARED = 1,
    ON_CLOSE_RELEASE = 1,
};

/* The members of `data`. */
struct attributes {
    struct attribute *items; /* their values point into the request's body */
    size_t count;
    struct buffer names;
};

struct options {
    unsigned given; /* WITH bits */
    struct option_value {
        int64_t number; /* milliseconds, 0 or 1, a count, or a choice's index */
        struct slice text;
    } values[OPTION_KINDS];
    struct attributes data; /* a handler may take these, leaving zeroes */
    json_t *strings;        /* keeps the texts from the body */
};

/*
 * Reads and checks the options that `accepted` allows. On failure it returns the outcome, with a
 * message in `error`. Free the options either way. The query is decoded in place.
 */
enum outcome options_read(struct options *options, unsigned accepted, struct slice query,
                          struct slice body, struct buffer *error);
void options_free(struct options *options);
void attributes_free(struct attributes *attributes);

static inline bool option_is_given(const struct options *options, enum option option)
{
    return options->given & 1U << option;
}

static inline int64_t option_number(const struct options *options, enum option option,
                                    int64_t otherwise)
{
    return option_is_given(options, option) ? options->values[option].number : otherwise;
}

static inline bool option_is_set(const struct options *options, enum option option)
{
    return option_number(options, option, 0) != 0;
}

/* Absent if it was not given. */
static inline struct slice option_text(const struct options *options, enum option option)
{
    return options->values[option].text;
}

/* Why this cannot be a name, as the rest of a sentence about it, or NULL. */
const char *name_fault(struct slice name);

/* Reads `prefix`, `count` and `cursor`. The request points into the options, and into `cursor`. */
bool options_read_page(struct request *request, const struct options *options,
                       struct page_request *page, struct buffer *cursor);

#define OPTIONS_BAD_CURSOR "cursor must be the one that the page before gave."
enum {
    PAGE_DEFAULT_COUNT = 100
};
