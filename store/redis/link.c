#include "store/redis/link.h"

#include "base/memory.h"
#include "store/redis/lookup.h"
#include "store/redis/tls.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    READ_SIZE = 64 * 1024,
    KEPT_OUTPUT = 256 * 1024,
};

static void close_socket(struct link *link)
{
    if (link->fd >= 0) {
        event_del(&link->readable);
        event_del(&link->writable);
        SSL_free(link->tls);
        close(link->fd);
    }
    link->tls = NULL;
    link->fd = -1;
}

void link_close(struct link *link)
{
    close_socket(link);
    timer_stop(&link->step);
    lookup_free(link->lookup);
    link->lookup = NULL;
    buffer_free(&link->output);
    link->written = 0;
    link->state = LINK_CLOSED;
}

static void fail(struct link *link, const char *why, bool refusal)
{
    link_close(link);
    link->handlers->failed(link, why, refusal);
}

static void fail_transfer(struct link *link, ssize_t result)
{
    if (!link->tls) {
        fail(link, result == 0 ? "it closed the connection" : strerror(errno), false);
        return;
    }
    struct buffer why = {0};
    bool refusal = tls_describe_failure(link->tls, &why);
    fail(link, why.bytes, refusal);
    buffer_free(&why);
}

static bool would_block(struct link *link, ssize_t result)
{
    if (!link->tls) {
        return result < 0 && (errno == EAGAIN || errno == EINTR);
    }
    int error = SSL_get_error(link->tls, (int)result);
    if (error == SSL_ERROR_WANT_WRITE) {
        event_add(&link->writable, NULL);
    }
    return error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE;
}

void link_flush(struct link *link)
{
    while (link->state == LINK_OPEN && link->written < link->output.size) {
        struct slice rest = slice_skip(buffer_slice(&link->output), link->written);
        ssize_t count = link->tls ? SSL_write(link->tls, rest.bytes, (int)rest.size)
                                  : send(link->fd, rest.bytes, rest.size, MSG_NOSIGNAL);
        if (count <= 0) {
            /* A broken link shows on the reading side too, where the peer's last words are. */
            if (would_block(link, count)) {
                event_add(&link->writable, NULL);
            }
            ERR_clear_error();
            break;
        }
        link->written += (size_t)count;
    }
    if (link->written > link->output.size / 2) {
        link->output.size -= link->written;
        memmove(link->output.bytes, link->output.bytes + link->written, link->output.size);
        link->written = 0;
    }
    if (link->output.size == 0 && link->output.capacity > KEPT_OUTPUT) {
        buffer_free(&link->output);
    }
}

/* One read a turn keeps a busy server from starving the rest of the loop. */
static void receive(struct link *link)
{
    static char bytes[READ_SIZE];
    ssize_t count = link->tls ? SSL_read(link->tls, bytes, sizeof bytes)
                              : recv(link->fd, bytes, sizeof bytes, 0);
    if (count > 0) {
        link->handlers->received(link, slice_make(bytes, (size_t)count));
    } else if (!would_block(link, count)) {
        fail_transfer(link, count);
    }
}

static void handshake(struct link *link)
{
    int result = link->tls ? SSL_do_handshake(link->tls) : 1;
    if (result == 1) {
        link->state = LINK_OPEN;
        link->handlers->opened(link);
    } else if (!would_block(link, result)) {
        fail_transfer(link, result);
    }
}

static void finish_connecting(struct link *link)
{
    int error = 0;
    getsockopt(link->fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
    if (error) {
        fail(link, strerror(error), false);
        return;
    }
    lookup_free(link->lookup);
    link->lookup = NULL;
    link->state = LINK_HANDSHAKING;
    if (link->tls_context) {
        link->tls = tls_session_new(link->tls_context, link->fd, link->address->host);
    }
    event_add(&link->readable, NULL);
    handshake(link);
}

static void socket_cb(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    struct link *link = context;
    if (link->state == LINK_CONNECTING) {
        finish_connecting(link);
    } else if (link->state == LINK_HANDSHAKING) {
        handshake(link);
    } else if (what & EV_READ) {
        receive(link);
    } else {
        link_flush(link);
    }
}

static void start_connecting(struct link *link, const struct sockaddr *peer, socklen_t size)
{
    link->fd = socket(peer->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (link->fd < 0) {
        fail(link, strerror(errno), false);
        return;
    }
    event_assign(&link->readable, loop_base(), link->fd, EV_READ | EV_PERSIST, socket_cb, link);
    event_assign(&link->writable, loop_base(), link->fd, EV_WRITE, socket_cb, link);
    if (peer->sa_family != AF_UNIX) {
        setsockopt(link->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        getnameinfo(peer, size, link->peer_ip, sizeof link->peer_ip, NULL, 0, NI_NUMERICHOST);
    }
    if (connect(link->fd, peer, size) != 0 && errno != EINPROGRESS) {
        fail(link, strerror(errno), false);
        return;
    }
    event_add(&link->writable, NULL);
}

/* Successive attempts take a name's addresses in turn, so that a dead one hides no other. */
static const struct evutil_addrinfo *pick_address(struct link *link,
                                                  const struct evutil_addrinfo *first)
{
    unsigned count = 1;
    for (const struct evutil_addrinfo *each = first->ai_next; each; each = each->ai_next) {
        count++;
    }
    for (unsigned skip = link->attempts++ % count; skip && first->ai_next; skip--) {
        first = first->ai_next;
    }
    return first;
}

static void step_cb(struct timer *timer)
{
    struct link *link = CONTAINER_OF(timer, struct link, step);
    if (!link->lookup) {
        struct sockaddr_un peer = {.sun_family = AF_UNIX};
        memcpy(peer.sun_path, link->address->host, sizeof peer.sun_path - 1);
        start_connecting(link, (struct sockaddr *)&peer, sizeof peer);
        return;
    }
    const char *why = NULL;
    const struct evutil_addrinfo *answer = lookup_answer(link->lookup, &why);
    if (!answer) {
        fail(link, why, false);
        return;
    }
    answer = pick_address(link, answer);
    start_connecting(link, answer->ai_addr, answer->ai_addrlen);
}

void link_init(struct link *link, const struct link_handlers *handlers,
               const struct address *address, SSL_CTX *tls_context)
{
    *link = (struct link){
        .handlers = handlers, .address = address, .tls_context = tls_context, .fd = -1};
    timer_init(&link->step, step_cb);
}

void link_open(struct link *link)
{
    link->state = LINK_CONNECTING;
    if (link->address->port == ADDRESS_UNIX) {
        timer_defer(&link->step);
    } else {
        link->lookup = lookup_start(link->address, &link->step);
    }
}
