/* HTTP calls to the service, for the client commands. */
#pragma once

#include "base/flags.h"

#include <curl/curl.h>
#include <jansson.h>

/* The first member of every client command's options, so that they can share remote_flags. */
struct remote_options {
    const char *url;
    const char *api_key;
    const char *ca_file;
    int64_t timeout_ms;
};

extern const struct flag_group remote_flags;

struct remote {
    const struct remote_options *options;
    char *base_url;
    char *shown_url; /* without a password */
    const char *socket_path;
    bool local;
    struct curl_slist *headers;
    CURLM *multi; /* made by the first call */
};

/* A zeroed call is idle. */
struct remote_call {
    CURL *easy;
    bool done;
    int sends;   /* more than 1 if libcurl repeated the request on a new connection */
    long status; /* 0 until a reply begins, and again if it is cut short */
    struct buffer body;
    char failure[CURL_ERROR_SIZE];
};

/* Fails if the URL is unusable. remote_close is due in either case. */
bool remote_open(struct remote *remote, const struct remote_options *options);
void remote_close(struct remote *remote);

/* For a forked process: leaves the connections and the call under way to its parent. */
void remote_disown(struct remote *remote, struct remote_call *call);

#define REMOTE_BAD_URL "--url must be http://HOST:PORT, https://HOST:PORT or unix:PATH"

/* Adds /v1/locks or /v1/semaphores, and the name unless that is NULL. */
void remote_add_path(struct buffer *path, bool semaphore, const char *name);

/* Adds a query parameter, unless the value is NULL. */
void remote_add_option(struct buffer *path, const char *name, const char *value);

/* Ends what the call was doing, and begins anew. A time limit of 0 means none. */
void remote_start(struct remote *remote, struct remote_call *call, const char *method,
                  const char *path, int64_t limit_ms);

/* Moves every call on. Returns when one may have, `fd` (or -1) is readable, or the time is up. */
void remote_wait(struct remote *remote, int fd, int64_t timeout_ms);

/* Hangs up if the call is not done, and leaves it idle. */
void remote_end(struct remote *remote, struct remote_call *call);

/* Makes one whole call within the --timeout. */
void remote_perform(struct remote *remote, struct remote_call *call, const char *method,
                    const char *path);

/* Returns the JSON object in `text` for the caller to release, or NULL. */
json_t *remote_parse(struct slice text);

/* Whether the reply is a problem with this code. */
bool remote_is_problem(const struct remote_call *call, const char *code);

/* Tells the user why a call failed, and returns the exit status for that. */
int remote_complain(const struct remote *remote, const struct remote_call *call);
