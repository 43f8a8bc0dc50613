#include "service/listener.h"

#include "base/log.h"
#include "base/memory.h"

#include <errno.h>
#include <event2/listener.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    DEFAULT_PORT = 7200,
    BACKLOG = 65535, /* the kernel lowers it to its own limit */
    PAUSE_MS = 100,
};

static bool is_loopback(const struct addrinfo *address)
{
    char host[NI_MAXHOST] = "";
    getnameinfo(address->ai_addr, address->ai_addrlen, host, sizeof host, NULL, 0, NI_NUMERICHOST);
    return address_is_loopback(host);
}

static bool resolve_host(struct listener *listener, struct buffer *error)
{
    char port[8];
    snprintf(port, sizeof port, "%d", listener->address.port);
    struct addrinfo *found = NULL;
    int fault = getaddrinfo(listener->address.host, port,
                            &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (fault) {
        buffer_format(error, "Cannot listen on %s: %s.", listener->address.host,
                      gai_strerror(fault));
        return false;
    }
    /* Clients of "localhost" try IPv4 too, but those of 127.0.0.1 never try IPv6. */
    const struct addrinfo *chosen = found;
    while (chosen->ai_family != AF_INET && chosen->ai_next) {
        chosen = chosen->ai_next;
    }
    memcpy(&listener->bound, chosen->ai_addr, chosen->ai_addrlen);
    listener->bound_size = chosen->ai_addrlen;
    listener->loopback = is_loopback(chosen);
    freeaddrinfo(found);
    return true;
}

bool listener_resolve(struct listener *listener, const char *text, struct buffer *error)
{
    struct slice given = slice_trim(slice_of(text));
    struct slice path = given;
    if (slice_is_any_case(slice_split(&path, ':'), "unix")) {
        if (address_set_path(&listener->address, path)) {
            struct sockaddr_un *bound = (struct sockaddr_un *)&listener->bound;
            bound->sun_family = AF_UNIX;
            memcpy(bound->sun_path, path.bytes, path.size);
            listener->bound_size = sizeof *bound;
            return true;
        }
    } else if (strspn(text, "0123456789") < given.size &&
               address_parse(given, DEFAULT_PORT, &listener->address)) {
        return resolve_host(listener, error);
    }
    buffer_add_text(error,
                    "--listen must be HOST:PORT, [IPV6]:PORT, or unix:PATH with a path of up "
                    "to 107 bytes.");
    return false;
}

/* A socket that nothing listens on is what a killed service leaves. Anything else stays. */
static void remove_stale_socket(const struct listener *listener)
{
    struct stat file;
    if (lstat(listener->address.host, &file) != 0 || !S_ISSOCK(file.st_mode)) {
        return;
    }
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0 && connect(fd, (const struct sockaddr *)&listener->bound, listener->bound_size) &&
        errno == ECONNREFUSED) {
        unlink(listener->address.host);
    }
    close(fd);
}

/* Accepted sockets inherit these. Keepalive finds a waiter that vanished without closing. */
static void set_tcp_options(int fd)
{
    static const int options[][3] = {
        {IPPROTO_TCP, TCP_NODELAY, 1},   {SOL_SOCKET, SO_KEEPALIVE, 1},
        {IPPROTO_TCP, TCP_KEEPIDLE, 15}, {IPPROTO_TCP, TCP_KEEPINTVL, 5},
        {IPPROTO_TCP, TCP_KEEPCNT, 3},
    };
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        setsockopt(fd, options[i][0], options[i][1], &options[i][2], sizeof(int));
    }
}

static void accepted_cb(struct evconnlistener *accepting, evutil_socket_t fd, struct sockaddr *peer,
                        int size, void *context)
{
    (void)accepting;
    struct listener *listener = context;
    listener->accepted(listener->context, fd, peer, (socklen_t)size);
}

/* Without a pause, a lack of descriptors would spin the loop. */
static void failed_cb(struct evconnlistener *accepting, void *context)
{
    struct listener *listener = context;
    log_warn("accept_failed", "error", strerror(errno));
    evconnlistener_disable(accepting);
    timer_start(&listener->pause, PAUSE_MS);
}

static void resume_cb(struct timer *timer)
{
    evconnlistener_enable(CONTAINER_OF(timer, struct listener, pause)->accepting);
}

bool listener_open(struct listener *listener, listener_accept_cb *accepted, void *context,
                   struct buffer *error)
{
    struct sockaddr *bound = (struct sockaddr *)&listener->bound;
    if (bound->sa_family == AF_UNIX) {
        remove_stale_socket(listener);
    }
    listener->accepted = accepted;
    listener->context = context;
    timer_init(&listener->pause, resume_cb);
    listener->accepting =
        evconnlistener_new_bind(loop_base(), accepted_cb, listener,
                                LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE,
                                BACKLOG, bound, (int)listener->bound_size);
    if (!listener->accepting) {
        const char *why = strerror(errno);
        char *name = address_format(&listener->address);
        buffer_format(error, "Cannot listen on %s: %s. Choose another address with --listen.", name,
                      why);
        free(name);
        return false;
    }
    evconnlistener_set_error_cb(listener->accepting, failed_cb);
    if (bound->sa_family != AF_UNIX) {
        int fd = evconnlistener_get_fd(listener->accepting);
        set_tcp_options(fd);
        getsockname(fd, bound, &listener->bound_size);
        /* The port is in the same place in both families. */
        listener->address.port = ntohs(((struct sockaddr_in *)bound)->sin_port);
    }
    return true;
}

void listener_close(struct listener *listener)
{
    if (listener->accepting) {
        timer_stop(&listener->pause);
        evconnlistener_free(listener->accepting);
        listener->accepting = NULL;
        if (listener->address.port == ADDRESS_UNIX) {
            unlink(listener->address.host);
        }
    }
}
