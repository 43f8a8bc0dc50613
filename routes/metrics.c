#include "routes/metrics.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/metrics.h"
#include "routes/handlers.h"
#include "routes/reply.h"

#include <assert.h>

enum {
    MOST_ROUTES = 63
};

/* By route, with one more row for requests that matched none. */
static int64_t requests[MOST_ROUTES + 1][OUTCOME_COUNT];

static const char *route_name(size_t index)
{
    return index < route_count ? route_table[index].operation : "none";
}

void metrics_count_request(const struct request *request, enum outcome outcome)
{
    size_t index = request->route ? (size_t)(request->route - route_table) : route_count;
    assert(index <= MOST_ROUTES);
    requests[index][outcome]++;
    if (!request->waited) {
        histogram_observe(&metrics.request_duration, clock_now_us() - request->started_us);
    }
    /* Not the path, which may hold a lease id. */
    log_debug("request", "route", route_name(index), "outcome", outcome_name(outcome));
}

static void add_heading(struct buffer *out, const char *name, const char *type, const char *help)
{
    buffer_format(out, "# HELP holdfast_%s %s\n# TYPE holdfast_%s %s\n", name, help, name, type);
}

static void add_value(struct buffer *out, const char *name, int64_t value, const char *help)
{
    add_heading(out, name, strstr(name, "_total") ? "counter" : "gauge", help);
    buffer_format(out, "holdfast_%s %lld\n", name, (long long)value);
}

static void add_histogram(struct buffer *out, const char *name, const struct histogram *histogram,
                          const char *help)
{
    add_heading(out, name, "histogram", help);
    long long total = 0;
    for (int i = 0; i < HISTOGRAM_BOUNDS; i++) {
        total += histogram->counts[i];
        buffer_format(out, "holdfast_%s_bucket{le=\"%g\"} %lld\n", name,
                      (double)histogram_bounds_us[i] / 1e6, total);
    }
    total += histogram->counts[HISTOGRAM_BOUNDS];
    buffer_format(out, "holdfast_%s_bucket{le=\"+Inf\"} %lld\n", name, total);
    buffer_format(out, "holdfast_%s_sum %.6f\n", name, (double)histogram->sum_us / 1e6);
    buffer_format(out, "holdfast_%s_count %lld\n", name, total);
}

static void add_requests(struct buffer *out)
{
    add_heading(out, "requests_total", "counter", "Requests answered, by route and outcome.");
    for (size_t route = 0; route <= route_count; route++) {
        for (enum outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++) {
            if (requests[route][outcome]) {
                buffer_format(out, "holdfast_requests_total{route=\"%s\",outcome=\"%s\"} %lld\n",
                              route_name(route), outcome_name(outcome),
                              (long long)requests[route][outcome]);
            }
        }
    }
}

void metrics_serve(struct request *request, struct options *options)
{
    (void)options;
    struct buffer *out = &request->reply.body;
    struct buffer why = {0};
    add_heading(out, "build_info", "gauge", "The version that is running.");
    buffer_add_text(out, "holdfast_build_info{version=\"" HOLDFAST_VERSION "\"} 1\n");
    add_value(out, "ready", store_is_ready(request->settings->store, &why),
              "Whether it can grant now.");
    buffer_free(&why);
    add_requests(out);
    add_histogram(out, "request_duration_seconds", &metrics.request_duration,
                  "Time to answer a request that did not queue.");
    add_histogram(out, "wait_duration_seconds", &metrics.wait_duration,
                  "Time that a granted request spent in the queue.");
    add_histogram(out, "redis_round_trip_seconds", &metrics.redis_round_trip,
                  "Time from sending a script to its reply.");
    add_value(out, "connections", metrics.connections, "Open client connections.");
    add_value(out, "waiters", metrics.waiters, "Requests that are waiting in a queue.");
    add_value(out, "streams", metrics.streams, "Leases that the watchdog is renewing.");
    add_value(out, "redis_pending_commands", metrics.redis_pending,
              "Script calls that are waiting for Redis or in flight.");
    add_value(out, "session_cache_bytes", metrics.session_cache_bytes,
              "Memory that copies of sessions take, out of --session-cache.");
    add_value(out, "grants_total", metrics.grants, "Leases granted.");
    add_value(out, "leases_lost_total", metrics.leases_lost,
              "Watchdog streams that ended in lost.");
    add_value(out, "leases_broken_total", metrics.leases_broken, "Fences that were broken.");
    add_value(out, "redis_reconnects_total", metrics.redis_reconnects,
              "Connections to Redis that were lost and are made again.");
    reply_send(request, 200, "text/plain; version=0.0.4; charset=utf-8");
}
