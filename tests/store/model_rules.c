#include "tests/store/model_rules.h"

#include <stdio.h>

static int acting, spared_id;
static struct notes due_events, due_hints;

void rules_begin(int instance)
{
    acting = instance;
    spared_id = 0;
    due_events.count = due_hints.count = 0;
}

void rules_spare(int id)
{
    spared_id = id;
}

int64_t rules_count(const struct model *model, enum record_state state)
{
    int64_t count = 0;
    for (size_t i = 0; i < model->count; i++) {
        count += model->entries[i].state == state;
    }
    return count;
}

bool rules_is_in_use(const struct model *model)
{
    return rules_count(model, RECORD_NOTICE) < (int64_t)model->count;
}

const struct entry *rules_reentered(const struct model *model, const struct ask *ask)
{
    for (size_t i = 0; i < model->count && ask->mode == LEASE_REENTRANT; i++) {
        const struct entry *entry = &model->entries[i];
        if (entry->state == RECORD_HELD && entry->ask.mode != LEASE_SHARED &&
            entry->ask.caller == ask->caller) {
            return entry;
        }
    }
    return NULL;
}

bool rules_fits(const struct model *model, const struct ask *ask)
{
    int64_t used = 0;
    bool all_shared = ask->mode == LEASE_SHARED;
    for (size_t i = 0; i < model->count; i++) {
        const struct entry *entry = &model->entries[i];
        if (entry->state == RECORD_HELD || entry->state == RECORD_OFFERED) {
            used += entry->ask.permits;
            all_shared &= entry->ask.mode == LEASE_SHARED;
        }
    }
    return all_shared || used + ask->permits <= model->limit;
}

struct entry *rules_add(struct model *model, struct entry entry)
{
    require(model->count < MODEL_MOST_ENTRIES, "the model is full");
    model->entries[model->count] = entry;
    return &model->entries[model->count++];
}

void rules_remove(struct model *model, struct entry *entry)
{
    model->count--;
    memmove(entry, entry + 1, (size_t)(model->entries + model->count - entry) * sizeof *entry);
}

void rules_grant(struct model *model, struct entry *entry)
{
    const struct entry *reentered = rules_reentered(model, &entry->ask);
    const struct stored_record *record = stored_find(&rig.stored, entry->ask.id);
    entry->fence = reentered ? reentered->fence : record ? record->order : 0;
    if (!reentered) {
        rig_expect(entry->fence > model->last_fence && entry->fence < INT64_C(1) << 53,
                   "lease %d has no fence above the last", entry->ask.id);
        model->last_fence = entry->fence;
    }
    entry->state = RECORD_HELD;
    entry->expires_ms = rig.now_ms + entry->ttl_ms;
}

static void owe(struct notes *notes, int instance, const char *word, int64_t ticket, int64_t fence)
{
    struct note *note = &notes->items[notes->count++];
    *note = (struct note){.instance = instance, .ticket = ticket, .fence = fence};
    snprintf(note->word, sizeof note->word, "%s", word);
}

void rules_tell(struct model *model, const struct entry *entry, const char *word)
{
    const struct ask *ask = &entry->ask;
    if (ask->instance == acting) {
        owe(&due_events, acting, word, ask->ticket, entry->fence);
    } else if (entry->state == RECORD_HELD) {
        owe(&due_hints, ask->instance, word, ask->ticket, 0);
    } else {
        owe(&due_hints, ask->instance, "poll", 0, 0);
        rules_add(model, (struct entry){.ask = {.instance = ask->instance, .ticket = ask->ticket},
                                        .state = RECORD_NOTICE,
                                        .expires_ms = rig.now_ms + RIG_NOTICE_MS,
                                        .notice = word});
    }
}

static bool is_silent(const struct model *model, const struct entry *entry)
{
    return rig.now_ms - model->polled_ms[entry->ask.instance] >= RIG_LAPSE_MS;
}

bool model_is_unsure_of(const struct model *model, const struct entry *entry)
{
    return entry->state == RECORD_WAITING &&
           (is_silent(model, entry) || entry->ask.mode == LEASE_REENTRANT);
}

void rules_expire(struct model *model)
{
    for (size_t i = model->count; i--;) {
        struct entry *entry = &model->entries[i];
        if (entry->state != RECORD_WAITING && entry->expires_ms <= rig.now_ms) {
            rules_remove(model, entry);
        }
    }
}

