#include "base/address.h"

#include "base/memory.h"
#include "base/text.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <sys/un.h>

static bool set_host(struct address *address, struct slice host)
{
    if (host.size >= sizeof address->host || !text_is_printable(host)) {
        return false;
    }
    snprintf(address->host, sizeof address->host, "%.*s", SLICE_ARGS(host));
    return true;
}

bool address_set(struct address *address, struct slice host, struct slice port)
{
    int64_t number = 0;
    if (!slice_to_integer(port, &number) || number > UINT16_MAX) {
        return false;
    }
    address->port = (int)number;
    return set_host(address, host);
}

bool address_set_path(struct address *address, struct slice path)
{
    address->port = ADDRESS_UNIX;
    return path.size && path.size < sizeof((struct sockaddr_un){0}.sun_path) &&
           set_host(address, path);
}

bool address_parse(struct slice text, int default_port, struct address *address)
{
    struct slice port = text;
    struct slice host = {0};
    if (slice_starts_with(text, "[")) {
        port = slice_skip(text, 1);
        host = slice_split(&port, ']');
        if (!port.bytes || slice_split(&port, ':').size) {
            return false;
        }
    } else {
        host = slice_split(&port, ':');
    }
    if (host.size == 0 || memchr(host.bytes, ' ', host.size) ||
        memchr(host.bytes, '[', host.size)) {
        return false;
    }
    address->port = default_port;
    return port.bytes ? address_set(address, host, port) : set_host(address, host);
}

bool address_is_loopback(const char *host)
{
    struct in_addr v4;
    struct in6_addr v6;
    return inet_pton(AF_INET, host, &v4) == 1
               ? ntohl(v4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET
               : inet_pton(AF_INET6, host, &v6) == 1 && IN6_IS_ADDR_LOOPBACK(&v6);
}

bool address_equal(const struct address *a, const struct address *b)
{
    return a->port == b->port && strcmp(a->host, b->host) == 0;
}

char *address_format(const struct address *address)
{
    if (address->port == ADDRESS_UNIX) {
        return memory_format("unix:%s", address->host);
    }
    return memory_format(strchr(address->host, ':') ? "[%s]:%d" : "%s:%d", address->host,
                         address->port);
}
