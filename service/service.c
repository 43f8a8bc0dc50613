/*
 * The life of the process: it listens at once, becomes ready when Redis is, and on a signal drains.
 *
 * Draining turns waiters away and detaches streams, then waits for the replies and the clean-up in
 * Redis that are under way. A second signal cuts that short.
 */
#include "service/service.h"

#include "base/clock.h"
#include "base/memory.h"
#include "service/http.h"
#include "service/listener.h"
#include "service/private_redis.h"
#include "store/store.h"

#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <sysexits.h>

enum {
    CHECK_MS = 10,
    HEAP_SLACK = 2 * 1024 * 1024,
    /* How long a drain waits for Redis's part, beyond the time that open requests may take. */
    CLEAN_UP_MS = 1000,
};

static const int stop_signals[] = {SIGTERM, SIGINT};

struct service {
    const struct settings *settings;
    struct store_settings store_settings;
    struct private_redis *private_redis;
    struct store *store;
    struct http http;
    struct listener listener;
    struct event signals[COUNT_OF(stop_signals)];
    struct timer check;
    int64_t drain_started_ms;
    int exit_status;
};

/* Before the first success it is a mistake to report. Later it may be an operator's, and pass. */
static void refused_cb(void *context, const char *why, bool was_ever_ready)
{
    struct service *service = context;
    if (was_ever_ready) {
        log_error("redis_refused", "reason", why);
    } else if (service->exit_status == EXIT_SUCCESS) {
        log_error("refused", "reason", why);
        service->exit_status = EXIT_FAILURE;
        event_base_loopbreak(loop_base());
    }
}

static void check_ready_cb(struct timer *timer)
{
    struct service *service = CONTAINER_OF(timer, struct service, check);
    struct buffer why = {0};
    bool ready = store_is_ready(service->store, &why);
    buffer_free(&why);
    if (ready) {
        log_info("ready", "topology", store_topology_name(service->store));
    } else {
        timer_start(timer, CHECK_MS);
    }
}

static void check_drained_cb(struct timer *timer)
{
    struct service *service = CONTAINER_OF(timer, struct service, check);
    int64_t waited_ms = clock_now_ms() - service->drain_started_ms;
    int64_t patience_ms =
        CLEAN_UP_MS + (service->http.busy ? service->store_settings.redis.timeout_ms : 0);
    if (waited_ms >= patience_ms || (!service->http.busy && store_is_drained(service->store))) {
        event_base_loopbreak(loop_base());
    } else {
        timer_start(timer, CHECK_MS);
    }
}

static void signal_cb(evutil_socket_t number, short what, void *context)
{
    (void)what;
    struct service *service = context;
    if (service->http.draining) {
        event_base_loopbreak(loop_base());
        return;
    }
    log_info("stopping", "signal", strsignal(number));
    service->http.draining = true;
    service->drain_started_ms = clock_now_ms();
    listener_close(&service->listener);
    store_drain(service->store);
    service->check.fire = check_drained_cb;
    timer_start(&service->check, 0);
}

static void announce(const struct service *service)
{
    char *address = address_format(&service->listener.address);
    struct buffer redis = {0};
    if (service->private_redis) {
        buffer_format(&redis, "private, in %s; only clients of this service share its locks",
                      service->settings->data_dir);
    } else {
        store_describe(service->store, &redis);
    }
    log_info("listening", "address", address, "tls", service->settings->tls_cert ? "on" : NULL,
             "redis", redis.bytes, "version", HOLDFAST_VERSION);
    buffer_free(&redis);
    free(address);
}

/* Returns an exit status. */
static int start(struct service *service, struct buffer *error)
{
    const struct settings *settings = service->settings;
    struct listener *listener = &service->listener;
    if (!listener_resolve(listener, settings->listen, error)) {
        return EX_USAGE;
    }
    if (!listener->loopback && listener->address.port != ADDRESS_UNIX && !settings->api_key &&
        !settings->no_auth) {
        buffer_add_text(error, "Listening beyond loopback needs an API key (--api-key-file or "
                               "HOLDFAST_API_KEY), or --no-auth to let anyone in.");
        return EX_USAGE;
    }
    if (!http_open(&service->http, settings, listener->loopback, error) ||
        !listener_open(listener, http_accept_cb, &service->http, error)) {
        return EXIT_FAILURE;
    }
    if (!settings->store.url) {
        service->private_redis = private_redis_start(settings->data_dir, error);
        if (!service->private_redis) {
            return EXIT_FAILURE;
        }
        service->store_settings.url = private_redis_url(service->private_redis);
    }
    service->store = store_open(&service->store_settings, refused_cb, service, error);
    service->http.routes.store = service->store;
    return service->store ? EXIT_SUCCESS : EX_USAGE;
}

static void serve(struct service *service)
{
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++) {
        evsignal_assign(&service->signals[i], loop_base(), stop_signals[i], signal_cb, service);
        event_add(&service->signals[i], NULL);
    }
    timer_init(&service->check, check_ready_cb);
    timer_start(&service->check, CHECK_MS);
    announce(service);
    event_base_dispatch(loop_base());
    timer_stop(&service->check);
}

static void stop(struct service *service)
{
    listener_close(&service->listener);
    service->http.draining = service->http.closing = true;
    store_stop(service->store);
    http_close(&service->http);
    store_free(service->store);
    private_redis_stop(service->private_redis);
    /* Lets cancelled name lookups finish. */
    event_base_loop(loop_base(), EVLOOP_NONBLOCK);
    loop_free();
}

int service_run(const struct settings *settings)
{
    log_configure(settings->log_level, settings->log_json);
    signal(SIGPIPE, SIG_IGN);
    /* Otherwise each batch of requests gives its memory back to the kernel and faults it in again.
     */
    mallopt(M_TOP_PAD, HEAP_SLACK);
    struct service service = {.settings = settings, .store_settings = settings->store};
    struct buffer error = {0};
    service.exit_status = start(&service, &error);
    if (service.exit_status == EXIT_SUCCESS) {
        serve(&service);
    } else {
        log_error("refused", "reason", error.bytes);
    }
    buffer_free(&error);
    stop(&service);
    return service.exit_status;
}
