#include "tests/faults/schedule.h"

#include "tests/support/support.h"

enum {
    SHORTEST_OUTAGE_MS = 200,
    LONGEST_OUTAGE_MS = 2800,
    DROPPED_REPLIES = 10,
    MOVED_SLOTS = 40,
    LONGEST_MOVE_STEP_MS = 40,
    /* How long an instance may take to learn that a replica is back, and must confirm again. */
    NOTICE_MS = 1000,
    CLUSTER_NOTICE_MS = 2500,
};

static void outage(struct schedule *schedule)
{
    wait_for_ms(SHORTEST_OUTAGE_MS +
                dice_roll(&schedule->dice, LONGEST_OUTAGE_MS - SHORTEST_OUTAGE_MS));
}

static struct instance *any_instance(struct schedule *schedule)
{
    int index = dice_roll(&schedule->dice, schedule->deployment->instance_count);
    buffer_format(&schedule->log, " instance=%d", index);
    return schedule->deployment->instances[index];
}

static struct node *any_node(struct schedule *schedule, enum node_role role, int shard)
{
    int count = 0;
    DEPLOYMENT_EACH (node, schedule->deployment) {
        count += node->role == role && (shard < 0 || node->shard == shard);
    }
    struct node *node =
        deployment_node(schedule->deployment, role, shard, dice_roll(&schedule->dice, count));
    buffer_format(&schedule->log, " port=%d", node->redis->port);
    return node;
}

static struct node *any_primary(struct schedule *schedule)
{
    return any_node(schedule, NODE_PRIMARY, -1);
}

static enum link_state any_breakage(struct schedule *schedule)
{
    bool cut = dice_one_in(&schedule->dice, 2);
    buffer_add_text(&schedule->log, cut ? " cut" : " black-hole");
    return cut ? LINK_CUT : LINK_BLACK_HOLE;
}

/* Instances. */

static void kill_instance(struct schedule *schedule)
{
    struct instance *instance = any_instance(schedule);
    instance_kill(instance);
    outage(schedule);
    instance_restart(instance);
}

static void restart_instance(struct schedule *schedule)
{
    struct instance *instance = any_instance(schedule);
    instance_stop(instance);
    instance_restart(instance);
}

static void pause_child(struct schedule *schedule, struct child *child)
{
    child_pause(child);
    outage(schedule);
    child_resume(child);
}

static void pause_instance(struct schedule *schedule)
{
    pause_child(schedule, any_instance(schedule)->child);
}

static void isolate_instance(struct schedule *schedule)
{
    uint32_t party = deployment_party(schedule->deployment, any_instance(schedule));
    deployment_partition(schedule->deployment, party, any_breakage(schedule));
    outage(schedule);
}

/* It asks again each time, since the connection that it picked may close before any reply. */
static bool has_dropped_reply(struct proxy *proxy, const char *marker, int before)
{
    bool dropped = proxy_dropped_replies(proxy) > before;
    proxy_drop_reply(proxy, dropped ? NULL : marker);
    return dropped;
}

static void drop_replies(struct schedule *schedule)
{
    bool redlock = schedule->deployment->topology == TOPOLOGY_REDLOCK;
    for (int i = 0; i < DROPPED_REPLIES; i++) {
        struct proxy *proxy =
            any_node(schedule, redlock && i % 2 ? NODE_REDLOCK : NODE_PRIMARY, -1)->proxy;
        int before = proxy_dropped_replies(proxy);
        /* Under TLS the proxy cannot tell commands apart, and any will do. */
        const char *marker = schedule->deployment->options.tls ? "" : "EVAL";
        WAIT_UNTIL(has_dropped_reply(proxy, marker, before));
    }
}

/* Nodes that keep their role. */

static void crash_node(struct schedule *schedule, struct node *node)
{
    child_kill(node->redis->child);
    outage(schedule);
    deployment_restart(schedule->deployment, node);
}

static void crash_durable_primary(struct schedule *schedule)
{
    crash_node(schedule, any_primary(schedule));
}

static void crash_replica(struct schedule *schedule)
{
    crash_node(schedule, any_node(schedule, NODE_REPLICA, -1));
}

static void crash_sentinel(struct schedule *schedule)
{
    crash_node(schedule, any_node(schedule, NODE_SENTINEL, -1));
}

static void pause_primary(struct schedule *schedule)
{
    pause_child(schedule, any_primary(schedule)->redis->child);
}

