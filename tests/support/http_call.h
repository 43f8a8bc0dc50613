/*
 * HTTP calls, for one thread. A call in the background makes progress whenever the test waits for
 * anything. Each call has a connection of its own unless it asks for keep_alive.
 */
#pragma once

#include "base/buffer.h"
#include "tests/support/suite.h"

#include <curl/curl.h>
#include <jansson.h>

enum {
    HTTP_CALL_MAX_HEADERS = 6
};

struct http_target {
    const char *url; /* scheme, host and port */
    const char *unix_socket;
    const char *ca_file;
    const char *api_key; /* sent as X-Api-Key */
};

struct http_call_options {
    struct place place;
    const struct http_target *target;
    const char *method;
    const char *path; /* with the query; sent as it is */
    const char *body;
    size_t body_size;                           /* for a body that holds a NUL */
    const char *token;                          /* sent as Authorization: Bearer */
    const char *headers[HTTP_CALL_MAX_HEADERS]; /* "Name: value" */
    bool may_fail;                              /* no reply is status 0, not a failed test */
    bool keep_alive;
};

struct http_call {
    struct http_call_options request;
    bool done;
    CURLcode error;
    int status;            /* 0 until the headers have arrived */
    struct buffer headers; /* as received */
    struct buffer body;    /* so far; `bytes` is never NULL */
    int64_t started_ms;    /* these three are on clock_now_ms() */
    int64_t answered_ms;   /* when the headers were read */
    int64_t ended_ms;
    size_t lines_end; /* how much of the body http_call_line has returned */
    CURL *curl;
    struct curl_slist *sent_headers;
};

/*
 * HTTP(instance, "POST", "/v1/session", .token = "t", .body = "{}") returns the finished call.
 * HTTP_START returns once the request is sent. `to` is anything with a member `target`.
 */
#define HTTP(...) http_call_wait(http_call_open(HTTP_OPTIONS(__VA_ARGS__)))
#define HTTP_START(...) http_call_wait_sent(http_call_open(HTTP_OPTIONS(__VA_ARGS__)))
#define HTTP_OPTIONS(to, verb, resource, ...)                                                      \
    (&(struct http_call_options){.place = HERE,                                                    \
                                 .target = &(to)->target,                                          \
                                 .method = (verb),                                                 \
                                 .path = (resource),                                               \
                                 __VA_ARGS__})

/* Sends nothing before the next wait, so calls that are opened together race. */
struct http_call *http_call_open(const struct http_call_options *options);

/* Each returns its argument. */
struct http_call *http_call_wait_sent(struct http_call *call);
struct http_call *http_call_wait_headers(struct http_call *call);
struct http_call *http_call_wait(struct http_call *call);

/* Closes the connection. */
void http_call_hang_up(struct http_call *call);

/* Returns the header's value, or NULL. */
const char *http_call_header(const struct http_call *call, const char *name);

/* The body, which must be JSON. */
json_t *http_call_json(const struct http_call *call);

/* Waits for the next line of an ndjson stream. Returns NULL at the end of the stream. */
json_t *http_call_line(struct http_call *call);

/* The request and the reply, for a failure's message. */
const char *http_call_describe(const struct http_call *call);

/* Moves every call along, and waits at most this long for one to have news. */
void http_call_pump(int timeout_ms);

/* If set, sees each call that got a reply, when it ends or is hung up. */
extern void (*http_call_observer)(const struct http_call *call);

/* Hangs up on every call that is still open. */
void http_call_hang_up_all(void);
