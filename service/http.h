/*
 * The HTTP server.
 *
 * Connections are spread over several libmicrohttpd daemons, "shards", all driven from the one
 * loop. Resuming a connection makes a daemon walk all of its suspended ones, so with one daemon
 * every hand-off would cost in proportion to the number of waiters.
 */
#pragma once

#include "routes/request.h"
#include "service/access.h"
#include "service/peer.h"
#include "service/settings.h"

struct shard {
    struct http *http;
    struct MHD_Daemon *daemon;
    struct event readable;
    struct timer run;
    int connections;
    int lingering;  /* unanswered requests that are not suspended */
    int runs_owed;  /* see shard_owe_runs */
    int64_t run_us; /* when the current run began */
};

struct http {
    const struct settings *settings;
    struct routes_settings routes;
    struct access_policy access;
    char *tls_cert, *tls_key; /* PEM, or NULL */
    struct shard **shards;
    size_t shard_count;
    struct peers peers;
    int64_t max_connections;
    int64_t busy;          /* requests that have arrived, and whose reply is not yet out */
    int64_t bytes_in_hand; /* of large bodies, in either direction */
    bool draining;
    bool closing; /* the store has stopped, so no new request is taken */
};

enum {
    /*
     * A request that Redis answers within this time is never suspended, which saves several system
     * calls. libmicrohttpd asks about it again on each run instead.
     */
    HTTP_LINGER_MS = 10,
    /*
     * For 16 KiB of headers, a copy of the cookies among them, and the reply's headers. It is most
     * of what a waiter costs, and it is zeroed after every request.
     */
    HTTP_CONNECTION_MEMORY = 28 * 1024,
};

/* `http` starts zeroed. Close it also if this fails. */
bool http_open(struct http *http, const struct settings *settings, bool loopback,
               struct buffer *error);

/* A listener_accept_cb. */
void http_accept_cb(void *context, int fd, const struct sockaddr *peer, socklen_t size);

/* Every request must have been answered. */
void http_close(struct http *http);

/* libmicrohttpd has work on this shard that no socket will announce. */
void shard_owe_runs(struct shard *shard, int runs);
