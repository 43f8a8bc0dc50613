#include "bench/load/link.h"

#include "base/memory.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    MIN_READ_SIZE = 2048,
    CONNECT_TIMEOUT_S = 10,
};

SSL_CTX *link_new_tls(const char *ca_file)
{
    SSL_CTX *context = memory_check(SSL_CTX_new(TLS_client_method()));
    if (!SSL_CTX_load_verify_locations(context, ca_file, NULL)) {
        errx(EXIT_FAILURE, "cannot read certificates from %s", ca_file);
    }
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    SSL_CTX_set_read_ahead(context, 1);
    return context;
}

static int socket_connect(const void *address, socklen_t size)
{
    int family = ((const struct sockaddr *)address)->sa_family;
    int descriptor = socket(family, SOCK_STREAM, 0);
    struct timeval timeout = {.tv_sec = CONNECT_TIMEOUT_S};
    /* Closing with a reset leaves no port in TIME_WAIT, so the next run finds them all free. */
    struct linger reset = {.l_onoff = 1};
    int on = 1;
    if (descriptor < 0 ||
        setsockopt(descriptor, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) ||
        setsockopt(descriptor, SOL_SOCKET, SO_LINGER, &reset, sizeof reset) ||
        (family == AF_INET && setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on)) ||
        connect(descriptor, address, size) || fcntl(descriptor, F_SETFL, O_NONBLOCK)) {
        err(EXIT_FAILURE, "cannot connect");
    }
    return descriptor;
}

static int socket_open(const char *address)
{
    int64_t port;
    if (slice_to_integer(slice_of(address), &port)) {
        struct sockaddr_in loopback = {.sin_family = AF_INET, .sin_port = htons((uint16_t)port)};
        loopback.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
        return socket_connect(&loopback, sizeof loopback);
    }
    struct sockaddr_un path = {.sun_family = AF_UNIX};
    snprintf(path.sun_path, sizeof path.sun_path, "%s", address);
    return socket_connect(&path, sizeof path);
}

static void link_watch(struct link *link, int operation)
{
    struct epoll_event event = {EPOLLIN | (link->wants_to_write ? EPOLLOUT : 0), {.ptr = link}};
    if (epoll_ctl(link->poller, operation, link->socket, &event)) {
        err(EXIT_FAILURE, "cannot watch a connection");
    }
}

void link_open(struct link *link, const char *address, SSL_CTX *tls, int poller)
{
    *link = (struct link){.open = true, .socket = socket_open(address), .poller = poller};
    if (tls) {
        link->tls = memory_check(SSL_new(tls));
        SSL_set_fd(link->tls, link->socket);
        SSL_set_connect_state(link->tls);
    }
    link_watch(link, EPOLL_CTL_ADD);
}

void link_close(struct link *link)
{
    if (link->open) {
        SSL_free(link->tls);
        close(link->socket);
        *link = (struct link){0};
    }
}

/* An error is left for the next read, which may still find the server's refusal. */
struct slice link_send(struct link *link, struct slice bytes)
{
    ssize_t sent = link->tls ? SSL_write(link->tls, bytes.bytes, (int)bytes.size)
                             : send(link->socket, bytes.bytes, bytes.size, 0);
    struct slice rest = slice_skip(bytes, sent > 0 ? (size_t)sent : 0);
    bool blocked = rest.size && !(link->tls && SSL_want_read(link->tls));
    if (blocked != link->wants_to_write) {
        link->wants_to_write = blocked;
        link_watch(link, EPOLL_CTL_MOD);
    }
    return rest;
}

static ssize_t link_read(struct link *link, struct buffer *input)
{
    if (input->capacity - input->size <= MIN_READ_SIZE) {
        buffer_grow(input, MIN_READ_SIZE);
    }
    char *end = input->bytes + input->size;
    size_t room = input->capacity - input->size - 1;
    ssize_t size =
        link->tls ? SSL_read(link->tls, end, (int)room) : recv(link->socket, end, room, 0);
    if (size > 0) {
        input->size += (size_t)size;
        input->bytes[input->size] = '\0';
    }
    return size;
}

bool link_receive(struct link *link, struct buffer *input)
{
    ssize_t size = link_read(link, input);
    if (size <= 0) {
        return link->tls ? SSL_want_read(link->tls) || SSL_want_write(link->tls)
                         : size < 0 && errno == EAGAIN;
    }
    /* The poller cannot see what OpenSSL has read ahead. */
    while (link->tls && SSL_has_pending(link->tls) && size > 0) {
        size = link_read(link, input);
    }
    return true;
}