static void pause_replica(struct schedule *schedule)
{
    pause_child(schedule, any_node(schedule, NODE_REPLICA, -1)->redis->child);
}

/* Failovers. */

static void fail_over(struct schedule *schedule)
{
    deployment_fail_over(schedule->deployment, any_primary(schedule));
}

/*
 * It has no data on disk, so it must stay down until it has been replaced. An instance may die with
 * it, and so cannot put back a lease that the replicas lack.
 */
static void kill_and_replace(struct schedule *schedule, struct node *primary)
{
    struct instance *instance = dice_one_in(&schedule->dice, 2) ? any_instance(schedule) : NULL;
    if (instance) {
        instance_kill(instance);
    }
    child_kill(primary->redis->child);
    deployment_replace(schedule->deployment, primary, 0);
    outage(schedule);
    deployment_open_links(schedule->deployment);
    deployment_restart(schedule->deployment, primary);
    if (instance) {
        instance_restart(instance);
    }
}

static void crash_primary(struct schedule *schedule)
{
    kill_and_replace(schedule, any_primary(schedule));
}

static void crash_primary_ahead_of_replicas(struct schedule *schedule)
{
    struct node *primary = any_primary(schedule);
    uint32_t replicas = 0;
    DEPLOYMENT_EACH (node, schedule->deployment) {
        replicas |= node->role == NODE_REPLICA && node->shard == primary->shard ? node->party : 0;
    }
    deployment_set_links(schedule->deployment, primary->party, replicas, any_breakage(schedule));
    outage(schedule);
    kill_and_replace(schedule, primary);
}

static void freeze_primary_until_replaced(struct schedule *schedule)
{
    struct node *primary = any_primary(schedule);
    child_pause(primary->redis->child);
    deployment_replace(schedule->deployment, primary, primary->party);
    outage(schedule);
    child_resume(primary->redis->child);
}

void schedule_split_brain(struct schedule *schedule, void (*meanwhile)(void *), void *argument)
{
    struct deployment *deployment = schedule->deployment;
    struct node *primary = any_primary(schedule);
    uint32_t side = primary->party | deployment_party(deployment, any_instance(schedule));
    if (deployment->options.replicas > 1 && dice_one_in(&schedule->dice, 2)) {
        side |= any_node(schedule, NODE_REPLICA, primary->shard)->party;
    }
    if (deployment->topology == TOPOLOGY_SENTINEL && dice_one_in(&schedule->dice, 2)) {
        side |= any_node(schedule, NODE_SENTINEL, -1)->party;
    }
    deployment_partition(deployment, side, any_breakage(schedule));
    deployment_replace(deployment, primary, side);
    meanwhile(argument);
    deployment_open_links(deployment);
}

static void outage_cb(void *schedule)
{
    outage(schedule);
}

static void split_brain(struct schedule *schedule)
{
    schedule_split_brain(schedule, outage_cb, schedule);
}

/* With no arbiter, an instance learns of a promotion only if it can reach the promoted server. */
static void promote_beside_primary(struct schedule *schedule)
{
    struct node *primary = any_primary(schedule);
    uint32_t side = primary->party;
    if (dice_one_in(&schedule->dice, 2)) {
        side |= any_node(schedule, NODE_REPLICA, -1)->party;
    }
    deployment_set_links(schedule->deployment, side, DEPLOYMENT_ALL_NODES & ~side,
                         any_breakage(schedule));
    outage(schedule);
    deployment_replace(schedule->deployment, primary, side);
    outage(schedule);
}

/* Half of the slots are those of leases, which are few among the sessions'. */
static void reshard(struct schedule *schedule)
{
    for (int i = 0; i < MOVED_SLOTS; i++) {
        const struct node *primary = deployment_primary(
            schedule->deployment, dice_roll(&schedule->dice, schedule->deployment->shard_count));
        const redisReply *keys = test_redis_command(primary->redis, "KEYS *:leases");
        const char *key = i % 2 && keys->elements
                              ? keys->element[dice_roll(&schedule->dice, (int)keys->elements)]->str
                              : test_redis_command(primary->redis, "RANDOMKEY")->str;
        int slot = deployment_slot_of(schedule->deployment, key ? key : "");
        struct slot_move move = deployment_begin_move(schedule->deployment, slot);
        do {
            wait_for_ms(dice_roll(&schedule->dice, LONGEST_MOVE_STEP_MS));
        } while (deployment_move_key(move));
        deployment_finish_move(schedule->deployment, move);
    }
}

