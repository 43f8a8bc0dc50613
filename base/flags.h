/*
 * Command-line options, declared once. Parsing, the HOLDFAST_* environment variables, --help, the
 * manual page, shell completion and the tables in docs/ all read these declarations.
 */
#pragma once

#include "base/buffer.h"

/* The word that stands for no number, such as "forever" or "all", is stored as this. */
#define FLAG_UNBOUNDED INT64_C(-1)

enum {
    FLAG_LIST_MAX = 15
};

/* Each names the type of the field that it fills. */
enum flag_type {
    FLAG_SWITCH,   /* bool */
    FLAG_TEXT,     /* const char *, never empty */
    FLAG_PATH,     /* the same, completed as a file name */
    FLAG_SECRET,   /* const char *, from --NAME-file or from the variable without _FILE */
    FLAG_LIST,     /* struct flag_list; the variable separates its items with spaces */
    FLAG_COUNT,    /* int64_t */
    FLAG_BYTES,    /* int64_t */
    FLAG_DURATION, /* int64_t, in milliseconds */
    FLAG_CHOICE,   /* int64_t, the position in `value`, which is like "text|json" */
};

struct flag_list {
    const char *items[FLAG_LIST_MAX];
    size_t count;
};

struct flag {
    const char *name;  /* without the dashes */
    const char *value; /* what help calls the value */
    enum flag_type type;
    size_t offset; /* of its field */
    const char *help;
    const char *preset;    /* the default, parsed like a user's value */
    const char *otherwise; /* or the default in words; the field is then left as it was */
    int64_t min, max;
    const char *unbounded; /* the word for FLAG_UNBOUNDED, if that is allowed */
};

struct flag_group {
    const char *title;
    const struct flag *flags; /* the last has no name */
};

/* What parsing found, besides the fields. */
struct flags {
    char **operands; /* the words that are not flags; ends in NULL */
    size_t operand_count;
    char **rest; /* the words after "--", or NULL if there was none */
    bool help;
    char **owned;
    size_t owned_count;
};

/*
 * Fills `fields` from the flags in `words`, else the environment, else the defaults. `words` and
 * `groups` end in NULL. Fails with a message in `error` that names the flag and never shows a
 * secret. The fields' strings last until flags_free, which is due in either case.
 */
bool flags_parse(struct flags *flags, const struct flag_group *const *groups, char **words,
                 void *fields, struct buffer *error);
void flags_free(struct flags *flags);

/* Adds "--ttl DURATION". */
void flag_add_spelling(struct buffer *out, const struct flag *flag);

/* Adds the name of the flag's environment variable. */
void flag_add_variable(struct buffer *out, const struct flag *flag);

/* Adds the variable that holds a secret itself, instead of its file's name. */
void flag_add_secret_variable(struct buffer *out, const struct flag *flag);

/* Adds the values that a number may have, as in "100ms to 7d"; nothing for other flags. */
void flag_add_range(struct buffer *out, const struct flag *flag);

/* Whether `typed` is at most two slips of the finger from `meant`. */
bool flags_is_typo(struct slice typed, const char *meant);
