/* The listening socket. */
#pragma once

#include "base/address.h"
#include "base/buffer.h"
#include "base/loop.h"

/* Takes the socket, which does not block. */
typedef void listener_accept_cb(void *context, int fd, const struct sockaddr *peer, socklen_t size);

struct listener {
    struct address address; /* once it is open, with the port that it got */
    bool loopback;
    struct sockaddr_storage bound;
    socklen_t bound_size;
    struct evconnlistener *accepting;
    listener_accept_cb *accepted;
    void *context;
    struct timer pause;
};

/* Reads HOST:PORT or unix:PATH into a zeroed listener, and says whether that is `loopback`. */
bool listener_resolve(struct listener *listener, const char *text, struct buffer *error);

bool listener_open(struct listener *listener, listener_accept_cb *accepted, void *context,
                   struct buffer *error);

/* Does nothing if it is not open. */
void listener_close(struct listener *listener);
