/* Starting a deployment's processes, and telling holdfast where they are. */
#include "tests/support/deployment_parts.h"
#include "tests/support/support.h"

#include <stdlib.h>

const char *const topology_names[] = {"single", "replicas", "sentinel", "cluster", "redlock"};

static const struct shape {
    int shards;
    int replicas;
    int sentinels;
    int redlock_nodes;
} shapes[] = {
    [TOPOLOGY_SINGLE] = {.shards = 1},
    [TOPOLOGY_REPLICAS] = {.shards = 1, .replicas = 2},
    [TOPOLOGY_SENTINEL] = {.shards = 1, .replicas = 2, .sentinels = 3},
    [TOPOLOGY_CLUSTER] = {.shards = 3, .replicas = 1},
    [TOPOLOGY_REDLOCK] = {.shards = 1, .redlock_nodes = 5},
};

static const char *const *tls_flags(const struct deployment *deployment, int port)
{
    return args_join(ARGS("--port", "0", "--tls-port", textf("%d", port), "--tls-replication",
                          "yes", "--tls-cluster", "yes", "--tls-ca-cert-file",
                          deployment->authority.cert_file, "--tls-cert-file",
                          deployment->server.cert_file),
                     ARGS("--tls-key-file", deployment->server.key_file));
}

bool deployment_is_redis_6(void)
{
    static const char *version;
    if (!version) {
        const char *program = getenv("HOLDFAST_TEST_REDIS_SERVER");
        version = child_stdout(
            CHILD_RUN(.argv = ARGS(program && *program ? program : "redis-server", "--version")));
    }
    return strstr(version, " v=6.");
}

static const char *const *node_flags(const struct deployment *deployment, const struct node *node,
                                     int port)
{
    const char *const *flags = deployment->options.tls ? tls_flags(deployment, port) : NULL;
    if (deployment->options.faults) {
        const char *address = links_own_address(deployment, node);
        flags = args_join(flags, ARGS("--bind", address));
        /* Redis 6.2 connects from where it listens, and refuses the setting that says so. */
        if (!deployment_is_redis_6()) {
            flags = args_join(flags, ARGS("--bind-source-addr", address));
        }
    }
    return node->role == NODE_SENTINEL ? args_join(flags, ARGS("--sentinel")) : flags;
}

static const char *node_config(struct deployment *deployment, const struct node *node)
{
    if (node->role == NODE_SENTINEL) {
        return sentinel_config(deployment);
    }
    return textf("masterauth " DEPLOYMENT_PASSWORD "\nrepl-diskless-sync no\n%s\n%s\n",
                 deployment->topology == TOPOLOGY_CLUSTER ? cluster_config(deployment)
                                                          : replication_config(deployment, node),
                 deployment->options.config ? deployment->options.config : "");
}

static void add_nodes(struct deployment *deployment, int count, enum node_role role, int shard)
{
    for (int i = 0; i < count; i++) {
        require(deployment->node_count < DEPLOYMENT_MAX_NODES, "too many nodes");
        struct node *node = &deployment->nodes[deployment->node_count];
        *node = (struct node){.role = role, .shard = shard, .party = 1U << deployment->node_count};
        int port = port_reserve();
        if (deployment->options.faults) {
            links_add_proxies(deployment, node, port);
        }
        bool is_sentinel = role == NODE_SENTINEL;
        node->redis = TEST_REDIS_START(.port = port, .flags = node_flags(deployment, node, port),
                                       .config = node_config(deployment, node),
                                       .durable = deployment->options.durable && !is_sentinel,
                                       .password = is_sentinel ? DEPLOYMENT_SENTINEL_PASSWORD
                                                               : DEPLOYMENT_PASSWORD);
        deployment->node_count++;
        if (is_sentinel) {
            sentinel_hasten(node);
        }
    }
}

static void issue_certificates(struct deployment *deployment)
{
    const char *names = deployment->options.certificate_names;
    deployment->authority = certificate_new_authority();
    deployment->server =
        certificate_issue(deployment->authority, names ? names : "IP:127.0.0.1,DNS:localhost");
    deployment->client.ca_file = deployment->authority.cert_file;
    deployment->client.certificate = certificate_issue(deployment->authority, "DNS:holdfast.test");
}

struct deployment *deployment_start(const struct deployment_options *options)
{
    const struct shape *shape = &shapes[options->topology];
    struct deployment *deployment = keep(memory_zeroed(sizeof *deployment));
    deployment->topology = options->topology;
    deployment->options = *options;
    deployment->options.replicas = options->replicas ? options->replicas : shape->replicas;
    deployment->shard_count = shape->shards;
    deployment->client.credentials = ":" DEPLOYMENT_PASSWORD;
    deployment->client.sentinel_password = DEPLOYMENT_SENTINEL_PASSWORD;
    deployment->client.host = "127.0.0.1";
    if (options->tls) {
        issue_certificates(deployment);
    }
    for (int shard = 0; shard < shape->shards; shard++) {
        add_nodes(deployment, 1, NODE_PRIMARY, shard);
        add_nodes(deployment, deployment->options.replicas, NODE_REPLICA, shard);
    }
    add_nodes(deployment, shape->redlock_nodes, NODE_REDLOCK, -1);
    if (options->topology == TOPOLOGY_CLUSTER) {
        cluster_form(deployment);
    }
    if (shape->sentinels) {
        /* A Sentinel that finds no replicas at first does not look again for a while. */
        deployment_settle(deployment);
        add_nodes(deployment, shape->sentinels, NODE_SENTINEL, -1);
    }
    deployment_settle(deployment);
    return deployment;
}