static struct entry *head_of(struct model *model)
{
    for (size_t i = 0; i < model->count; i++) {
        if (model->entries[i].state == RECORD_WAITING) {
            return &model->entries[i];
        }
    }
    return NULL;
}

void rules_settle(struct model *model, bool thorough)
{
    rules_expire(model);
    for (struct entry *head = NULL; (head = head_of(model));) {
        const struct stored_record *record = stored_find(&rig.stored, head->ask.id);
        bool served = record && record->state != RECORD_WAITING;
        bool dropped = !record && head->ask.id != spared_id;
        if (dropped && head->ask.instance != acting && is_silent(model, head)) {
            rules_remove(model, head);
        } else if (!rules_fits(model, &head->ask) &&
                   !(rules_reentered(model, &head->ask) && (thorough || served))) {
            return;
        } else if (head->ask.instance == acting) {
            rules_grant(model, head);
            rules_tell(model, head, "granted");
        } else {
            head->state = RECORD_OFFERED;
            head->expires_ms = rig.now_ms + RIG_LAPSE_MS;
            owe(&due_hints, head->ask.instance, "poll", 0, 0);
        }
    }
}

static void compare_notes(void)
{
    rig_expect(rig.events.count == due_events.count, "the reply has %zu events, not %zu",
               rig.events.count, due_events.count);
    for (size_t i = 0; i < due_events.count; i++) {
        const struct note *due = &due_events.items[i];
        const struct note *event = notes_find(&rig.events, acting, due->word, due->ticket);
        rig_expect(event && (strcmp(due->word, "granted") != 0 || event->fence == due->fence),
                   "the event %s is missing, or has another fence", due->word);
    }
    for (size_t i = 0; i < due_hints.count; i++) {
        const struct note *due = &due_hints.items[i];
        rig_expect(notes_find(&rig.hints, due->instance, due->word, due->ticket),
                   "instance %d was not sent the hint %s", due->instance, due->word);
    }
    /* One poll too many does no harm. */
    for (size_t i = 0; i < rig.hints.count; i++) {
        const struct note *hint = &rig.hints.items[i];
        rig_expect(strcmp(hint->word, "poll") == 0 ||
                       notes_find(&due_hints, hint->instance, hint->word, hint->ticket),
                   "instance %d was wrongly sent the hint %s", hint->instance, hint->word);
    }
}

static void compare_records(const struct model *model)
{
    for (enum record_state state = RECORD_HELD; state <= RECORD_NOTICE; state++) {
        rig_expect(rig.stored.in_state[state] == rules_count(model, state),
                   "%lld records are in state %d, not %lld", (long long)rig.stored.in_state[state],
                   state, (long long)rules_count(model, state));
    }
    int64_t last_place = 0;
    for (size_t i = 0; i < model->count; i++) {
        const struct entry *entry = &model->entries[i];
        int id = entry->ask.id;
        const struct stored_record *record = stored_find(&rig.stored, id);
        if (entry->state == RECORD_NOTICE) {
            continue;
        }
        if (!record || record->state != entry->state || record->ticket != entry->ask.ticket ||
            record->instance != entry->ask.instance) {
            rig_fail(HERE, textf("lease %d is gone, or has another state or owner", id));
        } else if (entry->state == RECORD_WAITING) {
            rig_expect(record->order > last_place, "lease %d has overtaken", id);
            last_place = record->order;
        } else {
            rig_expect(record->expires_ms == entry->expires_ms, "lease %d ends at another time",
                       id);
            rig_expect(entry->state != RECORD_HELD || record->order == entry->fence,
                       "lease %d has another fence", id);
        }
    }
}

/* Expiry sends no hint, so waiters depend on their instance polling in time. */
static void compare_wake(const struct model *model)
{
    for (size_t i = 0; i < model->count && rules_count(model, RECORD_WAITING); i++) {
        const struct entry *entry = &model->entries[i];
        bool in_time = rig.wake_ms <= 1 || rig.now_ms + rig.wake_ms <= entry->expires_ms;
        rig_expect(entry->state == RECORD_WAITING || (rig.wake_ms >= 0 && in_time),
                   "waiters would sleep through the end of lease %d", entry->ask.id);
    }
}

void rules_finish(const struct model *model, const char *word)
{
    expect_word(rig.word, word);
    compare_records(model);
    compare_notes();
    compare_wake(model);
}
