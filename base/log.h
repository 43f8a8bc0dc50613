/* One line per event on standard error. Never pass a token, a lease id or a password. */
#pragma once

#include <stdbool.h>

enum log_level {
    LOG_LEVEL_DEBUG,
    LOG_LEVEL_INFO,
    LOG_LEVEL_WARN,
    LOG_LEVEL_ERROR,
};

void log_configure(enum log_level lowest, bool json);
bool log_enabled(enum log_level level);

/* `fields` holds names and values in turn, up to a NULL name. A NULL value is left out. */
void log_write(enum log_level level, const char *event, const char *const *fields);

/* log_warn("lease_lost", "name", name, "reason", reason). An event needs at least one field. */
#define log_at(level, event, ...)                                                                  \
    (log_enabled(level) ? log_write(level, event, (const char *const[]){__VA_ARGS__, 0}) : (void)0)
#define log_debug(...) log_at(LOG_LEVEL_DEBUG, __VA_ARGS__)
#define log_info(...) log_at(LOG_LEVEL_INFO, __VA_ARGS__)
#define log_warn(...) log_at(LOG_LEVEL_WARN, __VA_ARGS__)
#define log_error(...) log_at(LOG_LEVEL_ERROR, __VA_ARGS__)

/* For breaks and lost leases: a warning that no log level hides. */
#define log_always(event, ...)                                                                     \
    log_write(LOG_LEVEL_WARN, event, (const char *const[]){__VA_ARGS__, 0})
