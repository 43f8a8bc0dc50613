#include "base/flags.h"

#include "base/flag_value.h"
#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>

#define SECRET_SUFFIX "-file"

enum {
    MAX_FLAGS = 64
};

struct parser {
    struct flags *result;
    char *fields;
    struct buffer *error;
    const struct flag *known[MAX_FLAGS];
    bool given[MAX_FLAGS];
    size_t count;
};

void flag_add_spelling(struct buffer *out, const struct flag *flag)
{
    buffer_format(out, "--%s", flag->name);
    if (flag->value) {
        buffer_format(out, " %s", flag->value);
    }
}

static void add_variable(struct buffer *out, const char *name, size_t length)
{
    buffer_add_text(out, "HOLDFAST_");
    for (size_t i = 0; i < length; i++) {
        buffer_add_char(out, (char)(name[i] == '-' ? '_' : toupper(name[i])));
    }
}

void flag_add_variable(struct buffer *out, const struct flag *flag)
{
    add_variable(out, flag->name, strlen(flag->name));
}

void flag_add_secret_variable(struct buffer *out, const struct flag *flag)
{
    add_variable(out, flag->name, strlen(flag->name) - strlen(SECRET_SUFFIX));
}

static bool is_within_edits(struct slice typed, const char *meant, int edits)
{
    while (typed.size && *meant && tolower((unsigned char)typed.bytes[0]) == *meant) {
        typed = slice_skip(typed, 1);
        meant++;
    }
    if (!typed.size || !*meant) {
        return typed.size + strlen(meant) <= (size_t)edits;
    }
    return edits > 0 && (is_within_edits(slice_skip(typed, 1), meant, edits - 1) ||
                         is_within_edits(typed, meant + 1, edits - 1) ||
                         is_within_edits(slice_skip(typed, 1), meant + 1, edits - 1));
}

bool flags_is_typo(struct slice typed, const char *meant)
{
    return is_within_edits(typed, meant, strlen(meant) > 3 ? 2 : 1);
}

static char *own(struct flags *flags, char *text)
{
    flags->owned = memory_resize(flags->owned, (flags->owned_count + 1) * sizeof *flags->owned);
    flags->owned[flags->owned_count++] = text;
    return text;
}

static bool store_text(struct parser *parser, const struct flag *flag, struct slice text,
                       struct buffer *why)
{
    void *field = parser->fields + flag->offset;
    if (text.size == 0) {
        buffer_add_text(why, "needs a value that is not empty");
        return false;
    }
    const char *copy = own(parser->result, slice_dup(text));
    if (flag->type == FLAG_SECRET) {
        copy = own(parser->result, flag_secret_read(copy, why));
    }
    if (flag->type != FLAG_LIST) {
        *(const char **)field = copy;
        return copy != NULL;
    }
    struct flag_list *list = field;
    if (list->count == FLAG_LIST_MAX) {
        buffer_format(why, "takes at most %d values", FLAG_LIST_MAX);
        return false;
    }
    list->items[list->count++] = copy;
    return true;
}

/* `source` is the flag or variable as the user wrote it. */
static bool store(struct parser *parser, const struct flag *flag, struct slice text,
                  struct slice source)
{
    struct buffer why = {0};
    bool is_text = flag->type == FLAG_TEXT || flag->type == FLAG_PATH ||
                   flag->type == FLAG_SECRET || flag->type == FLAG_LIST;
    bool stored =
        is_text ? store_text(parser, flag, text, &why)
                : flag_value_parse(flag, slice_trim(text), parser->fields + flag->offset, &why);
    if (!stored) {
        buffer_format(parser->error, "%.*s %s", SLICE_ARGS(source), why.bytes);
    }
    buffer_free(&why);
    return stored;
}

static bool refuse_unknown(struct parser *parser, struct slice spelling)
{
    struct slice name = slice_skip(spelling, slice_starts_with(spelling, "--") ? 2 : 1);
    const char *meant = NULL;
    for (size_t i = 0; i < parser->count; i++) {
        const char *known = parser->known[i]->name;
        bool cut_short = name.size > 2 && strncmp(known, name.bytes, name.size) == 0;
        if (flags_is_typo(name, known) || (cut_short && !meant)) {
            meant = known;
        }
    }
    buffer_add_text(parser->error, "unknown flag ");
    text_add_json(parser->error, spelling);
    if (meant) {
        buffer_format(parser->error, "; did you mean --%s?", meant);
    }
    return false;
}

