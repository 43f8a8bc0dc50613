#include "tests/support/deployment_parts.h"
#include "tests/support/support.h"

enum {
    SLOT_COUNT = 16384,
    SLOTS_PER_COMMAND = 512,
};

const char *cluster_config(const struct deployment *deployment)
{
    return textf("cluster-enabled yes\ncluster-announce-ip 127.0.0.1\ncluster-node-timeout %d\n"
                 "cluster-allow-replica-migration no",
                 deployment_patience_ms(deployment));
}

static const char *id_of(const struct node *node)
{
    return test_redis_command(node->redis, "CLUSTER MYID")->str;
}

/* Redis 6.2 has no ADDSLOTSRANGE. */
static void add_slots(const struct node *primary, int first, int end)
{
    while (first < end) {
        struct buffer command = {0};
        buffer_add_text(&command, "CLUSTER ADDSLOTS");
        for (int i = 0; i < SLOTS_PER_COMMAND && first < end; i++) {
            buffer_format(&command, " %d", first++);
        }
        test_redis_command(primary->redis, command.bytes);
        buffer_free(&command);
    }
}

/* One node's line in another's CLUSTER NODES, or "". */
static const char *view_of(const char *nodes, const struct node *subject)
{
    const char *line = strstr(nodes, textf("%s 127.0.0.1:", id_of(subject)));
    return line ? textf("%.*s", (int)strcspn(line, "\n"), line) : "";
}

static bool knows_as_primary(const struct node *node, const struct node *primary)
{
    return strstr(view_of(test_redis_command(node->redis, "CLUSTER NODES")->str, primary),
                  "master");
}

void cluster_form(struct deployment *deployment)
{
    int shards = deployment->shard_count;
    DEPLOYMENT_EACH (node, deployment) {
        test_redis_command(node->redis, "CLUSTER SET-CONFIG-EPOCH %d",
                           (int)(node - deployment->nodes) + 1);
        if (node->role == NODE_PRIMARY) {
            add_slots(node, SLOT_COUNT * node->shard / shards,
                      SLOT_COUNT * (node->shard + 1) / shards);
        }
    }
    /* Gossip is slow when nodes are patient, so everyone is introduced to everyone. */
    DEPLOYMENT_EACH (node, deployment) {
        for (const struct node *other = deployment->nodes; other < node; other++) {
            test_redis_command(node->redis, "CLUSTER MEET 127.0.0.1 %d", other->redis->port);
        }
    }
    DEPLOYMENT_EACH (node, deployment) {
        if (node->role == NODE_REPLICA) {
            const struct node *primary = deployment_primary(deployment, node->shard);
            WAIT_UNTIL(knows_as_primary(node, primary));
            test_redis_command(node->redis, "CLUSTER REPLICATE %s", id_of(primary));
        }
    }
}

static bool node_agrees(struct deployment *deployment, const struct node *observer)
{
    const char *nodes = test_redis_command(observer->redis, "CLUSTER NODES")->str;
    DEPLOYMENT_EACH (node, deployment) {
        if (!strstr(view_of(nodes, node), node->role == NODE_PRIMARY ? "master " : "slave ")) {
            return false;
        }
    }
    return strstr(test_redis_command(observer->redis, "CLUSTER INFO")->str, "cluster_state:ok");
}

const char *cluster_objection(struct deployment *deployment)
{
    DEPLOYMENT_EACH (node, deployment) {
        if (!node_agrees(deployment, node)) {
            return test_redis_command(node->redis, "CLUSTER NODES")->str;
        }
    }
    return NULL;
}

int deployment_slot_of(struct deployment *deployment, const char *key)
{
    return (int)test_redis_command(deployment_primary(deployment, 0)->redis, "CLUSTER KEYSLOT %s",
                                   key)
        ->integer;
}

int deployment_slot_of_first(struct deployment *deployment, const char *pattern)
{
    DEPLOYMENT_EACH (node, deployment) {
        const redisReply *keys = test_redis_command(node->redis, "KEYS %s", pattern);
        if (keys->elements) {
            return deployment_slot_of(deployment, keys->element[0]->str);
        }
    }
    fail_at(HERE, "no key matches %s", pattern);
}

static bool claims_slot(const struct node *node, int slot)
{
    const redisReply *ranges = test_redis_command(node->redis, "CLUSTER SLOTS");
    for (size_t i = 0; i < ranges->elements; i++) {
        redisReply *const *range = ranges->element[i]->element;
        if (range[0]->integer <= slot && slot <= range[1]->integer) {
            return strcmp(range[2]->element[2]->str, id_of(node)) == 0;
        }
    }
    return false;
}

static struct node *owner_of(struct deployment *deployment, int slot)
{
    DEPLOYMENT_EACH (node, deployment) {
        if (node->role == NODE_PRIMARY && claims_slot(node, slot)) {
            return node;
        }
    }
    fail_at(HERE, "no primary serves slot %d", slot);
}

struct slot_move deployment_begin_move(struct deployment *deployment, int slot)
{
    const struct node *source = owner_of(deployment, slot);
    const struct node *target =
        deployment_primary(deployment, (source->shard + 1) % deployment->shard_count);
    test_redis_command(target->redis, "CLUSTER SETSLOT %d IMPORTING %s", slot, id_of(source));
    test_redis_command(source->redis, "CLUSTER SETSLOT %d MIGRATING %s", slot, id_of(target));
    return (struct slot_move){slot, source, target};
}

bool deployment_move_key(struct slot_move move)
{
    const redisReply *keys =
        test_redis_command(move.source->redis, "CLUSTER GETKEYSINSLOT %d 1", move.slot);
    if (keys->elements) {
        test_redis_command(move.source->redis, "MIGRATE 127.0.0.1 %d %s 0 10000 AUTH %s",
                           move.target->redis->port, keys->element[0]->str, DEPLOYMENT_PASSWORD);
    }
    return keys->elements > 0;
}

void deployment_finish_move(struct deployment *deployment, struct slot_move move)
{
    while (deployment_move_key(move)) {
    }
    const char *command = textf("CLUSTER SETSLOT %d NODE %s", move.slot, id_of(move.target));
    test_redis_command(move.target->redis, command);
    DEPLOYMENT_EACH (node, deployment) {
        if (node->role == NODE_PRIMARY && node != move.target) {
            test_redis_command(node->redis, command);
        }
    }
}
