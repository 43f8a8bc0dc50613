/* The settings of `holdfast serve`, after defaults, the environment and flags are applied. */
#pragma once

#include "base/flags.h"
#include "base/log.h"
#include "store/settings.h"

#include <limits.h>

struct settings {
    const char *listen;   /* HOST:PORT, [IPV6]:PORT or unix:PATH */
    const char *tls_cert; /* a file's path, or NULL; given together with tls_key */
    const char *tls_key;
    const char *api_key; /* or NULL */
    bool no_auth;
    const char *allowed_hosts; /* or NULL */
    int64_t max_connections;
    int64_t max_body;
    int64_t request_timeout_ms; /* for a request's headers and body to arrive */
    const char *token_header;
    const char *session_cookie;
    int64_t session_ttl_ms;
    const char *data_dir; /* of the private Redis, which runs when store.url is NULL */
    enum log_level log_level;
    bool log_json;
    struct store_settings store;
};

/* What the flags fill, before settings_finish has checked them against each other. */
struct settings_draft {
    struct settings settings;
    struct flag_list redlock;
    int64_t log_level;
    int64_t log_format;
    char default_data_dir[PATH_MAX];
};

extern const struct flag_group *const settings_flags[];

/* Call it before parsing the flags into the draft. */
void settings_begin(struct settings_draft *draft);

/* Completes `draft->settings`, or fails with a message in `error`. */
bool settings_finish(struct settings_draft *draft, struct buffer *error);
