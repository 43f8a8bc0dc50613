/* Where a server is. */
#pragma once

#include "base/slice.h"

enum {
    ADDRESS_HOST_SIZE = 256
};

struct address {
    char host[ADDRESS_HOST_SIZE]; /* a name, an IP address without brackets, or a socket's path */
    int port;                     /* ADDRESS_UNIX for a path */
};

#define ADDRESS_UNIX (-1)

/* Reads HOST, HOST:PORT, [IPV6] or [IPV6]:PORT. */
bool address_parse(struct slice text, int default_port, struct address *address);

/* Fails if the host is too long or the port is no port. */
bool address_set(struct address *address, struct slice host, struct slice port);

/* Fails if the path is empty, or too long for a socket. */
bool address_set_path(struct address *address, struct slice path);

/* Whether `host` is an IP address, without brackets, that only this machine can reach. */
bool address_is_loopback(const char *host);

bool address_equal(const struct address *a, const struct address *b);

/* HOST:PORT, [IPV6]:PORT or unix:PATH, for the caller to free. */
char *address_format(const struct address *address);
