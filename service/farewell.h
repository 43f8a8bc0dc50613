/* Refusing a connection where libmicrohttpd cannot, and closing one so that the refusal arrives. */
#pragma once

#include "base/outcome.h"

enum {
    FAREWELL_MOST_SOCKETS = 32
};

/* Writes a whole problem reply to a socket without TLS, if it fits. */
void farewell_write(int fd, unsigned code, struct status status);

/*
 * Takes the socket, and closes it once the client has stopped sending or a moment has passed.
 * Closing with unread input would reset the connection, and the client would lose the reply.
 */
void farewell_close(int fd);

/* Closes those that are left. */
void farewell_close_all(void);
