/* Clients on threads, which use locks, semaphores and sessions and record all that they see. */
#pragma once

#include "tests/faults/history.h"
#include "tests/support/instance.h"

enum {
    WORKLOAD_INSTANCES = 3
};

struct workload;

struct workload *workload_start(struct instance *const instances[WORKLOAD_INSTANCES],
                                unsigned seed);

/* The calls so far that were served: answered, and with something other than 503. */
int64_t workload_served(const struct workload *workload);

/* Waits for a new grant through each instance. */
void workload_await_grants(const struct workload *workload);

/*
 * Reads every session once more, so that a late loss shows, and returns the history for the caller
 * to free. A reply that the API does not allow fails the test.
 */
struct history workload_finish(struct workload *workload);
