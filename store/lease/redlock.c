#include "store/lease/redlock.h"

#include "base/clock.h"
#include "base/crypto.h"
#include "base/memory.h"
#include "store/lease/queue.h"
#include "store/redis/pack.h"

#include <stdlib.h>

enum {
    RETRY_MS = 5,
    RETRY_JITTER_MS = 40,
};

struct vote {
    struct ballot *ballot;
    struct redis *redis;
    bool cast;
    bool followed_up;       /* an acquire's second step has been sent to this server */
    struct verdict verdict; /* its payload and detail are copies */
};

struct ballot {
    struct store *store;
    const struct ledger_script *script;
    char *name;
    verdict_cb *done;
    void *context;
    int64_t started_ms;
    size_t count, majority, cast, outstanding;
    bool reported;
    bool in_doubt; /* some server may have run the script without saying so */

    /* Acquiring. */
    struct redlock_claim claim; /* its id is a copy */
    struct verdict grant;       /* the fence to write back, once a majority has granted */
    bool failed;
    size_t refenced, unrefenced;

    struct vote votes[];
};

static struct ledger_script refence_script = {
    .script = {.file = "lease_refence.lua", .flags = SCRIPT_IDEMPOTENT | SCRIPT_URGENT}};

static struct ballot *ballot_new(struct store *store, const struct ledger_op *op, verdict_cb *done,
                                 void *context)
{
    size_t count = store->server_count - 1;
    struct ballot *ballot = memory_zeroed(sizeof *ballot + count * sizeof(struct vote));
    ballot->store = store;
    ballot->script = op->script;
    ballot->name = slice_dup(op->name);
    ballot->done = done;
    ballot->context = context;
    ballot->started_ms = clock_now_ms();
    ballot->count = ballot->outstanding = count;
    ballot->majority = count / 2 + 1;
    for (size_t i = 0; i < count; i++) {
        ballot->votes[i] = (struct vote){.ballot = ballot, .redis = store->servers[i + 1]};
    }
    return ballot;
}

static void ballot_send(struct ballot *ballot, const struct ledger_op *op, verdict_cb *voted)
{
    for (size_t i = 0; i < ballot->count; i++) {
        ledger_run_on(ballot->store, ballot->votes[i].redis, op, voted, &ballot->votes[i]);
    }
}

static void ballot_step_done(struct ballot *ballot)
{
    if (--ballot->outstanding) {
        return;
    }
    for (size_t i = 0; i < ballot->count; i++) {
        free((char *)ballot->votes[i].verdict.payload.bytes);
    }
    free((char *)ballot->claim.id.bytes);
    free(ballot->name);
    free(ballot);
}

static void record(struct vote *vote, const struct verdict *verdict)
{
    vote->cast = true;
    vote->verdict = *verdict;
    vote->verdict.payload.bytes = slice_dup(verdict->payload);
    vote->verdict.status.detail = NULL;
    vote->ballot->cast++;
    vote->ballot->in_doubt |= verdict->status.outcome == OUTCOME_UNKNOWN;
}

static struct verdict no_majority(bool may_have_changed)
{
    return (struct verdict){.word = WORD_PROBLEM,
                            .status = {may_have_changed ? OUTCOME_UNKNOWN : OUTCOME_UNAVAILABLE,
                                       "No majority of the RedLock servers answered."}};
}

static void report(struct ballot *ballot, struct verdict verdict, int64_t wake_ms)
{
    if (ballot->reported) {
        return;
    }
    ballot->reported = true;
    verdict.sent_ms = ballot->started_ms;
    if (ballot->done) {
        ballot->done(ballot->context, &verdict);
    }
    if (wake_ms >= 0) {
        queue_wake(ballot->store, slice_of(ballot->name), wake_ms);
    }
}

static bool is_answer(const struct vote *vote)
{
    return vote->cast && !outcome_is_failure(vote->verdict.status.outcome);
}

static bool is_grant(const struct vote *vote)
{
    enum word word = vote->verdict.word;
    return vote->cast && (word == WORD_GRANTED || word == WORD_JOINED || word == WORD_HELD);
}

