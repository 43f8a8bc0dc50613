/* How to reach Redis. The strings belong to the caller, and outlive the store. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define REDIS_ACKS_EVERY_LIVE INT64_C(-1)

struct redis_settings {
    const char *password;          /* or NULL; wins over the one in a URL */
    const char *sentinel_password; /* or NULL */
    const char *client_name;
    const char *ca_file;   /* NULL for the system's certificates */
    const char *cert_file; /* or NULL */
    const char *key_file;  /* or NULL */
    const char *key_prefix;
    int64_t timeout_ms;
    int64_t connect_timeout_ms;
    int64_t max_wait_ms;
    int64_t ping_interval_ms;
    int64_t cluster_scan_interval_ms;
    int64_t restart_grace_ms;
    int64_t busy_poll_us;
    int64_t connections;
    int64_t max_pending;
    int64_t replica_acks;
    bool read_replicas;
};
