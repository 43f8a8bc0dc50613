#include "service/http.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/metrics.h"
#include "service/exchange.h"
#include "service/farewell.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    SHARD_CONNECTIONS = 128,
    /* For Redis, farewells, and connections that are being closed to make room. */
    SPARE_DESCRIPTORS = 256,
    /* Over TLS a reply's headers and body take a run each. */
    TLS_EXTRA_RUNS = 2,
};

void shard_owe_runs(struct shard *shard, int runs)
{
    runs += shard->http->tls_cert ? TLS_EXTRA_RUNS : 0;
    shard->runs_owed = runs > shard->runs_owed ? runs : shard->runs_owed;
    if (!shard->run_us) {
        timer_defer(&shard->run);
    }
}

/*
 * While a request lingers, libmicrohttpd always asks to be run again at once. Obeying would spin,
 * so then it is run only for what is known to need it, and in time to suspend the request.
 */
static void run_cb(struct timer *timer)
{
    struct shard *shard = CONTAINER_OF(timer, struct shard, run);
    shard->runs_owed -= shard->runs_owed > 0;
    shard->run_us = clock_now_us();
    MHD_run(shard->daemon);
    shard->run_us = 0;
    MHD_UNSIGNED_LONG_LONG timeout_ms = 0;
    if (MHD_get_timeout(shard->daemon, &timeout_ms) != MHD_YES || timeout_ms > 0) {
        shard->runs_owed = 0;
    } else {
        timer_start_within(timer, shard->lingering && !shard->runs_owed ? HTTP_LINGER_MS : 0);
    }
}

static void readable_cb(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    /* Deferred, so that one run also sends the replies that this turn of the loop brings. */
    timer_defer(&((struct shard *)context)->run);
}

/* Paths are split before they are decoded; see routes/router.c. */
static size_t keep_escaped_cb(void *context, struct MHD_Connection *connection, char *text)
{
    (void)context;
    (void)connection;
    return strlen(text);
}

static struct MHD_Daemon *start_daemon(struct shard *shard)
{
    const struct http *http = shard->http;
    struct MHD_OptionItem tls[] = {
        {MHD_OPTION_HTTPS_MEM_CERT, 0, http->tls_cert},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, http->tls_key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"},
        {MHD_OPTION_END, 0, NULL},
    };
    unsigned flags = MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME |
                     MHD_USE_SUPPRESS_DATE_NO_CLOCK | (http->tls_cert ? MHD_USE_TLS : 0);
#if MHD_VERSION >= 0x00097707
    /* Otherwise a new connection is counted only at the next run, and a burst overfills a shard. */
    flags |= MHD_USE_NO_THREAD_SAFETY;
#endif
    // clang-format off
    return MHD_start_daemon(flags, 0, NULL, NULL, exchange_handle_cb, shard,
        MHD_OPTION_URI_LOG_CALLBACK, exchange_begin_cb, shard,
        MHD_OPTION_NOTIFY_COMPLETED, exchange_end_cb, shard,
        MHD_OPTION_NOTIFY_CONNECTION, peer_notify_cb, shard,
        MHD_OPTION_UNESCAPE_CALLBACK, keep_escaped_cb, NULL,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)(2 * SHARD_CONNECTIONS),
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)HTTP_CONNECTION_MEMORY,
        MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1,
        MHD_OPTION_ARRAY, http->tls_cert ? tls : &tls[COUNT_OF(tls) - 1],
        MHD_OPTION_END);
    // clang-format on
}