static size_t count_where(const struct ballot *ballot, bool (*counts)(const struct vote *))
{
    size_t total = 0;
    for (size_t i = 0; i < ballot->count; i++) {
        total += counts(&ballot->votes[i]);
    }
    return total;
}

static size_t count_agreeing(const struct ballot *ballot, const struct verdict *verdict)
{
    size_t total = 0;
    for (size_t i = 0; i < ballot->count; i++) {
        const struct verdict *other = &ballot->votes[i].verdict;
        total += is_answer(&ballot->votes[i]) && other->word == verdict->word &&
                 other->status.outcome == verdict->status.outcome &&
                 other->number == verdict->number;
    }
    return total;
}

/*
 * Everyone has been heard, and no majority agrees: the lease is on some servers only. A release or
 * an inspection goes by those that know it. A renewal is refused only if it can never succeed.
 */
static struct verdict best_effort(const struct ballot *ballot)
{
    size_t answers = count_where(ballot, is_answer);
    size_t refusals = answers - count_where(ballot, is_grant);
    bool changes = !(ballot->script->script.flags & (SCRIPT_HARMLESS | SCRIPT_READS));
    struct verdict best = no_majority(changes && (answers || ballot->in_doubt));
    size_t best_score = 0;
    for (size_t i = 0; i < ballot->count; i++) {
        const struct vote *vote = &ballot->votes[i];
        const struct verdict *verdict = &vote->verdict;
        size_t score = 2 * count_agreeing(ballot, verdict) + (verdict->number > 0) +
                       (verdict->word == WORD_PROBLEM ? 0 : 2 * ballot->count);
        bool eligible = ballot->script->needs_majority
                            ? !is_grant(vote) && refusals > ballot->count - ballot->majority
                            : answers >= ballot->majority;
        if (is_answer(vote) && eligible && score > best_score) {
            best = *verdict;
            best_score = score;
        }
    }
    return best;
}

static void voted_cb(void *context, const struct verdict *verdict)
{
    struct vote *vote = context;
    struct ballot *ballot = vote->ballot;
    record(vote, verdict);
    /* After a release, a waiter here need not sit out its pause. */
    bool frees = !ballot->script->needs_majority && (ballot->script->script.flags & SCRIPT_URGENT);
    if (count_agreeing(ballot, verdict) >= ballot->majority) {
        report(ballot, *verdict, frees ? 0 : -1);
    } else if (ballot->cast == ballot->count) {
        report(ballot, best_effort(ballot), frees ? 0 : -1);
    }
    ballot_step_done(ballot);
}

void redlock_run(struct store *store, const struct ledger_op *op, verdict_cb *done, void *context)
{
    ballot_send(ballot_new(store, op, done, context), op, voted_cb);
}

static void refenced_cb(void *context, const struct verdict *verdict);

/* A server's second step waits for its answer to the first, so that it cannot overtake that. */
static void follow_up(struct vote *vote)
{
    struct ballot *ballot = vote->ballot;
    struct slice name = slice_of(ballot->name);
    bool may_hold = is_grant(vote) || vote->verdict.status.outcome == OUTCOME_UNKNOWN;
    if (!vote->cast || vote->followed_up) {
        return;
    }
    vote->followed_up = true;
    if (ballot->failed && may_hold) {
        ledger_abandon(ballot->store, vote->redis, name, ballot->claim.id, ballot->claim.ticket,
                       false, NULL, NULL);
    } else if (!ballot->failed && is_grant(vote)) {
        struct buffer options = {0};
        pack_number(&options, (int64_t)ballot->claim.ticket);
        pack_number(&options, ballot->grant.number);
        struct ledger_op op = {&refence_script, name, ballot->claim.id, buffer_slice(&options),
                               CALL_ADMITTED};
        ballot->outstanding++;
        ledger_run_on(ballot->store, vote->redis, &op, refenced_cb, vote);
        buffer_free(&options);
    } else {
        ballot->unrefenced++;
    }
}

static void follow_up_all(struct ballot *ballot)
{
    for (size_t i = 0; i < ballot->count; i++) {
        follow_up(&ballot->votes[i]);
    }
}

