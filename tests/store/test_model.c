/*
 * Random operations on the scripts and on the model. HOLDFAST_TEST_SEED moves the first seed, and a
 * failure names its seed and the steps before it.
 */
#include "tests/store/model.h"

#include <stdlib.h>

FIXTURE(.setup = rig_start)

enum {
    SEEDS = 12,
    STEPS = 1500,
    CLIENT_IDS = 10,
    RECENT_ASKS = 12,
    SHOWN_STEPS = 8,
    /* The last instance never waits for anything; it sweeps up at the end. */
    SERVING_INSTANCES = RIG_INSTANCES - 1,
};

/* One name is the start of another, and all share a bucket. */
static const char *const names[] = {"La", "Laa", "Sa"};

static struct target {
    struct model model;
    struct ask recent[RECENT_ASKS]; /* each ready to be sent again */
    size_t ask_count;
} targets[COUNT_OF(names)];

static unsigned short random_state[3];
static int64_t last_ticket;
static char trace[SHOWN_STEPS][120];
static size_t step_count;

static int below(size_t bound)
{
    require(bound, "there is nothing to choose from");
    return (int)((size_t)nrand48(random_state) % bound);
}

#define ONE_OF(...) ((const int[]){__VA_ARGS__})[below(COUNT_OF(((const int[]){__VA_ARGS__})))]

static void note_step(const char *action, const struct ask *ask)
{
    snprintf(trace[step_count++ % SHOWN_STEPS], sizeof trace[0],
             "%lld ms %s: %d %s id %d ticket %lld mode %d caller %c permits %lld: %s",
             (long long)(rig.now_ms % 10000000), rig.name, ask->instance, action, ask->id,
             (long long)ask->ticket, ask->mode, ask->caller ? ask->caller : '-',
             (long long)ask->permits, rig.word);
}

/* Mostly a request that is still there, but also one that has ended. */
static struct ask some_ask(struct target *target)
{
    const struct model *model = &target->model;
    const struct entry *entry = model->count ? &model->entries[below(model->count)] : NULL;
    if (entry && entry->ask.id && below(4)) {
        return entry->ask;
    }
    return target->recent[below(target->ask_count < RECENT_ASKS ? target->ask_count : RECENT_ASKS)];
}

static int64_t some_fence(struct target *target, const struct ask *ask)
{
    const struct entry *entry = model_find(&target->model, ask->id);
    return entry && entry->fence ? entry->fence : target->model.last_fence + 1;
}

static void tidy_through(struct target *target, int instance)
{
    rig_tidy(instance);
    note_step("tidy", &(struct ask){.instance = instance});
    model_tidy(&target->model, instance);
}

static void send_acquire(struct target *target, const struct ask *ask)
{
    /* The record that this leaves would hide what the script chose to do with the earlier one. */
    const struct entry *earlier = model_find(&target->model, ask->id);
    if (earlier && model_is_unsure_of(&target->model, earlier)) {
        tidy_through(target, ask->instance);
    }
    rig_acquire(ask);
    note_step(ask->resumed_from_ms ? "resume" : "acquire", ask);
    model_batch(&target->model, ask, 1);
}

static struct ask new_request(struct target *target, struct ask ask, int instance)
{
    ask.instance = instance;
    ask.ticket = ++last_ticket;
    ask.wait = below(4) && target->model.count < MODEL_MOST_ENTRIES / 4;
    ask.resumed_from_ms = 0;
    struct ask *again = &target->recent[target->ask_count++ % RECENT_ASKS];
    *again = ask;
    again->id_is_new = false;
    again->resumed_from_ms = rig.now_ms;
    return ask;
}

static struct ask new_ask(struct target *target, int instance, bool id_is_new)
{
    struct ask ask = {.id_is_new = id_is_new, .permits = 1};
    ask.id = id_is_new ? CLIENT_IDS + 1 + (int)last_ticket : 1 + below(CLIENT_IDS);
    ask.ttl_ms = ONE_OF(100, 1000, 3000, 30000, 30000);
    ask.caller = (char)ONE_OF(0, 'a', 'a', 'b');
    if (rig.name[0] == LEASE_SEMAPHORE) {
        ask.permits = ONE_OF(1, 1, 1, 2, 3, 5);
        ask.limit = ONE_OF(0, 4, 4, 4, 4, 2);
    } else {
        ask.mode = ONE_OF(LEASE_EXCLUSIVE, LEASE_SHARED, ask.caller ? LEASE_REENTRANT : 0);
    }
    return new_request(target, ask, instance);
}