static struct shard *add_shard(struct http *http)
{
    struct shard *shard = memory_zeroed(sizeof *shard);
    shard->http = http;
    shard->daemon = start_daemon(shard);
    if (!shard->daemon) {
        free(shard);
        return NULL;
    }
    int fd = MHD_get_daemon_info(shard->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    event_assign(&shard->readable, loop_base(), fd, EV_READ | EV_PERSIST, readable_cb, shard);
    event_priority_set(&shard->readable, LOOP_BACKGROUND);
    event_add(&shard->readable, NULL);
    timer_init_background(&shard->run, run_cb);
    http->shards = memory_resize(http->shards, (http->shard_count + 1) * sizeof(struct shard *));
    http->shards[http->shard_count++] = shard;
    return shard;
}

static struct shard *shard_with_room(struct http *http)
{
    for (size_t i = 0; i < http->shard_count; i++) {
        if (http->shards[i]->connections < SHARD_CONNECTIONS) {
            return http->shards[i];
        }
    }
    return add_shard(http);
}

void http_accept_cb(void *context, int fd, const struct sockaddr *peer, socklen_t size)
{
    struct http *http = context;
    bool room = metrics.connections < http->max_connections || peers_make_room(&http->peers);
    struct shard *shard = room ? shard_with_room(http) : NULL;
    if (shard) {
        /* It closes the socket if it fails. */
        MHD_add_connection(shard->daemon, fd, peer, size);
        return;
    }
    if (!http->tls_cert) {
        farewell_write(fd, 503,
                       (struct status){OUTCOME_OVERLOADED,
                                       "There are too many connections (--max-connections)."});
    }
    farewell_close(fd);
}

/* Raises the descriptor limit as far as it goes, and returns how many connections that allows. */
static int64_t allow_connections(int64_t wanted)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    getrlimit(RLIMIT_NOFILE, &limit);
    int64_t descriptors = limit.rlim_cur < INT32_MAX ? (int64_t)limit.rlim_cur : INT32_MAX;
    descriptors -= descriptors / 2 < SPARE_DESCRIPTORS ? descriptors / 2 : SPARE_DESCRIPTORS;
    /* Each shard has two of its own. */
    int64_t allowed = descriptors * SHARD_CONNECTIONS / (SHARD_CONNECTIONS + 2);
    return allowed < wanted ? allowed : wanted;
}

static bool read_pem(const char *path, char **text, struct buffer *error)
{
    FILE *file = fopen(path, "re");
    errno = file ? ENODATA : errno;
    bool read = file && getdelim(text, &(size_t){0}, '\0', file) > 0;
    if (!read) {
        buffer_format(error, "Cannot read %s: %s.", path, strerror(errno));
    }
    if (file) {
        fclose(file);
    }
    return read;
}

bool http_open(struct http *http, const struct settings *settings, bool loopback,
               struct buffer *error)
{
    http->settings = settings;
    http->max_connections = allow_connections(settings->max_connections);
    http->routes = (struct routes_settings){
        .token_header = settings->token_header,
        .session_cookie = settings->session_cookie,
        .session_ttl_ms = settings->session_ttl_ms,
        .max_body = settings->max_body,
        .max_parked = http->max_connections - (http->max_connections + 9) / 10,
    };
    http->access = (struct access_policy){.has_key = settings->api_key,
                                          .checks_host = loopback || settings->allowed_hosts,
                                          .allowed_hosts = settings->allowed_hosts};
    if (settings->api_key) {
        http->access.key = crypto_sha256(slice_of(settings->api_key));
    }
    peers_init(&http->peers, settings->request_timeout_ms);
    if (settings->tls_cert && (!read_pem(settings->tls_cert, &http->tls_cert, error) ||
                               !read_pem(settings->tls_key, &http->tls_key, error))) {
        return false;
    }
    if (!add_shard(http)) {
        buffer_add_text(error, settings->tls_cert
                                   ? "Cannot serve TLS: --tls-cert and --tls-key must be a PEM "
                                     "certificate and its key, without a passphrase."
                                   : "Cannot start the HTTP server.");
        return false;
    }
    return true;
}

void http_close(struct http *http)
{
    for (size_t i = 0; i < http->shard_count; i++) {
        struct shard *shard = http->shards[i];
        /* The last replies go out, and no connection is left suspended. */
        for (int run = 0; run < 2 + TLS_EXTRA_RUNS; run++) {
            run_cb(&shard->run);
        }
        event_del(&shard->readable);
        MHD_stop_daemon(shard->daemon);
        timer_stop(&shard->run);
        free(shard);
    }
    farewell_close_all();
    timer_stop(&http->peers.check);
    free(http->shards);
    free(http->tls_cert);
    free(http->tls_key);
}
