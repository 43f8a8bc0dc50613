/* One connection to a server on this machine: loopback TCP or a Unix socket, with TLS or without.
 */
#pragma once

#include "base/buffer.h"

#include <openssl/ssl.h>

/* A zeroed link is closed. */
struct link {
    bool open;
    bool wants_to_write;
    int socket;
    int poller;
    SSL *tls;
};

/* Trusts only the certificates in this file. The caller frees the result. */
SSL_CTX *link_new_tls(const char *ca_file);

/* `address` is a port of 127.0.0.1, or a path. The poller's events point to `link`. */
void link_open(struct link *link, const char *address, SSL_CTX *tls, int poller);
void link_close(struct link *link);

/* Sends what it can now, and returns the rest. The poller tells when to try again. */
struct slice link_send(struct link *link, struct slice bytes);

/* Adds what has arrived. Returns false if nothing had, and the connection has ended. */
bool link_receive(struct link *link, struct buffer *input);
