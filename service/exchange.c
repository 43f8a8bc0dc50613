#include "service/exchange.h"

#include "base/memory.h"
#include "routes/reply.h"
#include "routes/router.h"
#include "service/response.h"

#include <stdlib.h>

enum {
    MAX_HEADER_BYTES = 16 * 1024,
    /* Of HTTP_CONNECTION_MEMORY: for each header, cookie and option, and for the reply's headers.
     */
    MEMORY_PER_VALUE = 64,
    MEMORY_FOR_REPLY = 1536,
    /* Bodies up to this size are bounded by the number of connections alone. */
    SMALL_BODY = 8 * 1024,
    LARGEST_SPARE = 4 * 1024,
    LARGE_BODIES_TOGETHER = 128 * 1024 * 1024,
};

#define BODY_TOO_LARGE "The body is larger than the limit of %lld bytes (--max-body)."

bool exchange_hold_bytes(struct exchange *exchange, size_t size)
{
    struct http *http = exchange->http;
    int64_t more = size > SMALL_BODY ? (int64_t)size - exchange->bytes_in_hand : 0;
    if (more <= 0) {
        return true;
    }
    /* One body always fits, whatever --max-body is. */
    if (http->bytes_in_hand + more > LARGE_BODIES_TOGETHER &&
        http->bytes_in_hand > exchange->bytes_in_hand) {
        return false;
    }
    http->bytes_in_hand += more;
    exchange->bytes_in_hand += more;
    return true;
}

static void set_lingering(struct exchange *exchange, bool lingering)
{
    exchange->peer->shard->lingering += (int)lingering - (int)exchange->lingering;
    exchange->lingering = lingering;
}

static void hang_up_cb(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct exchange *exchange = context;
    /* A reply that is under way may yet be read by a client that has only stopped sending. */
    if (exchange->state != EXCHANGE_ANSWERED && peer_has_hung_up(exchange->peer)) {
        request_hang_up(&exchange->request, exchange->state == EXCHANGE_STREAMING);
    }
}

void exchange_suspend(struct exchange *exchange)
{
    set_lingering(exchange, false);
    exchange->suspended = true;
    MHD_suspend_connection(exchange->connection);
    /*
     * libmicrohttpd no longer watches the socket. EV_CLOSED would miss a reset, so this watches for
     * reading, by edges, since a client may have sent its next request already.
     */
    if (exchange->request.lease_serial && !exchange->watching) {
        exchange->watching = true;
        event_assign(&exchange->hang_up, loop_base(), exchange->peer->fd,
                     EV_READ | EV_ET | EV_PERSIST, hang_up_cb, exchange);
        event_add(&exchange->hang_up, NULL);
    }
}

void exchange_wake(struct exchange *exchange)
{
    set_lingering(exchange, false);
    shard_owe_runs(exchange->peer->shard, exchange->suspended || exchange->is_stream ? 3 : 2);
    if (exchange->suspended) {
        exchange->suspended = false;
        MHD_resume_connection(exchange->connection);
    }
}

static void exchange_free(struct exchange *exchange)
{
    exchange->http->bytes_in_hand -= exchange->bytes_in_hand;
    exchange->http->busy -= exchange->busy;
    request_free_buffers(&exchange->request);
    free(exchange);
}

void exchange_release(struct exchange *exchange)
{
    exchange->state = EXCHANGE_ANSWERED;
    if (!exchange->peer) {
        exchange_free(exchange);
    }
}

void *exchange_begin_cb(void *context, const char *target, struct MHD_Connection *connection)
{
    struct shard *shard = context;
    struct exchange *exchange = memory_alloc(sizeof *exchange);
    *exchange = (struct exchange){
        .request = {.settings = &shard->http->routes,
                    .transport = &response_transport,
                    .started_us = shard->run_us},
        .http = shard->http,
        .connection = connection,
        .peer =
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context,
    };
    exchange->request.reply.body = exchange->peer->spare;
    exchange->peer->spare = (struct buffer){0};
    buffer_add_text(&exchange->request.target, target ? target : "");
    peer_enter(exchange->peer, PEER_RECEIVING, shard->run_us / 1000);
    return exchange;
}