static void give_back(struct ballot *ballot, struct verdict verdict)
{
    ballot->failed = true;
    for (size_t i = 0; i < ballot->count; i++) {
        ballot->votes[i].followed_up = false;
    }
    follow_up_all(ballot);
    if (verdict.word == WORD_BUSY && ballot->claim.may_wait) {
        verdict = (struct verdict){.word = WORD_QUEUED};
    }
    report(ballot, verdict, RETRY_MS + crypto_random_below(RETRY_JITTER_MS));
}

static void check_refenced(struct ballot *ballot)
{
    if (ballot->refenced >= ballot->majority) {
        report(ballot, ballot->grant, 0);
    } else if (!ballot->failed && ballot->unrefenced > ballot->count - ballot->majority) {
        give_back(ballot, no_majority(true));
    }
}

static void refenced_cb(void *context, const struct verdict *verdict)
{
    struct ballot *ballot = ((struct vote *)context)->ballot;
    ballot->refenced += verdict->word == WORD_HELD;
    ballot->unrefenced += verdict->word != WORD_HELD;
    check_refenced(ballot);
    ballot_step_done(ballot);
}

/*
 * A fence that a majority had already stands. Otherwise the highest wins: any earlier grant wrote
 * its fence back to a majority, and one of those servers is among these.
 */
static struct verdict agree_on_grant(const struct ballot *ballot)
{
    struct verdict grant = {.word = WORD_GRANTED, .limit = 1};
    for (size_t i = 0; i < ballot->count; i++) {
        const struct verdict *verdict = &ballot->votes[i].verdict;
        if (!is_grant(&ballot->votes[i])) {
            continue;
        }
        if (verdict->word != WORD_GRANTED && count_agreeing(ballot, verdict) >= ballot->majority) {
            return *verdict;
        }
        grant.number = verdict->number > grant.number ? verdict->number : grant.number;
    }
    return grant;
}

static struct verdict agree_on_refusal(const struct ballot *ballot)
{
    if (count_where(ballot, is_answer) < ballot->majority) {
        return no_majority(ballot->in_doubt);
    }
    for (size_t i = 0; i < ballot->count; i++) {
        const struct verdict *verdict = &ballot->votes[i].verdict;
        if (!is_grant(&ballot->votes[i]) && count_agreeing(ballot, verdict) >= ballot->majority) {
            return *verdict;
        }
    }
    return (struct verdict){.word = WORD_BUSY};
}

static bool is_inherited(const struct vote *vote)
{
    return is_grant(vote) && vote->verdict.word != WORD_GRANTED;
}

static void decide_acquire(struct ballot *ballot)
{
    size_t grants = count_where(ballot, is_grant);
    size_t answers = count_where(ballot, is_answer);
    size_t inherited = count_where(ballot, is_inherited);
    size_t unheard = ballot->count - ballot->cast;
    /* Those not yet heard may complete a majority for a fence that is held already. */
    bool may_inherit = inherited && unheard && agree_on_grant(ballot).word == WORD_GRANTED;
    if (grants >= ballot->majority && !may_inherit) {
        ballot->grant = agree_on_grant(ballot);
        follow_up_all(ballot);
    } else if (grants + unheard < ballot->majority &&
               (answers >= ballot->majority || answers + unheard < ballot->majority)) {
        give_back(ballot, agree_on_refusal(ballot));
    }
}

static void acquired_cb(void *context, const struct verdict *verdict)
{
    struct vote *vote = context;
    struct ballot *ballot = vote->ballot;
    record(vote, verdict);
    if (ballot->failed || ballot->grant.number) {
        follow_up(vote);
        check_refenced(ballot);
    } else {
        decide_acquire(ballot);
    }
    ballot_step_done(ballot);
}

void redlock_acquire(struct store *store, const struct ledger_op *op,
                     const struct redlock_claim *claim, verdict_cb *done, void *context)
{
    struct ballot *ballot = ballot_new(store, op, done, context);
    ballot->claim = *claim;
    ballot->claim.id.bytes = slice_dup(claim->id);
    ballot_send(ballot, op, acquired_cb);
}