static void acquire(struct target *target)
{
    bool id_is_new = below(2);
    struct ask ask = new_ask(target, below(SERVING_INSTANCES), id_is_new);
    send_acquire(target, &ask);
}

static void batch(struct target *target)
{
    /* With one holder or none, a lock's operations are taken in their order as far as they can. */
    bool any_order = target->model.count > 1 || rig.name[0] == LEASE_SEMAPHORE;
    int instance = below(SERVING_INSTANCES);
    struct ask asks[5] = {0};
    size_t count = 2 + (size_t)below(COUNT_OF(asks) - 1);
    for (size_t i = 0; i < count; i++) {
        bool releases = below(3) && (any_order || i == 0 || asks[i - 1].releases);
        int id = some_ask(target).id;
        asks[i] = releases ? (struct ask){.instance = instance, .id = id, .releases = true}
                           : new_ask(target, instance, true);
    }
    /* An id may be released and used again in one batch. */
    struct ask again = some_ask(target);
    if (asks[0].releases && asks[0].id == again.id) {
        again.id_is_new = false;
        asks[count - 1] = new_request(target, again, instance);
    }
    rig_batch(asks, count);
    note_step("batch", asks);
    model_batch(&target->model, asks, count);
}

static void repeat_id(struct target *target)
{
    struct ask ask = some_ask(target);
    ask.id_is_new = false;
    ask = new_request(target, ask, below(SERVING_INSTANCES));
    send_acquire(target, &ask);
}

static void resume(struct target *target)
{
    size_t known = target->ask_count < RECENT_ASKS ? target->ask_count : RECENT_ASKS;
    send_acquire(target, &target->recent[below(known)]);
}

static void release(struct target *target)
{
    struct ask ask = some_ask(target);
    ask.instance = below(SERVING_INSTANCES);
    ask.releases = true;
    rig_batch(&ask, 1);
    note_step("release", &ask);
    model_batch(&target->model, &ask, 1);
}

static void renew(struct target *target)
{
    struct ask ask = some_ask(target);
    int64_t watched_fence = below(2) ? some_fence(target, &ask) : 0;
    if (!watched_fence) {
        ask.instance = below(SERVING_INSTANCES);
        ask.ticket = ++last_ticket;
        ask.ttl_ms = ONE_OF(0, 0, 100, 5000);
        ask.resumed_from_ms = 0;
    }
    rig_renew(ask.instance, ask.id, ask.ticket, ask.ttl_ms, watched_fence);
    note_step(watched_fence ? "watchdog" : "renew", &ask);
    model_renew(&target->model, &ask, watched_fence);
}

static void hang_up(struct target *target)
{
    struct ask ask = some_ask(target);
    bool even_adopted = below(2);
    rig_abandon(ask.instance, ask.id, ask.ticket, even_adopted);
    note_step("abandon", &ask);
    model_abandon(&target->model, &ask, even_adopted);
}

static void end_many(struct target *target)
{
    struct ask ask = some_ask(target);
    ask.instance = below(SERVING_INSTANCES);
    int64_t fence = ask.caller && below(2) ? 0 : some_fence(target, &ask);
    if (fence) {
        rig_break(ask.instance, fence);
    } else {
        rig_release_caller(ask.instance, ask.caller);
    }
    note_step(fence ? "break" : "release caller", &ask);
    model_end(&target->model, ask.instance, fence, ask.caller);
}

static void configure(struct target *target, int64_t limit, bool only_create)
{
    int instance = below(SERVING_INSTANCES);
    rig_configure(instance, limit, only_create);
    note_step("configure", &(struct ask){.instance = instance, .permits = limit});
    model_configure(&target->model, instance, limit, only_create);
}

static void resize(struct target *target)
{
    if (rig.name[0] == LEASE_SEMAPHORE) {
        int64_t limit = ONE_OF(0, 0, 0, 1, 2, 4, 6);
        configure(target, limit, below(5) == 0);
    }
}

