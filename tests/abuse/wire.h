/* A client that sends whatever bytes it likes to an instance, and reads only when asked. */
#pragma once

#include "tests/support/support.h"

struct wire {
    int fd;
    bool closed; /* by the other side */
    struct buffer unread;
};

struct wire_reply {
    int status; /* 0 if the connection closed without one */
    const char *head, *body;
};

/* Connects, and sends `text`. */
struct wire *wire_open(const struct instance *instance, const char *text);

/* The same with the smallest receive buffer, so that unread replies back up into the service. */
struct wire *wire_open_narrow(const struct instance *instance, const char *text);

/* Sends all of it, unless the connection closes first. */
void wire_send(struct wire *wire, const char *text);

/* Sends what fits now, and returns the rest. */
const char *wire_offer(struct wire *wire, const char *text);

/* These two read what has arrived, and never wait. */
bool wire_has_news(struct wire *wire);
bool wire_is_closed(struct wire *wire);

/* Waits for the next reply. Of a stream, the body is empty and its lines stay unread. */
struct wire_reply wire_next_reply(struct wire *wire);

void wire_close(struct wire *wire);
void wire_reset(struct wire *wire);

/* A request's line and headers. Each of `headers` ends in CRLF. */
const char *request_head(const char *method_and_target, const char *headers);

/* `part` must be in the reply's body. */
#define expect_wire_reply(wire, status, part) expect_wire_reply_at(HERE, wire, status, part)
struct wire_reply expect_wire_reply_at(struct place place, struct wire *wire, int status,
                                       const char *part);
