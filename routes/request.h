/*
 * One HTTP request and its reply, as the routes see them.
 *
 * The server fills in the request and calls the router. A route then answers exactly once, at once
 * or from a store callback, and must not touch the request afterwards. The request outlives its
 * connection if need be; the headers do not, so a route reads those before it returns.
 */
#pragma once

#include "base/buffer.h"
#include "base/outcome.h"

struct request;
struct route;
struct store;

enum {
    REQUEST_MAX_PARAMETERS = 2
};

struct routes_settings {
    struct store *store;
    const char *token_header;
    const char *session_cookie;
    int64_t session_ttl_ms;
    int64_t max_body;
    int64_t max_parked; /* waiters and streams, which must leave connections for releases */
};

/* Provided by the server. Each takes what is in `request->reply`. */
struct transport {
    void (*send)(struct request *request);
    /* Its client must acknowledge what is written within `patience_ms`. */
    void (*open_stream)(struct request *request, int64_t patience_ms);
    void (*continue_stream)(struct request *request, bool last);
};

struct reply {
    unsigned status;
    const char *content_type; /* or NULL */
    struct buffer headers;    /* names and values in turn, each ending in a NUL */
    struct buffer body;       /* of a stream: what is yet to be written */
};

/* Absent ones have no bytes. */
struct request_headers {
    struct slice token, session_id, auth_token, cookie_id;
    struct slice accept, if_match, if_none_match;
    struct slice api_key, dapr_token, authorization, host, origin, fetch_site;
};

struct request {
    const struct routes_settings *settings;
    const struct transport *transport;
    int64_t started_us;
    const char *method;
    struct buffer target; /* as it arrived, until the router decodes its parts in place */
    struct request_headers headers;
    struct buffer body;

    const struct route *route;
    struct slice parameters[REQUEST_MAX_PARAMETERS];
    struct slice query;
    uint64_t lease_serial; /* while a hang-up matters; see request_hang_up */
    bool may_park;
    bool waited; /* in a queue */

    struct reply reply;
};

/* For each header as it arrives. Of repeated ones the first counts. */
void request_take_header(struct request *request, struct slice name, struct slice value);

/* The client of a request with a `lease_serial` is gone, having `heard` its reply or not. */
void request_hang_up(struct request *request, bool heard);

void request_free_buffers(struct request *request);
