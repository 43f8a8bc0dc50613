#include "base/log.h"

#include "base/clock.h"
#include "base/duration.h"
#include "base/text.h"

#include <stdio.h>

static const char *const level_names[] = {"debug", "info", "warn", "error"};

static enum log_level lowest_level = LOG_LEVEL_INFO;
static bool as_json;

void log_configure(enum log_level lowest, bool json)
{
    lowest_level = lowest;
    as_json = json;
}

bool log_enabled(enum log_level level)
{
    return level >= lowest_level;
}

static void add_field(struct buffer *line, const char *name, const char *value)
{
    buffer_format(line, as_json ? ",\"%s\":" : " %s=", name);
    if (as_json || !*value || strpbrk(value, " \"=\\") || !text_is_printable(slice_of(value))) {
        text_add_json(line, slice_of(value));
    } else {
        buffer_add_text(line, value);
    }
}

void log_write(enum log_level level, const char *event, const char *const *fields)
{
    struct buffer line = {0};
    buffer_add_text(&line, as_json ? "{\"time\":\"" : "");
    duration_add_timestamp(&line, clock_wall_ms());
    buffer_format(&line, as_json ? "\",\"level\":\"%s\",\"event\":\"%s\"" : " %s %s",
                  level_names[level], event);
    for (; fields[0]; fields += 2) {
        if (fields[1]) {
            add_field(&line, fields[0], fields[1]);
        }
    }
    buffer_add_text(&line, as_json ? "}\n" : "\n");
    fwrite(line.bytes, 1, line.size, stderr);
    buffer_free(&line);
}
