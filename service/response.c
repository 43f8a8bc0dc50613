#include "service/response.h"

#include "base/clock.h"
#include "base/memory.h"
#include "routes/reply.h"
#include "routes/table.h"

#include <netinet/tcp.h>

enum {
    /* A grant that is this prompt is not worth a system call to see if its client is still there.
     */
    PROMPT_US = 2000,
    STREAM_BLOCK = 512,
    /* A client that has left this much unread, beyond the socket's buffers, is not listening. */
    STREAM_BACKLOG = 4096,
};

static struct exchange *exchange_of(struct request *request)
{
    return CONTAINER_OF(request, struct exchange, request);
}

/* Outside its handler, libmicrohttpd 0.9 may give up the connection before this returns. */
void response_offer(struct exchange *exchange)
{
    struct MHD_Response *response = exchange->response;
    if (!response) {
        return;
    }
    exchange->response = NULL;
    /* It may also report an error for a reply that it has written in full. */
    exchange->heard = !exchange->is_stream;
    if (MHD_queue_response(exchange->connection, exchange->request.reply.status, response) ==
        MHD_NO) {
        exchange->response = response;
        exchange->heard = false;
        return;
    }
    MHD_destroy_response(response);
    if (exchange->peer) {
        shard_owe_runs(exchange->peer->shard, 2);
    }
}

static void add_headers(const struct exchange *exchange, struct MHD_Response *response)
{
    const struct reply *reply = &exchange->request.reply;
    if (reply->content_type) {
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, reply->content_type);
    }
    for (struct slice rest = buffer_slice(&reply->headers); rest.size;) {
        const char *name = slice_split(&rest, '\0').bytes;
        MHD_add_response_header(response, name, slice_split(&rest, '\0').bytes);
    }
    if (exchange->http->draining) {
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
    }
}

/* Writing to a client that is gone succeeds, so a grant that took a while is checked first. */
static void deliver(struct exchange *exchange, struct MHD_Response *response)
{
    int64_t now_us = clock_now_us();
    exchange->response = memory_check(response);
    add_headers(exchange, response);
    exchange->undeliverable =
        exchange->request.lease_serial &&
        (exchange->request.waited || now_us - exchange->dispatched_us > PROMPT_US) &&
        peer_has_hung_up(exchange->peer);
    peer_enter(exchange->peer, exchange->is_stream ? PEER_WAITING : PEER_SENDING, now_us / 1000);
    /* This saves a run. A stream waits for the handler: its route could not take a hang-up yet. */
    if (!exchange->undeliverable && !exchange->is_stream) {
        response_offer(exchange);
    }
    if (exchange->peer) {
        exchange_wake(exchange);
    }
}

static void send_reply(struct request *request)
{
    struct exchange *exchange = exchange_of(request);
    struct buffer *body = &request->reply.body;
    if (exchange->connection) {
        if (!exchange_hold_bytes(exchange, body->size)) {
            bool read = strcmp(request->route->method, "GET") == 0;
            buffer_free(body);
            request->reply.status = 0;
            reply_problem(request, (struct status){read ? OUTCOME_OVERLOADED : OUTCOME_UNKNOWN,
                                                   RESPONSE_TOO_MANY_BODIES});
            return;
        }
        deliver(exchange,
                MHD_create_response_from_buffer(body->size, body->bytes, MHD_RESPMEM_PERSISTENT));
    }
    exchange_release(exchange);
}

static ssize_t read_stream_cb(void *context, uint64_t position, char *out, size_t room)
{
    (void)position;
    struct exchange *exchange = context;
    struct buffer *lines = &exchange->request.reply.body;
    if (lines->size == 0 && exchange->state == EXCHANGE_ANSWERED) {
        return MHD_CONTENT_READER_END_OF_STREAM;
    }
    if (lines->size == 0) {
        exchange_suspend(exchange);
        return 0;
    }
    size_t size = lines->size < room ? lines->size : room;
    memcpy(out, lines->bytes, size);
    lines->size -= size;
    memmove(lines->bytes, lines->bytes + size, lines->size);
    exchange->heard = true;
    shard_owe_runs(exchange->peer->shard, 2);
    return (ssize_t)size;
}

static void set_patience(const struct exchange *exchange, int64_t patience_ms)
{
    setsockopt(exchange->peer->fd, IPPROTO_TCP, TCP_USER_TIMEOUT,
               &(unsigned){(unsigned)patience_ms}, sizeof(unsigned));
}

static void open_stream(struct request *request, int64_t patience_ms)
{
    struct exchange *exchange = exchange_of(request);
    exchange->state = EXCHANGE_STREAMING;
    exchange->is_stream = true;
    set_patience(exchange, patience_ms);
    deliver(exchange, MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, STREAM_BLOCK,
                                                        read_stream_cb, exchange, NULL));
}

static void continue_stream(struct request *request, bool last)
{
    struct exchange *exchange = exchange_of(request);
    if (exchange->connection) {
        if (request->reply.body.size > STREAM_BACKLOG) {
            peer_close(exchange->peer);
        } else if (last) {
            peer_enter(exchange->peer, PEER_SENDING, clock_now_ms());
        }
        exchange_wake(exchange);
    }
    if (last) {
        exchange_release(exchange);
    }
}

void response_end(struct exchange *exchange)
{
    if (exchange->response) {
        MHD_destroy_response(exchange->response);
        exchange->response = NULL;
    }
    if (exchange->is_stream) {
        set_patience(exchange, 0);
    }
}

const struct transport response_transport = {send_reply, open_stream, continue_stream};
