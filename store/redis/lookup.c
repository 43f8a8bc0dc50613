#include "store/redis/lookup.h"

#include "base/memory.h"

#include <event2/dns.h>
#include <stdio.h>
#include <stdlib.h>

struct lookup {
    struct evdns_base *resolver;
    struct evdns_getaddrinfo_request *request; /* while libevent still owes its callback */
    struct evutil_addrinfo *answer;
    int error;
    struct timer *done; /* NULL once cancelled */
    struct timer release;
};

static void release_cb(struct timer *timer)
{
    struct lookup *lookup = CONTAINER_OF(timer, struct lookup, release);
    if (lookup->answer) {
        evutil_freeaddrinfo(lookup->answer);
    }
    if (lookup->resolver) {
        evdns_base_free(lookup->resolver, 0);
    }
    free(lookup);
}

static void answered_cb(int error, struct evutil_addrinfo *answer, void *context)
{
    struct lookup *lookup = context;
    lookup->request = NULL;
    lookup->error = error;
    lookup->answer = answer;
    timer_defer(lookup->done ? lookup->done : &lookup->release);
}

struct lookup *lookup_start(const struct address *address, struct timer *done)
{
    struct lookup *lookup = memory_zeroed(sizeof *lookup);
    lookup->done = done;
    timer_init(&lookup->release, release_cb);
    char port[8];
    snprintf(port, sizeof port, "%d", address->port);
    struct evutil_addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = EVUTIL_AI_NUMERICHOST};
    if (evutil_getaddrinfo(address->host, port, &hints, &lookup->answer) == 0) {
        timer_defer(done);
        return lookup;
    }
    hints.ai_flags = 0;
    lookup->resolver = memory_check(evdns_base_new(loop_base(), 0));
    evdns_base_resolv_conf_parse(lookup->resolver, DNS_OPTIONS_ALL, "/etc/resolv.conf");
    lookup->request =
        evdns_getaddrinfo(lookup->resolver, address->host, port, &hints, answered_cb, lookup);
    return lookup;
}

const struct evutil_addrinfo *lookup_answer(const struct lookup *lookup, const char **why)
{
    *why = evutil_gai_strerror(lookup->error);
    return lookup->answer;
}

void lookup_free(struct lookup *lookup)
{
    if (lookup && lookup->request) {
        lookup->done = NULL;
        evdns_getaddrinfo_cancel(lookup->request);
    } else if (lookup) {
        /* Not at once: libevent may still have callbacks queued for the resolver. */
        timer_defer(&lookup->release);
    }
}
