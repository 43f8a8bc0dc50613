#include "tests/abuse/wire.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

static struct wire *open_with(const struct instance *instance, const char *text, bool narrow)
{
    struct wire *wire = keep(memory_zeroed(sizeof *wire));
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)instance->port),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    buffer_add_text(&wire->unread, "");
    wire->fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    setsockopt(wire->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (narrow) {
        setsockopt(wire->fd, SOL_SOCKET, SO_RCVBUF, &(int){1}, sizeof(int));
        /* The service's send buffer starts at a multiple of this, which is 64 KiB on loopback. */
        setsockopt(wire->fd, IPPROTO_TCP, TCP_MAXSEG, &(int){1000}, sizeof(int));
    }
    require(connect(wire->fd, (struct sockaddr *)&address, sizeof address) == 0, "connect: %s",
            strerror(errno));
    wire_send(wire, text);
    return wire;
}

struct wire *wire_open(const struct instance *instance, const char *text)
{
    return open_with(instance, text, false);
}

struct wire *wire_open_narrow(const struct instance *instance, const char *text)
{
    return open_with(instance, text, true);
}

const char *wire_offer(struct wire *wire, const char *text)
{
    size_t size = strlen(text);
    ssize_t sent = send(wire->fd, text, size, MSG_NOSIGNAL | MSG_DONTWAIT);
    return sent >= 0 ? text + sent : errno == EAGAIN ? text : text + size;
}

static void wait_for(const struct wire *wire, short events)
{
    require(poll(&(struct pollfd){wire->fd, events, 0}, 1, WAIT_PATIENCE_MS) == 1,
            "the service neither %s nor closes; unread: %.200s",
            events == POLLIN ? "answers" : "reads", wire->unread.bytes);
}

void wire_send(struct wire *wire, const char *text)
{
    while (*(text = wire_offer(wire, text))) {
        wait_for(wire, POLLOUT);
    }
}

static void read_available(struct wire *wire)
{
    char bytes[65536];
    ssize_t count = 0;
    while ((count = recv(wire->fd, bytes, sizeof bytes, MSG_DONTWAIT)) > 0) {
        buffer_add(&wire->unread, slice_make(bytes, (size_t)count));
    }
    wire->closed |= count == 0 || errno != EAGAIN;
}

bool wire_has_news(struct wire *wire)
{
    return wire_is_closed(wire) || wire->unread.size;
}

bool wire_is_closed(struct wire *wire)
{
    read_available(wire);
    return wire->closed;
}

static bool take_reply(struct buffer *unread, struct wire_reply *reply)
{
    static const char length_name[] = "\r\nContent-Length:";
    const char *end = strstr(unread->bytes, "\r\n\r\n");
    if (!end) {
        return false;
    }
    size_t head_size = (size_t)(end - unread->bytes) + 4;
    const char *length = memmem(unread->bytes, head_size, length_name, strlen(length_name));
    size_t body_size = length ? strtoul(length + strlen(length_name), NULL, 10) : 0;
    if (unread->size < head_size + body_size) {
        return false;
    }
    reply->head = keep(slice_dup(slice_make(unread->bytes, head_size)));
    reply->body = keep(slice_dup(slice_make(unread->bytes + head_size, body_size)));
    require(slice_starts_with(slice_of(reply->head), "HTTP/1."), "not a reply: %s", reply->head);
    reply->status = (int)strtol(reply->head + strlen("HTTP/1.1"), NULL, 10);
    unread->size -= head_size + body_size;
    memmove(unread->bytes, unread->bytes + head_size + body_size, unread->size + 1);
    return true;
}

struct wire_reply wire_next_reply(struct wire *wire)
{
    struct wire_reply reply = {0, "", ""};
    while (!take_reply(&wire->unread, &reply) && !wire->closed) {
        wait_for(wire, POLLIN);
        read_available(wire);
    }
    return reply;
}

void wire_close(struct wire *wire)
{
    close(wire->fd);
    wire->fd = -1;
}

void wire_reset(struct wire *wire)
{
    setsockopt(wire->fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
    wire_close(wire);
}

const char *request_head(const char *method_and_target, const char *headers)
{
    return textf("%s HTTP/1.1\r\nHost: localhost\r\n%s\r\n", method_and_target, headers);
}

struct wire_reply expect_wire_reply_at(struct place place, struct wire *wire, int status,
                                       const char *part)
{
    struct wire_reply reply = wire_next_reply(wire);
    if (reply.status != status || !strstr(reply.body, part)) {
        fail_at(place, "expected %d with `%s`, got: %s%.400s", status, part,
                reply.status ? reply.head : "a closed connection", reply.body);
    }
    return reply;
}