struct header_reading {
    struct request *request;
    struct framing framing;
    size_t cookie_bytes;
};

static enum MHD_Result header_cb(void *context, enum MHD_ValueKind kind, const char *name,
                                 size_t name_size, const char *value, size_t value_size)
{
    (void)kind;
    struct header_reading *reading = context;
    /* libmicrohttpd 0.9 adds a continuation line to the name, in a copy that lies past the value.
     */
    if (value && (uintptr_t)value < (uintptr_t)name) {
        reading->framing.fault = "A header is folded over several lines.";
    }
    struct slice text = slice_make(value ? value : "", value_size);
    reading->cookie_bytes +=
        slice_is_any_case(slice_make(name, name_size), "Cookie") ? value_size : 0;
    framing_take_header(&reading->framing, slice_make(name, name_size), text);
    request_take_header(reading->request, slice_make(name, name_size), text);
    return MHD_YES;
}

/* A request that filled the connection's memory would be carried out, and then get no reply. */
static const char *header_size_fault(struct MHD_Connection *connection, size_t cookie_bytes)
{
    size_t size =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_REQUEST_HEADER_SIZE)->header_size;
    size_t values = (size_t)MHD_get_connection_values(
        connection, MHD_HEADER_KIND | MHD_COOKIE_KIND | MHD_GET_ARGUMENT_KIND, NULL, NULL);
    if (size > MAX_HEADER_BYTES) {
        return "The request line and headers are larger than the limit of 16384 bytes (16 KiB).";
    }
    if (size + cookie_bytes + values * MEMORY_PER_VALUE + MEMORY_FOR_REPLY >
        HTTP_CONNECTION_MEMORY) {
        return "There are too many headers or cookies. The limit for cookies is about 13 KiB.";
    }
    return NULL;
}

/* A reply at this point closes the connection, so it is only for what must not be read on. */
static void check_body(struct exchange *exchange, const struct framing *framing)
{
    struct request *request = &exchange->request;
    if (framing->fault) {
        reply_problem(request, (struct status){OUTCOME_INVALID_REQUEST, framing->fault});
    } else if (exchange->access.outcome != OUTCOME_OK) {
        reply_problem(request, exchange->access);
    } else if (framing->length > request->settings->max_body) {
        reply_refuse(request, OUTCOME_TOO_LARGE, BODY_TOO_LARGE,
                     (long long)request->settings->max_body);
    } else {
        shard_owe_runs(exchange->peer->shard, 1);
    }
    exchange->peer->refused = exchange->state == EXCHANGE_ANSWERED;
}

/* libmicrohttpd may have no room even for this reply, but over TLS nobody else can write it. */
static enum MHD_Result refuse_headers(struct exchange *exchange, struct status status)
{
    peer_refuse(exchange->peer, 431, status);
    if (!exchange->http->tls_cert) {
        return MHD_NO;
    }
    exchange->request.reply.status = 431;
    reply_problem(&exchange->request, status);
    return MHD_YES;
}

static enum MHD_Result take_headers(struct exchange *exchange, const char *method)
{
    struct header_reading reading = {.request = &exchange->request};
    exchange->has_headers = true;
    exchange->request.method = method;
    MHD_get_connection_values_n(exchange->connection, MHD_HEADER_KIND, header_cb, &reading);
    const char *too_large = header_size_fault(exchange->connection, reading.cookie_bytes);
    if (too_large) {
        return refuse_headers(exchange, (struct status){OUTCOME_TOO_LARGE, too_large});
    }
    router_match(&exchange->request);
    exchange->access = access_check(&exchange->http->access, &exchange->request);
    if (reading.framing.fault || reading.framing.length || reading.framing.chunked) {
        check_body(exchange, &reading.framing);
    }
    return MHD_YES;
}

