#include "base/duration.h"

#include "base/memory.h"

#include <stdlib.h>
#include <time.h>

static const struct {
    const char *name;
    int64_t ms;
} units[] = {{"", 1000},   {"ms", 1},      {"s", 1000},
             {"m", 60000}, {"h", 3600000}, {"d", DURATION_DAY_MS}};

bool duration_parse(struct slice text, int64_t *ms)
{
    text = slice_trim(text);
    if (slice_is(text, "-1") || slice_is_any_case(text, "forever")) {
        *ms = DURATION_FOREVER;
        return true;
    }
    char number[40] = "";
    if (text.size == 0 || text.size >= sizeof number) {
        return false;
    }
    memcpy(number, text.bytes, text.size);
    /* Cut at the unit, which also keeps "0x10", "inf" and "nan" from strtod. */
    size_t length = strspn(number, "0123456789.eE+-");
    number[length] = '\0';
    char *end = NULL;
    double count = strtod(number, &end);
    if (length == 0 || *end || number[0] == '-') {
        return false;
    }
    struct slice unit = slice_trim(slice_skip(text, length));
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        double exact = count * (double)units[i].ms;
        if (slice_is_any_case(unit, units[i].name) && exact <= (double)DURATION_MAX_MS) {
            /* 1.1 * 1000 is a hair above 1100 in binary. */
            *ms = (int64_t)exact;
            *ms += (double)*ms < exact * (1 - 1e-15);
            return true;
        }
    }
    return false;
}

void duration_add_seconds(struct buffer *out, int64_t ms)
{
    if (ms == DURATION_FOREVER) {
        buffer_add_text(out, "-1");
        return;
    }
    buffer_add_integer(out, ms / 1000);
    int64_t rest = ms % 1000;
    if (rest) {
        buffer_add_char(out, '.');
    }
    for (int64_t place = 100; rest; rest %= place, place /= 10) {
        buffer_add_char(out, (char)('0' + rest / place));
    }
}

static void add_field(struct buffer *out, int value, size_t width, char after)
{
    char *digits = buffer_extend(out, width + 1);
    digits[width] = after;
    for (; width; value /= 10) {
        digits[--width] = (char)('0' + value % 10);
    }
}

/* Every session read carries a timestamp, and strftime would be a tenth of its cost. */
void duration_add_timestamp(struct buffer *out, int64_t unix_ms)
{
    time_t seconds = unix_ms / 1000;
    struct tm utc = {0};
    gmtime_r(&seconds, &utc);
    add_field(out, utc.tm_year + 1900, 4, '-');
    add_field(out, utc.tm_mon + 1, 2, '-');
    add_field(out, utc.tm_mday, 2, 'T');
    add_field(out, utc.tm_hour, 2, ':');
    add_field(out, utc.tm_min, 2, ':');
    add_field(out, utc.tm_sec, 2, '.');
    add_field(out, (int)(unix_ms % 1000), 3, 'Z');
}
