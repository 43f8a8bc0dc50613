/* Every operation of the API, declared once. A test holds this table against openapi.yaml. */
#pragma once

#include "routes/options.h"

enum route_flags {
    ROUTE_WITHOUT_KEY = 1 << 0,
    /* Proxies pass the browser's headers on to these, so the Host and the origin say nothing. */
    ROUTE_ANY_ORIGIN = 1 << 1,
    /* Prometheus can send the key only as a bearer token. */
    ROUTE_BEARER_KEY = 1 << 2,
    ROUTE_DAPR = 1 << 3,
    /* It takes no options, and ignores the query and the body. */
    ROUTE_LENIENT = 1 << 4,
    ROUTE_SEMAPHORE = 1 << 5,
};

/* The options last until the handler returns. */
typedef void route_handler(struct request *request, struct options *options);

struct route {
    const char *method;
    const char *path;
    const char *operation;
    route_handler *handler;
    unsigned options;
    unsigned flags;
};

extern const struct route route_table[];
extern const size_t route_count;