/* libmicrohttpd takes no reply in the middle of a body. */
static enum MHD_Result take_upload(struct exchange *exchange, struct slice upload)
{
    struct request *request = &exchange->request;
    size_t size = request->body.size + upload.size;
    if ((int64_t)size > request->settings->max_body) {
        char *detail = memory_format(BODY_TOO_LARGE, (long long)request->settings->max_body);
        peer_refuse(exchange->peer, 413, (struct status){OUTCOME_TOO_LARGE, detail});
        free(detail);
        return MHD_NO;
    }
    if (!exchange_hold_bytes(exchange, size)) {
        peer_refuse(exchange->peer, 503,
                    (struct status){OUTCOME_OVERLOADED, RESPONSE_TOO_MANY_BODIES});
        return MHD_NO;
    }
    buffer_add(&request->body, upload);
    shard_owe_runs(exchange->peer->shard, 1);
    return MHD_YES;
}

static void dispatch(struct exchange *exchange)
{
    exchange->state = EXCHANGE_WORKING;
    exchange->dispatched_us = exchange->peer->shard->run_us;
    exchange->busy = true;
    exchange->http->busy++;
    set_lingering(exchange, true);
    peer_enter(exchange->peer, PEER_WAITING, 0);
    if (exchange->access.outcome == OUTCOME_OK) {
        router_dispatch(&exchange->request);
    } else {
        reply_problem(&exchange->request, exchange->access);
    }
}

enum MHD_Result exchange_handle_cb(void *context, struct MHD_Connection *connection,
                                   const char *url, const char *method, const char *version,
                                   const char *upload, size_t *upload_size, void **request_context)
{
    (void)connection;
    (void)url;
    (void)version;
    struct shard *shard = context;
    struct exchange *exchange = *request_context;
    if (exchange->undeliverable || exchange->peer->state == PEER_CLOSING ||
        (exchange->state == EXCHANGE_RECEIVING && shard->http->closing)) {
        return MHD_NO;
    }
    if (exchange->state == EXCHANGE_WORKING) {
        if (shard->run_us - exchange->dispatched_us >= HTTP_LINGER_MS * 1000) {
            exchange_suspend(exchange);
        }
    } else if (exchange->state != EXCHANGE_RECEIVING) {
        response_offer(exchange);
    } else if (!exchange->has_headers) {
        return take_headers(exchange, method);
    } else if (*upload_size) {
        struct slice bytes = slice_make(upload, *upload_size);
        *upload_size = 0;
        return take_upload(exchange, bytes);
    } else {
        dispatch(exchange);
    }
    return MHD_YES;
}

/* Allocating more than 1 KiB has glibc tidy up all its small blocks, which slows the next ones. */
static void pass_on_body(struct exchange *exchange)
{
    struct buffer *body = &exchange->request.reply.body;
    if (body->capacity <= LARGEST_SPARE) {
        buffer_free(&exchange->peer->spare);
        exchange->peer->spare = (struct buffer){body->bytes, 0, body->capacity};
        *body = (struct buffer){0};
    }
}

void exchange_end_cb(void *context, struct MHD_Connection *connection, void **request_context,
                     enum MHD_RequestTerminationCode code)
{
    (void)connection;
    struct shard *shard = context;
    struct exchange *exchange = *request_context;
    if (!exchange) {
        return;
    }
    *request_context = NULL;
    set_lingering(exchange, false);
    exchange->connection = NULL;
    if (exchange->watching) {
        event_del(&exchange->hang_up);
    }
    if (code != MHD_REQUEST_TERMINATED_COMPLETED_OK) {
        request_hang_up(&exchange->request, exchange->heard);
    }
    response_end(exchange);
    /* Its next request may have been announced already. */
    shard_owe_runs(shard, 1);
    peer_enter(exchange->peer, PEER_IDLE, shard->run_us / 1000);
    if (exchange->state == EXCHANGE_ANSWERED) {
        pass_on_body(exchange);
    }
    exchange->peer = NULL;
    if (exchange->state == EXCHANGE_RECEIVING || exchange->state == EXCHANGE_ANSWERED) {
        exchange_free(exchange);
    }
}
