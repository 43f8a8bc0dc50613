#include "tests/store/model.h"

#include "store/redis/pack.h"
#include "tests/store/model_rules.h"

struct entry *model_find(struct model *model, int id)
{
    for (size_t i = 0; i < model->count; i++) {
        if (model->entries[i].state != RECORD_NOTICE && model->entries[i].ask.id == id) {
            return &model->entries[i];
        }
    }
    return NULL;
}

static bool is_owner(const struct entry *entry, const struct ask *ask)
{
    return entry->ask.instance == ask->instance && entry->ask.ticket == ask->ticket;
}

static bool is_live(const struct entry *entry)
{
    return entry->state == RECORD_HELD && entry->expires_ms > rig.now_ms;
}

static int64_t birth_ms(const struct ask *ask)
{
    return ask->resumed_from_ms ? ask->resumed_from_ms : rig.now_ms;
}

static void end(struct model *model, struct entry *entry, const char *word)
{
    rules_tell(model, entry, word);
    rules_remove(model, entry);
}

static void hand_over(struct model *model, struct entry *entry, const struct ask *ask)
{
    if (!is_owner(entry, ask)) {
        rules_tell(model, entry, "moved");
        entry->ask.instance = ask->instance;
        entry->ask.ticket = ask->ticket;
        entry->born_ms = birth_ms(ask);
        entry->adopted = entry->state == RECORD_HELD;
    }
}

static const char *with_fence(const struct entry *entry, const char *word)
{
    rig_expect(rig.number == entry->fence, "%s comes with another fence", word);
    return word;
}

static const char *acquire_again(struct model *model, struct entry *entry, const struct ask *ask)
{
    if (entry->ask.ttl_ms != ask->ttl_ms || entry->ask.permits != ask->permits ||
        entry->ask.mode != ask->mode || entry->ask.caller != ask->caller) {
        return "lease_id_in_use";
    }
    if (!is_owner(entry, ask) && entry->born_ms > birth_ms(ask)) {
        return "moved";
    }
    hand_over(model, entry, ask);
    if (entry->state == RECORD_HELD) {
        entry->ttl_ms = ask->ttl_ms;
        entry->expires_ms = rig.now_ms + ask->ttl_ms;
        return with_fence(entry, entry->adopted ? "held" : "granted");
    }
    if (entry->state == RECORD_OFFERED) {
        rules_grant(model, entry);
        return with_fence(entry, "granted");
    }
    if (ask->wait) {
        return "queued";
    }
    rules_remove(model, entry);
    rules_settle(model, false);
    return "busy";
}

static const char *check_limit(struct model *model, const struct ask *ask)
{
    if (!model->configured && !rules_is_in_use(model)) {
        model->limit = ask->limit;
    }
    if (model->limit == 0) {
        return "no_semaphore";
    }
    if (!model->configured && ask->limit && ask->limit != model->limit) {
        return "limit_mismatch";
    }
    return ask->permits > model->limit ? "exceeds_limit" : NULL;
}

static const char *acquire(struct model *model, const struct ask *ask)
{
    for (size_t i = 0; i < model->count; i++) {
        const char *notice = model->entries[i].notice;
        if (notice && is_owner(&model->entries[i], ask)) {
            rules_remove(model, &model->entries[i]);
            return notice;
        }
    }
    struct entry *entry = model_find(model, ask->id);
    if (entry) {
        return acquire_again(model, entry, ask);
    }
    const char *refusal = model->name[0] == LEASE_SEMAPHORE ? check_limit(model, ask) : NULL;
    bool joins = rules_reentered(model, ask);
    bool is_free = rules_count(model, RECORD_WAITING) == 0 && rules_fits(model, ask);
    if (refusal || !(joins || is_free || ask->wait)) {
        return refusal ? refusal : "busy";
    }
    entry = rules_add(model, (struct entry){.ask = *ask,
                                            .state = RECORD_WAITING,
                                            .born_ms = birth_ms(ask),
                                            .ttl_ms = ask->ttl_ms});
    if (!joins && !is_free) {
        return "queued";
    }
    rules_grant(model, entry);
    return with_fence(entry, joins ? "joined" : "granted");
}

static const char *release(struct model *model, int id)
{
    struct entry *entry = model_find(model, id);
    if (!entry || (entry->state == RECORD_HELD && !is_live(entry))) {
        return "not_held";
    }
    end(model, entry, entry->state == RECORD_HELD ? "released" : "cancelled");
    return "ok";
}

static void expect_answer(size_t index, const char *word)
{
    rig_expect(strcmp(rig.answers[index].word, word) == 0, "answer %zu is %s, not %s", index,
               rig.answers[index].word, word);
}

void model_batch(struct model *model, const struct ask *asks, size_t count)
{
    rules_begin(asks->instance);
    rules_spare(asks->releases ? 0 : asks->id);
    bool was_idle_lock = model->count == 0 && model->name[0] == LEASE_LOCK;
    for (size_t i = 0; i < count; i++) {
        if (asks[i].releases) {
            expect_answer(i, release(model, asks[i].id));
        }
    }
    rules_settle(model, false);
    for (size_t i = 0; i < count; i++) {
        struct ask ask = asks[i];
        /* A request that finds its lock idle counts as new, however often it was sent before. */
        ask.resumed_from_ms *= !was_idle_lock;
        rig.number = rig.answers[i].number;
        if (!ask.releases) {
            expect_answer(i, acquire(model, &ask));
        }
    }
    rules_finish(model, rig.word);
}

