/*
 * What to send and what must come back, read from JSON. The generator knows no system: holdfast
 * and every peer are plans, so the same code drives and checks them all. bench/driver/load.py
 * describes each field.
 */
#pragma once

#include "base/buffer.h"

#include <jansson.h>
#include <stdio.h>

enum {
    PLAN_MAX_ADDRESSES = 16,
    PLAN_MAX_STEPS = 16,
    PLAN_MAX_PIECES = 8,
};

/* The values that ${name} stands for in a request. Each client has its own. */
enum variable {
    VARIABLE_CLIENT,
    VARIABLE_GROUP,
    VARIABLE_CYCLE,
    VARIABLE_FENCE,
    VARIABLE_LEASE,
    VARIABLE_SESSION,
    VARIABLE_COUNT,
};

/* Text with variables: literals[0], variables[0], literals[1], and so on. */
struct pattern {
    struct slice literals[PLAN_MAX_PIECES + 1];
    enum variable variables[PLAN_MAX_PIECES];
    size_t variable_count;
};

struct step {
    const char *name;
    struct pattern head; /* the request line and headers, without Content-Length */
    struct pattern body;
    bool has_body;
    int status;
    struct slice contains;                /* the reply's body must */
    struct slice markers[VARIABLE_COUNT]; /* each precedes a value to keep from the reply */
    bool grants;
    bool releases;
    bool streams;    /* the first chunk is the reply; then hang up */
    bool may_refuse; /* 503 `overloaded` is counted apart, and restarts the cycle */
};

/* Its strings belong to `source`. */
struct plan {
    json_t *source;
    const char *addresses[PLAN_MAX_ADDRESSES];
    size_t address_count;
    const char *ca_file; /* NULL for plain HTTP */
    int connections;
    int groups;
    int capacity; /* of the one name that all clients share; 0 when each has its own */
    int reconnect;
    json_int_t warmup_ms;
    json_int_t duration_ms;
    json_int_t patience_ms;
    json_int_t max_cycles;
    struct step steps[PLAN_MAX_STEPS]; /* the set-up, and then the cycle */
    size_t setup_count;
    size_t step_count;
};

/* Exits with a message if the plan is not valid. */
void plan_read(struct plan *plan, FILE *input);

/* Adds the step's request, with one client's values. */
void plan_add_request(struct buffer *out, const struct step *step, const struct buffer *values);
