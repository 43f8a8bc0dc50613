/*
 * One request and its reply, between libmicrohttpd and the routes.
 *
 *   RECEIVING -> WORKING -> ANSWERED
 *                       \-> STREAMING -> ANSWERED
 *
 * Two parties hold an exchange: its connection, until libmicrohttpd reports it complete, and its
 * route, while it is WORKING or STREAMING. Whichever lets go last frees it.
 */
#pragma once

#include "service/framing.h"
#include "service/http.h"

struct exchange {
    struct request request;
    struct http *http;
    struct MHD_Connection *connection; /* NULL once it has let go */
    struct peer *peer;
    enum {
        EXCHANGE_RECEIVING,
        EXCHANGE_WORKING,
        EXCHANGE_STREAMING,
        EXCHANGE_ANSWERED,
    } state;
    bool has_headers;
    struct status access; /* once it has them */
    bool lingering, suspended;
    bool busy;
    bool is_stream;
    bool heard;                    /* the client may have the reply, or a stream's first line */
    bool undeliverable;            /* the reply is a grant, and the client is gone */
    struct MHD_Response *response; /* built, but not yet taken by libmicrohttpd */
    int64_t bytes_in_hand;
    int64_t dispatched_us;
    bool watching;
    struct event hang_up;
};

/* libmicrohttpd's callbacks, whose context is the shard. */
void *exchange_begin_cb(void *context, const char *target, struct MHD_Connection *connection);
enum MHD_Result exchange_handle_cb(void *context, struct MHD_Connection *connection,
                                   const char *url, const char *method, const char *version,
                                   const char *upload, size_t *upload_size, void **request_context);
void exchange_end_cb(void *context, struct MHD_Connection *connection, void **request_context,
                     enum MHD_RequestTerminationCode code);

/* The rest is for response.c. */

/* Counts a body against the memory that large ones may take together, if it fits. */
bool exchange_hold_bytes(struct exchange *exchange, size_t size);

/* Only from one of libmicrohttpd's callbacks for this connection. */
void exchange_suspend(struct exchange *exchange);

/* The route has something for the client. */
void exchange_wake(struct exchange *exchange);

/* The route lets go. */
void exchange_release(struct exchange *exchange);
