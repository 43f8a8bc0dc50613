#include "base/flag_value.h"

#include "base/duration.h"
#include "base/memory.h"
#include "base/text.h"

#include <errno.h>
#include <stdio.h>

enum {
    SECRET_MAX_BYTES = 4096
};

struct unit {
    const char *name;
    int64_t size;
};

/* Largest first, down to a size of 1. */
static const struct unit byte_units[] = {
    {"GiB", 1 << 30}, {"MiB", 1 << 20}, {"KiB", 1 << 10}, {"", 1}};
static const struct unit time_units[] = {
    {"d", DURATION_DAY_MS}, {"h", 3600000}, {"m", 60000}, {"s", 1000}, {"ms", 1}};

static void add_number(struct buffer *out, enum flag_type type, int64_t number)
{
    if (type == FLAG_COUNT || number == 0) {
        buffer_add_integer(out, number);
        return;
    }
    const struct unit *unit = type == FLAG_BYTES ? byte_units : time_units;
    while (number % unit->size) {
        unit++;
    }
    buffer_add_integer(out, number / unit->size);
    buffer_add_text(out, unit->name);
}

void flag_add_range(struct buffer *out, const struct flag *flag)
{
    if (!flag->max) {
        return;
    }
    add_number(out, flag->type, flag->min);
    buffer_add_text(out, " to ");
    add_number(out, flag->type, flag->max);
    if (flag->unbounded) {
        buffer_format(out, ", or %s", flag->unbounded);
    }
}

static bool parse_bytes(struct slice text, int64_t *bytes)
{
    size_t digits = 0;
    while (digits < text.size && text.bytes[digits] >= '0' && text.bytes[digits] <= '9') {
        digits++;
    }
    struct slice suffix = slice_trim(slice_skip(text, digits));
    for (size_t i = 0; i < COUNT_OF(byte_units); i++) {
        const struct unit *unit = &byte_units[i];
        if (slice_is_any_case(suffix, unit->name) ||
            slice_is_any_case(suffix, (char[]){unit->name[0], '\0'})) {
            return slice_to_integer(slice_make(text.bytes, digits), bytes) &&
                   !__builtin_mul_overflow(*bytes, unit->size, bytes);
        }
    }
    return false;
}

static bool parse_number(const struct flag *flag, struct slice text, int64_t *number)
{
    if (flag->unbounded && (slice_is_any_case(text, flag->unbounded) || slice_is(text, "-1"))) {
        *number = FLAG_UNBOUNDED;
        return true;
    }
    bool read = flag->type == FLAG_DURATION ? duration_parse(text, number)
                : flag->type == FLAG_BYTES  ? parse_bytes(text, number)
                                            : slice_to_integer(text, number);
    return read && *number >= flag->min && *number <= flag->max;
}

static bool parse_choice(const struct flag *flag, struct slice text, int64_t *position)
{
    struct slice rest = slice_of(flag->value);
    for (*position = 0; rest.bytes; ++*position) {
        struct slice choice = slice_split(&rest, '|');
        if (choice.size == text.size && strncasecmp(choice.bytes, text.bytes, text.size) == 0) {
            return true;
        }
    }
    return false;
}

static void add_expectation(struct buffer *out, const struct flag *flag)
{
    switch (flag->type) {
    case FLAG_SWITCH:
        buffer_add_text(out, "true or false");
        break;
    case FLAG_CHOICE:
        buffer_format(out, "one of %s", flag->value);
        break;
    case FLAG_DURATION:
        buffer_add_text(out, "a duration (" DURATION_EXAMPLES ") from ");
        break;
    case FLAG_BYTES:
        buffer_add_text(out, "a size (such as 65536, 64KiB or 2MiB) from ");
        break;
    default:
        buffer_add_text(out, "a whole number from ");
    }
    flag_add_range(out, flag);
}

bool flag_value_parse(const struct flag *flag, struct slice text, void *field, struct buffer *error)
{
    bool valid = flag->type == FLAG_SWITCH   ? slice_to_boolean(text, field)
                 : flag->type == FLAG_CHOICE ? parse_choice(flag, text, field)
                                             : parse_number(flag, text, field);
    if (!valid) {
        buffer_add_text(error, "must be ");
        add_expectation(error, flag);
        buffer_add_text(error, ", not ");
        text_add_json(error, text);
    }
    return valid;
}

static const char *secret_flaw(struct slice secret)
{
    if (secret.size == 0) {
        return "is empty";
    }
    if (slice_starts_with(secret, "\xFF\xFE") || slice_starts_with(secret, "\xFE\xFF") ||
        memchr(secret.bytes, '\0', secret.size)) {
        return "is UTF-16 or binary; save it as UTF-8";
    }
    if (memchr(secret.bytes, '\n', secret.size)) {
        return "has more than one line; it must hold the secret alone";
    }
    return text_is_printable(secret) ? NULL : "is not printable UTF-8 text; save it as UTF-8";
}

char *flag_secret_clean(struct slice text, struct buffer *error)
{
    struct slice secret = slice_trim(slice_skip_bom(text));
    const char *flaw = text.size > SECRET_MAX_BYTES ? "is longer than 4 KiB" : secret_flaw(secret);
    if (flaw) {
        buffer_add_text(error, flaw);
        return NULL;
    }
    return slice_dup(secret);
}

char *flag_secret_read(const char *path, struct buffer *error)
{
    char text[SECRET_MAX_BYTES + 1];
    FILE *file = fopen(path, "rbe");
    size_t size = file ? fread(text, 1, sizeof text, file) : 0;
    char *secret = NULL;
    /* The path is not shown: it may be the secret itself, given by mistake. */
    buffer_add_text(error, "names a file that ");
    if (!file || ferror(file)) {
        buffer_format(error, "cannot be read: %s", strerror(errno));
    } else {
        secret = flag_secret_clean(slice_make(text, size), error);
    }
    if (file) {
        fclose(file);
    }
    return secret;
}