struct deployment_options deployment_options_named(const char *name)
{
    name = name && *name ? name : topology_names[TOPOLOGY_SINGLE];
    for (enum topology topology = 0; topology < TOPOLOGY_COUNT; topology++) {
        bool tls = strcmp(name, textf("%s-tls", topology_names[topology])) == 0;
        if (tls || strcmp(name, topology_names[topology]) == 0) {
            return (struct deployment_options){.topology = topology, .tls = tls};
        }
    }
    fail_at(HERE, "%s is not single, replicas, sentinel, cluster or redlock, with or without -tls",
            name);
}

struct deployment *deployment_start_named(const char *name)
{
    struct deployment_options options = deployment_options_named(name);
    return deployment_start(&options);
}

void deployment_restart(struct deployment *deployment, struct node *node)
{
    if (deployment->topology == TOPOLOGY_REPLICAS) {
        scratch_file(textf("%s/redis.conf", basename(node->redis->folder)),
                     node_config(deployment, node));
    }
    test_redis_restart(node->redis);
    if (node->role == NODE_SENTINEL) {
        sentinel_hasten(node);
    }
}

static const char *url_of(const struct deployment *deployment, uint32_t nodes)
{
    bool sentinel = deployment->topology == TOPOLOGY_SENTINEL;
    struct buffer url = {0};
    buffer_format(&url, "redis%s%s://%s", deployment->options.tls ? "s" : "",
                  sentinel ? "+sentinel" : "", deployment->client.credentials);
    char separator = '@';
    for (int i = 0; i < deployment->node_count; i++) {
        if (nodes & deployment->nodes[i].party) {
            buffer_format(&url, "%c%s:%d", separator, deployment->client.host,
                          deployment->nodes[i].redis->port);
            separator = ',';
        }
    }
    buffer_add_text(&url, sentinel ? "/" DEPLOYMENT_SERVICE_NAME : "");
    if (deployment->client.database) {
        buffer_format(&url, "/%d", deployment->client.database);
    }
    return keep(url.bytes);
}

static const char *const *add_flag(const char *const *flags, const char *name, const char *value)
{
    return value ? args_join(flags, ARGS(name, value)) : flags;
}

const char *const *deployment_flags(const struct deployment *deployment)
{
    bool sentinel = deployment->topology == TOPOLOGY_SENTINEL;
    const char *const *flags = NULL;
    uint32_t listed = 0;
    for (int i = 0; i < deployment->node_count; i++) {
        const struct node *node = &deployment->nodes[i];
        if (node->role == NODE_REDLOCK) {
            flags = add_flag(flags, "--redlock", url_of(deployment, node->party));
        } else if (sentinel ? node->role == NODE_SENTINEL : node->shard == 0) {
            listed |= node->party;
        }
    }
    flags = add_flag(flags, "--redis", url_of(deployment, listed));
    if (sentinel) {
        flags = add_flag(flags, "--sentinel-password-file",
                         scratch_file("sentinel-password", deployment->client.sentinel_password));
    }
    flags = add_flag(flags, "--redis-ca", deployment->client.ca_file);
    flags = add_flag(flags, "--redis-cert", deployment->client.certificate.cert_file);
    return add_flag(flags, "--redis-key", deployment->client.certificate.key_file);
}

struct instance *deployment_launch_instance(struct deployment *deployment, const char *const *flags)
{
    require(deployment->instance_count < DEPLOYMENT_MAX_INSTANCES, "too many instances");
    /* A flag wins over the environment. */
    struct instance *instance =
        INSTANCE_START(.flags = args_join(deployment_flags(deployment), flags),
                       .env = ARGS("HOLDFAST_RESTART_GRACE=0"), .no_wait = true);
    deployment->instances[deployment->instance_count++] = instance;
    return instance;
}

struct instance *deployment_add_instance(struct deployment *deployment, const char *const *flags)
{
    struct instance *instance = deployment_launch_instance(deployment, flags);
    instance_wait_ready(instance);
    return instance;
}

struct node *deployment_node(struct deployment *deployment, enum node_role role, int shard,
                             int index)
{
    DEPLOYMENT_EACH (node, deployment) {
        if (node->role == role && (shard < 0 || node->shard == shard) && index-- == 0) {
            return node;
        }
    }
    fail_at(HERE, "the deployment has no such node");
}

struct node *deployment_primary(struct deployment *deployment, int shard)
{
    return deployment_node(deployment, NODE_PRIMARY, shard, 0);
}

void deployment_command_all(struct deployment *deployment, const char *command)
{
    DEPLOYMENT_EACH (node, deployment) {
        if (node->role != NODE_SENTINEL) {
            test_redis_command(node->redis, command);
        }
    }
}

int64_t deployment_count_clients(struct deployment *deployment)
{
    int64_t count = 0;
    DEPLOYMENT_EACH (node, deployment) {
        if (node->role != NODE_SENTINEL) {
            /* By name, which leaves out the tests' own, the replicas' and the Sentinels'. */
            const char *list = test_redis_command(node->redis, "CLIENT LIST")->str;
            for (; (list = strstr(list, " name=holdfast")); list++) {
                count++;
            }
        }
    }
    return count;
}

int64_t deployment_count_keys(struct deployment *deployment)
{
    int64_t count = 0;
    DEPLOYMENT_EACH (node, deployment) {
        if (node->role == NODE_PRIMARY || node->role == NODE_REDLOCK) {
            count += test_redis_command(node->redis, "DBSIZE")->integer;
        }
    }
    return count;
}
