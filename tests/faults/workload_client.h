/* One client of a workload, and what it shares with the others. */
#pragma once

#include "tests/faults/workload.h"
#include "tests/support/dice.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    /* Brisk clients make the load. Keepers hold several leases for long enough to meet a fault. */
    WORKLOAD_BRISK_CLIENTS = 12,
    WORKLOAD_CLIENTS = WORKLOAD_BRISK_CLIENTS + WORKLOAD_INSTANCES,
    KEEPER_LEASES = 6,
    SESSION_SLOTS = 128,
    CLIENT_TEXT_SIZE = 256,
};

struct session_id {
    int session; /* 0 for none */
    int64_t id;
    bool in_doubt; /* it was given to a rotation whose outcome is unknown */
};

struct session_slot {
    struct session_id current;
    struct session_id previous;
};

struct client {
    struct workload *workload;
    pthread_t thread;
    struct dice dice;
    bool is_keeper;
    int home;            /* the instance that it mostly uses */
    int failed_instance; /* that its last call failed on, or -1 */
    int64_t avoid_until_ms[WORKLOAD_INSTANCES];
    CURL *curl;
    int sends;
    struct buffer reply;
    struct buffer surprise; /* the first reply that the API does not allow */
    struct history history;
    struct operation leases[KEEPER_LEASES]; /* the grants; id 0 for none */
    struct buffer session_ids;              /* each struct session_id that it has made */
};

struct workload {
    struct instance *instances[WORKLOAD_INSTANCES];
    struct client clients[WORKLOAD_CLIENTS];
    atomic_bool stopping;
    _Atomic int64_t serial; /* for ids, session numbers and values */
    _Atomic int64_t served;
    _Atomic int64_t grants[WORKLOAD_INSTANCES];
    pthread_mutex_t slots_mutex;
    struct session_slot slots[SESSION_SLOTS];
};

struct client_request {
    const char *method;
    char path[CLIENT_TEXT_SIZE];
    char body[CLIENT_TEXT_SIZE];
    char header[CLIENT_TEXT_SIZE];
};

/* Makes the call, and fills in the operation's instance, times and outcome. */
void client_call(struct client *client, const struct client_request *request,
                 struct operation *operation);

void client_use_lease(struct client *client);
void client_use_session(struct client *client);
void client_audit_sessions(struct client *client);
