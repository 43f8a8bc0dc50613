/*
 * Bytes to and from one server: name lookup, connecting, TLS and buffering, none of which blocks.
 *
 * A link is closed, then opening, then open, until it fails or is closed again. Its callbacks come
 * from the loop, never from inside a link_ call, and they may close it.
 */
#pragma once

#include "base/address.h"
#include "base/buffer.h"
#include "base/loop.h"

#include <openssl/ssl.h>

struct link;

struct link_handlers {
    void (*opened)(struct link *link);
    void (*received)(struct link *link, struct slice bytes);
    /* The link is closed already. `refusal` means that only other settings can mend it. */
    void (*failed)(struct link *link, const char *why, bool refusal);
};

struct link {
    const struct link_handlers *handlers;
    const struct address *address; /* the owner's */
    SSL_CTX *tls_context;          /* the owner's, or NULL */
    struct buffer output;          /* the owner adds to it, then calls link_flush */
    char peer_ip[48];              /* of the latest attempt */

    enum {
        LINK_CLOSED,
        LINK_CONNECTING,
        LINK_HANDSHAKING,
        LINK_OPEN
    } state;
    int fd;
    SSL *tls;
    size_t written;
    struct event readable, writable;
    struct timer step; /* takes the next step towards opening */
    struct lookup *lookup;
    unsigned attempts;
};

void link_init(struct link *link, const struct link_handlers *handlers,
               const struct address *address, SSL_CTX *tls_context);

/* Looks the name up afresh. The owner bounds how long this may take. */
void link_open(struct link *link);

void link_flush(struct link *link);
void link_close(struct link *link);