static const char *renew(struct model *model, const struct ask *ask, int64_t watched_fence)
{
    struct entry *entry = model_find(model, ask->id);
    if (!entry || !is_live(entry) || (watched_fence && watched_fence != entry->fence)) {
        return "not_held";
    }
    if (watched_fence && !is_owner(entry, ask)) {
        return "moved";
    }
    hand_over(model, entry, ask);
    entry->ttl_ms = ask->ttl_ms ? ask->ttl_ms : entry->ttl_ms;
    entry->expires_ms = rig.now_ms + entry->ttl_ms;
    return with_fence(entry, "held");
}

void model_renew(struct model *model, const struct ask *ask, int64_t watched_fence)
{
    rules_begin(ask->instance);
    rules_finish(model, renew(model, ask, watched_fence));
}

void model_abandon(struct model *model, const struct ask *ask, bool even_adopted)
{
    rules_begin(ask->instance);
    struct entry *entry = model_find(model, ask->id);
    if (entry && is_owner(entry, ask) && (even_adopted || !entry->adopted)) {
        rules_remove(model, entry);
    }
    rules_settle(model, false);
    rules_finish(model, "ok");
}

void model_end(struct model *model, int instance, int64_t fence, char caller)
{
    rules_begin(instance);
    int64_t ended = 0;
    for (size_t i = model->count; i--;) {
        struct entry *entry = &model->entries[i];
        if (is_live(entry) && (fence ? entry->fence == fence : entry->ask.caller == caller)) {
            end(model, entry, fence ? "broken" : "released");
            ended++;
        }
    }
    rules_settle(model, false);
    rig_expect(!ended || rig.number == ended, "it counts %lld ended leases, not %lld",
               (long long)rig.number, (long long)ended);
    rules_finish(model, ended ? "ok" : "not_held");
}

static const char *remove_semaphore(struct model *model)
{
    rules_settle(model, false);
    if (rules_is_in_use(model)) {
        return "in_use";
    }
    bool existed = model->configured;
    model->configured = false;
    return existed ? "ok" : "no_semaphore";
}

static const char *resize(struct model *model, int64_t limit, bool only_create)
{
    bool existed = model->configured;
    if (existed && only_create) {
        return "already_exists";
    }
    model->configured = true;
    model->limit = limit;
    for (size_t i = model->count; i--;) {
        struct entry *entry = &model->entries[i];
        if (entry->state == RECORD_WAITING && entry->ask.permits > limit) {
            end(model, entry, "exceeds_limit");
        }
    }
    rules_settle(model, false);
    return existed ? "ok" : "created";
}

void model_configure(struct model *model, int instance, int64_t limit, bool only_create)
{
    rules_begin(instance);
    rules_finish(model, limit ? resize(model, limit, only_create) : remove_semaphore(model));
}

void model_poll(struct model *model, const struct ask *oldest)
{
    rules_begin(oldest->instance);
    const struct entry *asked = model_find(model, oldest->id);
    bool in_place = asked && asked->state != RECORD_HELD && is_owner(asked, oldest);
    bool had_mail = false;
    for (size_t i = 0; i < model->count; i++) {
        struct entry *entry = &model->entries[i];
        if (entry->ask.instance == oldest->instance && entry->state == RECORD_OFFERED) {
            had_mail = true;
            rules_grant(model, entry);
            rules_tell(model, entry, "granted");
        } else if (entry->ask.instance == oldest->instance && entry->state == RECORD_NOTICE) {
            had_mail = true;
            end(model, entry, entry->notice);
            i--;
        }
    }
    model->polled_ms[oldest->instance] = rig.now_ms;
    rules_settle(model, !had_mail);
    rules_finish(model, in_place || !oldest->id ? "ok" : "lapsed");
}

void model_tidy(struct model *model, int instance)
{
    rules_begin(instance);
    rules_settle(model, true);
    rules_finish(model, "ok");
}

void model_inspect(const struct model *model)
{
    struct model live = *model;
    rules_expire(&live);
    if (strcmp(rig.word, "stale") == 0) {
        rig_expect(live.count < model->count, "nothing has expired, yet the figures are stale");
        return;
    }
    struct slice packed = buffer_slice(&rig.payload);
    unpack_number(&packed);
    int64_t holding = unpack_number(&packed);
    int64_t waiting = unpack_number(&packed);
    int64_t shown = 0;
    for (int64_t last_fence = 0; packed.size; shown++) {
        int64_t fence = unpack_number(&packed);
        rig_expect(fence >= last_fence, "holders are not shown in fence order");
        last_fence = fence;
        unpack_bytes(&packed, 2 * sizeof(double));
        unpack_text(&packed);
    }
    rig_expect(holding == rules_count(&live, RECORD_HELD) && shown == holding &&
                   waiting ==
                       rules_count(&live, RECORD_WAITING) + rules_count(&live, RECORD_OFFERED),
               "an inspection miscounts holders or waiters");
    rig_expect(rig.limit == (live.configured || rules_is_in_use(&live) ? live.limit : 0),
               "an inspection shows another limit");
}