/* Reads the flag at `*word`, and moves on to its value if that is the next word. */
static bool read_flag(struct parser *parser, char ***word)
{
    struct slice value = slice_of(**word);
    struct slice spelling = slice_split(&value, '=');
    size_t i = slice_starts_with(spelling, "--") ? 0 : parser->count;
    while (i < parser->count && !slice_is(slice_skip(spelling, 2), parser->known[i]->name)) {
        i++;
    }
    if (i == parser->count) {
        return refuse_unknown(parser, spelling);
    }
    const struct flag *flag = parser->known[i];
    if (!value.bytes && flag->type == FLAG_SWITCH) {
        value = slice_of("true");
    } else if (!value.bytes) {
        value = slice_of((*word)[1]);
        if (!value.bytes || slice_starts_with(value, "--")) {
            buffer_format(parser->error, "--%s needs a value: ", flag->name);
            flag_add_spelling(parser->error, flag);
            return false;
        }
        ++*word;
    }
    parser->given[i] = true;
    return store(parser, flag, value, spelling);
}

static bool read_words(struct parser *parser, char **words)
{
    struct flags *result = parser->result;
    size_t count = 0;
    while (words[count]) {
        count++;
    }
    result->operands = memory_zeroed((count + 1) * sizeof *result->operands);
    for (char **word = words; *word && !result->rest && !result->help; word++) {
        if (strcmp(*word, "--") == 0) {
            result->rest = word + 1;
        } else if (strcmp(*word, "--help") == 0 || strcmp(*word, "-h") == 0) {
            result->help = true;
        } else if ((*word)[0] != '-' || !(*word)[1]) {
            result->operands[result->operand_count++] = *word;
        } else if (!read_flag(parser, &word)) {
            return false;
        }
    }
    return true;
}

/* An empty variable counts as unset, and the CR that a file of variables may leave is dropped. */
static struct slice read_variable(const struct buffer *name)
{
    return slice_trim(slice_of(getenv(name->bytes)));
}

static bool store_variable(struct parser *parser, const struct flag *flag, struct slice value,
                           struct slice name)
{
    if (flag->type != FLAG_LIST) {
        return store(parser, flag, value, name);
    }
    while (value.size) {
        size_t length = strcspn(value.bytes, " \t\r\n");
        if (!store(parser, flag, slice_make(value.bytes, length), name)) {
            return false;
        }
        value = slice_trim(slice_skip(value, length));
    }
    return true;
}

static bool store_secret_variable(struct parser *parser, const struct flag *flag)
{
    const char **field = (const char **)(void *)(parser->fields + flag->offset);
    struct buffer name = {0};
    struct buffer why = {0};
    flag_add_secret_variable(&name, flag);
    struct slice value = read_variable(&name);
    if (value.size && *field) {
        buffer_format(&why, "and %s_FILE are both set; keep one", name.bytes);
    } else if (value.size) {
        *field = own(parser->result, flag_secret_clean(value, &why));
    }
    bool stored = why.size == 0;
    if (!stored) {
        buffer_format(parser->error, "%s %s", name.bytes, why.bytes);
    }
    buffer_free(&name);
    buffer_free(&why);
    return stored;
}

static bool fill_absent(struct parser *parser, const struct flag *flag)
{
    struct buffer name = {0};
    flag_add_variable(&name, flag);
    struct slice value = read_variable(&name);
    value = value.size ? value : slice_of(flag->preset);
    bool stored = !value.size || store_variable(parser, flag, value, buffer_slice(&name));
    buffer_free(&name);
    return stored && (flag->type != FLAG_SECRET || store_secret_variable(parser, flag));
}

bool flags_parse(struct flags *flags, const struct flag_group *const *groups, char **words,
                 void *fields, struct buffer *error)
{
    *flags = (struct flags){0};
    struct parser parser = {.result = flags, .fields = fields, .error = error};
    for (; *groups; groups++) {
        for (const struct flag *flag = (*groups)->flags; flag->name; flag++) {
            if (parser.count == MAX_FLAGS) {
                abort();
            }
            parser.known[parser.count++] = flag;
        }
    }
    bool valid = read_words(&parser, words);
    for (size_t i = 0; valid && !flags->help && i < parser.count; i++) {
        valid = parser.given[i] || fill_absent(&parser, parser.known[i]);
    }
    return valid;
}

void flags_free(struct flags *flags)
{
    for (size_t i = 0; i < flags->owned_count; i++) {
        free(flags->owned[i]);
    }
    free(flags->owned);
    free(flags->operands);
    *flags = (struct flags){0};
}