static void poll_queue(struct target *target)
{
    struct ask ask = some_ask(target);
    ask.id *= below(4) != 0;
    rig_poll(ask.instance, ask.id, ask.ticket);
    note_step("poll", &ask);
    model_poll(&target->model, &ask);
}

static void inspect(struct target *target)
{
    rig_inspect(0);
    note_step("inspect", &(struct ask){0});
    model_inspect(&target->model);
    if (strcmp(rig.word, "stale") == 0) {
        tidy_through(target, below(RIG_INSTANCES));
    }
}

/* Sums of these land on the ends of leases and offers, and a millisecond short of them. */
static void pass_time(struct target *target)
{
    (void)target;
    rig.now_ms += below(40) ? ONE_OF(1, 99, 100, 100, 900, 1000, 1500, 2999) : 30000;
}

static void (*const actions[])(struct target *) = {
    acquire,    acquire,    acquire,    acquire, acquire,   acquire,   repeat_id, resume,
    release,    release,    release,    renew,   renew,     hang_up,   end_many,  resize,
    poll_queue, poll_queue, poll_queue, inspect, pass_time, pass_time, batch,     batch,
};

/* With every instance gone, a sweep that comes by now and then must remove everything. */
static void wind_down(struct target *target)
{
    rig.name = target->model.name;
    for (int sweep = 0; sweep <= RIG_INSTANCES && !rig.fault; sweep++) {
        rig.now_ms += RIG_NOTICE_MS;
        tidy_through(target, SERVING_INSTANCES);
    }
    if (target->model.configured) {
        configure(target, 0, false);
    }
}

static void run_seed(long seed)
{
    rig_wipe();
    rig.collects_faults = true;
    memcpy(random_state, (unsigned short[]){1, (unsigned short)seed, (unsigned short)(seed >> 16)},
           sizeof random_state);
    last_ticket = 0;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        targets[i] = (struct target){.model = {.name = names[i], .limit = 1}};
    }
    for (int step = 0; step < STEPS && !rig.fault; step++) {
        struct target *target = &targets[ONE_OF(0, 0, 0, 1, 2, 2, 2)];
        rig.name = target->model.name;
        (target->ask_count ? actions[below(COUNT_OF(actions))] : acquire)(target);
    }
    for (size_t i = 0; i < COUNT_OF(names) && !rig.fault; i++) {
        wind_down(&targets[i]);
    }
    rig_expect_nothing_left();
}

static const char *last_steps(void)
{
    const char *text = "";
    for (size_t i = 0; i < SHOWN_STEPS; i++) {
        text = textf("%s\n  %s", text, trace[(step_count + i) % SHOWN_STEPS]);
    }
    return text;
}

TEST(random_operations_agree_with_the_model, .timeout_s = 300)
{
    const char *given = getenv("HOLDFAST_TEST_SEED");
    long first = given ? strtol(given, NULL, 10) : 1;
    for (long seed = first; seed < first + SEEDS; seed++) {
        run_seed(seed);
        require(!rig.fault, "seed %ld: %s, after%s", seed, rig.fault, last_steps());
    }
}

static const char *const broken_rules[][2] = {
    {"r.permits <= lock.limit", "r.permits <= 1 + lock.limit"},
    {"r.mode == 1 and lock.shared == 1", "r.mode == 1"},
    {"lock.queued == 0 and fits(request)", "fits(request)"},
    {"string.sub(lock.owner, 9) == r.caller", "lock.owner ~= ''"},
    {"counter + 1, restored + 1", "restored + 1"},
    {"r.expires = now + r.ttl", "r.expires = r.expires + r.ttl"},
    {"r.ticket == ticket and r.adopted", "r.adopted"},
    {"hint(r.instance, 'poll', 0)", ""},
    {"lock.shrunk = limit < lock.limit", "lock.shrunk = false"},
    {"if remove[1] then", "if remove[3] then"},
};

TEST(the_model_notices_a_broken_rule, .rounds = COUNT_OF(broken_rules), .timeout_s = 300)
{
    rig_break_scripts(broken_rules[_i][0], broken_rules[_i][1]);
    for (long seed = 1; seed <= SEEDS && !rig.fault; seed++) {
        run_seed(seed);
    }
    require(rig.fault, "it passed without `%s`", broken_rules[_i][0]);
    expect_lacks(rig.fault, "a script failed");
}