/* RedLock. Each fault takes up to two of the five. */

static void crash_minority(struct schedule *schedule)
{
    struct node *first = any_node(schedule, NODE_REDLOCK, -1);
    child_kill(first->redis->child);
    crash_node(schedule, any_node(schedule, NODE_REDLOCK, -1));
    deployment_restart(schedule->deployment, first);
}

static void pause_minority(struct schedule *schedule)
{
    struct child *first = any_node(schedule, NODE_REDLOCK, -1)->redis->child;
    child_pause(first);
    pause_child(schedule, any_node(schedule, NODE_REDLOCK, -1)->redis->child);
    child_resume(first);
}

/* Each instance is left with a majority of its own. */
static void hide_minorities(struct schedule *schedule)
{
    struct deployment *deployment = schedule->deployment;
    for (int i = 0; i < deployment->instance_count; i++) {
        uint32_t hidden = any_node(schedule, NODE_REDLOCK, -1)->party;
        hidden |= any_node(schedule, NODE_REDLOCK, -1)->party;
        deployment_set_links(deployment, deployment_party(deployment, deployment->instances[i]),
                             hidden, any_breakage(schedule));
    }
    outage(schedule);
}

enum {
    SINGLE = 1 << TOPOLOGY_SINGLE,
    REPLICAS = 1 << TOPOLOGY_REPLICAS,
    SENTINEL = 1 << TOPOLOGY_SENTINEL,
    CLUSTER = 1 << TOPOLOGY_CLUSTER,
    REDLOCK = 1 << TOPOLOGY_REDLOCK,
    REPLICATED = REPLICAS | SENTINEL | CLUSTER,
    ALL = SINGLE | REPLICATED | REDLOCK,
};

#define FAULT(function, topologies)                                                                \
    {                                                                                              \
#function, function, topologies                                                            \
    }

static const struct fault {
    const char *name;
    void (*inflict)(struct schedule *schedule);
    unsigned topologies;
} faults[] = {
    FAULT(kill_instance, ALL),
    FAULT(restart_instance, ALL),
    FAULT(pause_instance, ALL),
    FAULT(isolate_instance, ALL),
    FAULT(drop_replies, ALL),
    FAULT(pause_primary, ALL),
    FAULT(crash_durable_primary, SINGLE | REDLOCK),
    FAULT(crash_replica, REPLICATED),
    FAULT(pause_replica, REPLICATED),
    FAULT(fail_over, REPLICATED),
    FAULT(crash_primary, REPLICATED),
    FAULT(crash_primary_ahead_of_replicas, REPLICATED),
    FAULT(freeze_primary_until_replaced, REPLICATED),
    FAULT(promote_beside_primary, REPLICAS),
    FAULT(split_brain, SENTINEL | CLUSTER),
    FAULT(crash_sentinel, SENTINEL),
    FAULT(reshard, CLUSTER),
    FAULT(crash_minority, REDLOCK),
    FAULT(pause_minority, REDLOCK),
    FAULT(hide_minorities, REDLOCK),
};

/* Every fault has its turn before any has a second. */
static const struct fault *draw(struct schedule *schedule)
{
    struct buffer *deck = &schedule->deck;
    if (deck->size == 0) {
        for (size_t i = 0; i < COUNT_OF(faults); i++) {
            if (faults[i].topologies >> schedule->deployment->topology & 1) {
                buffer_add_char(deck, (char)i);
            }
        }
    }
    char *card = &deck->bytes[dice_roll(&schedule->dice, (int)deck->size)];
    const struct fault *fault = &faults[(size_t)*card];
    *card = deck->bytes[--deck->size];
    return fault;
}

void schedule_step(struct schedule *schedule)
{
    const struct fault *fault = draw(schedule);
    buffer_format(&schedule->log, "%.6f %s", (double)clock_now_us() / 1e6, fault->name);
    fault->inflict(schedule);
    buffer_format(&schedule->log, " until %.6f\n", (double)clock_now_us() / 1e6);
    deployment_repoint_replicas(schedule->deployment);
    deployment_open_links(schedule->deployment);
    deployment_settle(schedule->deployment);
    wait_for_ms(schedule->deployment->topology == TOPOLOGY_CLUSTER ? CLUSTER_NOTICE_MS : NOTICE_MS);
}

void schedule_free(struct schedule *schedule)
{
    buffer_free(&schedule->deck);
    buffer_free(&schedule->log);
}
