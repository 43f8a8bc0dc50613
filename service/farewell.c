#include "service/farewell.h"

#include "base/loop.h"
#include "base/memory.h"
#include "routes/problem.h"

#include <errno.h>
#include <microhttpd.h>
#include <unistd.h>

enum {
    PATIENCE_MS = 2000
};

static struct farewell {
    bool used;
    struct event readable;
    struct timer timer;
} farewells[FAREWELL_MOST_SOCKETS];

void farewell_write(int fd, unsigned code, struct status status)
{
    struct buffer body = {0};
    struct buffer reply = {0};
    problem_render(&body, code, status);
    buffer_format(&reply,
                  "HTTP/1.1 %u %s\r\nConnection: close\r\n%sContent-Type: " PROBLEM_CONTENT_TYPE
                  "\r\nContent-Length: %zu\r\n\r\n%s",
                  code, MHD_get_reason_phrase_for(code),
                  problem_is_worth_retrying(status.outcome) ? "Retry-After: 1\r\n" : "", body.size,
                  body.bytes);
    send(fd, reply.bytes, reply.size, MSG_NOSIGNAL | MSG_DONTWAIT);
    buffer_free(&body);
    buffer_free(&reply);
}

static void finish(struct farewell *farewell)
{
    if (farewell->used) {
        farewell->used = false;
        timer_stop(&farewell->timer);
        event_del(&farewell->readable);
        close(event_get_fd(&farewell->readable));
    }
}

static void timer_up_cb(struct timer *timer)
{
    finish(CONTAINER_OF(timer, struct farewell, timer));
}

static void readable_cb(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    static char discarded[64 * 1024];
    ssize_t count = recv(fd, discarded, sizeof discarded, MSG_DONTWAIT);
    if (count == 0 || (count < 0 && errno != EAGAIN)) {
        finish(context);
    }
}

void farewell_close(int fd)
{
    static size_t next;
    /* When all are taken, the one that has had the longest makes way. */
    struct farewell *farewell = &farewells[next++ % FAREWELL_MOST_SOCKETS];
    finish(farewell);
    shutdown(fd, SHUT_WR);
    farewell->used = true;
    event_assign(&farewell->readable, loop_base(), fd, EV_READ | EV_PERSIST, readable_cb, farewell);
    event_add(&farewell->readable, NULL);
    timer_init(&farewell->timer, timer_up_cb);
    timer_start(&farewell->timer, PATIENCE_MS);
}

void farewell_close_all(void)
{
    for (size_t i = 0; i < FAREWELL_MOST_SOCKETS; i++) {
        finish(&farewells[i]);
    }
}
