/*
 * Redis in each topology that holdfast supports, on real processes, and ways to break it. Like all
 * that the support code starts, a deployment ends with the test.
 */
#pragma once

#include "tests/support/instance.h"
#include "tests/support/proxy.h"
#include "tests/support/test_redis.h"

#define DEPLOYMENT_PASSWORD "data-secret"
#define DEPLOYMENT_SENTINEL_PASSWORD "sentinel-secret"
#define DEPLOYMENT_SERVICE_NAME "main"

enum {
    DEPLOYMENT_MAX_NODES = 16,
    DEPLOYMENT_MAX_INSTANCES = 8,
};

enum topology {
    TOPOLOGY_SINGLE,
    TOPOLOGY_REPLICAS, /* a primary and two replicas */
    TOPOLOGY_SENTINEL, /* the same, and three Sentinels */
    TOPOLOGY_CLUSTER,  /* three shards, each a primary and a replica */
    TOPOLOGY_REDLOCK,  /* a single server, and five more for locks */
    TOPOLOGY_COUNT,
};

extern const char *const topology_names[TOPOLOGY_COUNT];

enum node_role {
    NODE_PRIMARY,
    NODE_REPLICA,
    NODE_SENTINEL,
    NODE_REDLOCK,
};

struct node {
    struct test_redis *redis; /* its commands go around the proxy, so no cut link stops them */
    enum node_role role;      /* as of the last deployment_settle or failover */
    int shard;                /* of a primary or replica; otherwise -1 */
    uint32_t party;           /* one bit, for deployment_set_links */
    struct proxy *proxy;      /* with `faults` */
    struct proxy *bus_proxy;
};

struct deployment_options {
    enum topology topology;
    /* Every link runs through a proxy, and Redis takes about a second to notice a failure. */
    bool faults;
    bool durable;
    bool tls;                      /* with client certificates required */
    const char *certificate_names; /* the servers' subjectAltName, if not the right one */
    int replicas;                  /* of each primary, if not as above */
    const char *config;            /* more configuration, for every node but the Sentinels */
};

struct certificate {
    const char *cert_file;
    const char *key_file;
};

struct deployment {
    enum topology topology;
    struct deployment_options options;
    struct node nodes[DEPLOYMENT_MAX_NODES];
    int node_count;
    int shard_count;
    struct instance *_Atomic instances[DEPLOYMENT_MAX_INSTANCES];
    int instance_count;
    struct certificate authority;
    struct certificate server;
    /* What deployment_flags tells holdfast, which a test may change. */
    struct {
        const char *credentials; /* USER:PASSWORD */
        const char *sentinel_password;
        const char *host;
        int database;
        const char *ca_file;
        struct certificate certificate;
    } client;
};

#define DEPLOYMENT_EACH(each, deployment)                                                          \
    for (struct node * (each) = (deployment)->nodes;                                               \
         (each) < (deployment)->nodes + (deployment)->node_count; (each)++)

/* DEPLOYMENT_START(.topology = TOPOLOGY_CLUSTER, .faults = true). Returns once it has settled. */
#define DEPLOYMENT_START(...) deployment_start(&(struct deployment_options){__VA_ARGS__})
struct deployment *deployment_start(const struct deployment_options *options);

/* Takes one of topology_names, with or without "-tls". NULL and "" are "single". */
struct deployment_options deployment_options_named(const char *name);
struct deployment *deployment_start_named(const char *name);

bool deployment_is_redis_6(void);

/* The flags that point `holdfast serve` at it. */
const char *const *deployment_flags(const struct deployment *deployment);

/* Starts holdfast on it, with these flags too, and with no restart grace unless they give one. */
struct instance *deployment_launch_instance(struct deployment *deployment,
                                            const char *const *flags);
/* The same, and waits until it is ready. */
struct instance *deployment_add_instance(struct deployment *deployment, const char *const *flags);

/* The first with that role in the shard, or in any if `shard` is -1; then the next, and so on. */
struct node *deployment_node(struct deployment *deployment, enum node_role role, int shard,
                             int index);
struct node *deployment_primary(struct deployment *deployment, int shard);

/* On every node but the Sentinels. The command has no format directives. */
void deployment_command_all(struct deployment *deployment, const char *command);
int64_t deployment_count_clients(struct deployment *deployment);

/* Replicas' copies are not counted. */
int64_t deployment_count_keys(struct deployment *deployment);

/* Failures. Kill and pause a node through node->redis->child. */

/* Waits until each shard has one primary, all replicas follow it, and everyone agrees. */
void deployment_settle(struct deployment *deployment);

/* Kills it if it is running. A replaced primary that nobody else would demote comes back demoted.
 */
void deployment_restart(struct deployment *deployment, struct node *node);

/* Hands a working primary's place to a replica, the way its topology offers. Returns that one. */
struct node *deployment_fail_over(struct deployment *deployment, struct node *primary);

/*
 * Returns the replica that replaces a failed primary, as soon as it has. With neither Sentinel nor
 * Cluster, this promotes one. The nodes in `unreachable`, a set of parties, are left alone.
 */
struct node *deployment_replace(struct deployment *deployment, struct node *primary,
                                uint32_t unreachable);

/* The operator's last step after a promotion by hand. It does nothing in other topologies. */
void deployment_repoint_replicas(struct deployment *deployment);

/* Cluster: the slot of a key, and of some key that matches a pattern. */
int deployment_slot_of(struct deployment *deployment, const char *key);
int deployment_slot_of_first(struct deployment *deployment, const char *pattern);

struct slot_move {
    int slot;
    const struct node *source;
    const struct node *target;
};

/* A slot moves to the next shard in stages. move_key returns false if none was left. */
struct slot_move deployment_begin_move(struct deployment *deployment, int slot);
bool deployment_move_key(struct slot_move move);
void deployment_finish_move(struct deployment *deployment, struct slot_move move);

/* Links, with `faults`. A set of parties is a sum of node->party and deployment_party bits. */

#define DEPLOYMENT_ALL_NODES ((UINT32_C(1) << DEPLOYMENT_MAX_NODES) - 1)
#define DEPLOYMENT_ALL_INSTANCES                                                                   \
    (((UINT32_C(1) << DEPLOYMENT_MAX_INSTANCES) - 1) << DEPLOYMENT_MAX_NODES)

uint32_t deployment_party(const struct deployment *deployment, const struct instance *instance);

/* Sets every link between a party of one set and a party of the other. */
void deployment_set_links(struct deployment *deployment, uint32_t these, uint32_t those,
                          enum link_state state);

/* Sets every link between this side and everyone else. */
void deployment_partition(struct deployment *deployment, uint32_t side, enum link_state state);
void deployment_open_links(struct deployment *deployment);

/* TLS: a new authority, and a certificate from one. `names` is a subjectAltName. */
struct certificate certificate_new_authority(void);
struct certificate certificate_issue(struct certificate authority, const char *names);
