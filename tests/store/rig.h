/*
 * Runs the embedded lease scripts in a real Redis, as any of a few pretend instances would.
 *
 * A few lines in front of each script replace TIME with `rig.now_ms`, so no test sleeps, and
 * collect what it publishes. After every script, the stored form is read back and checked.
 */
#pragma once

#include "store/leases.h"
#include "tests/store/stored.h"
#include "tests/support/support.h"

enum {
    RIG_INSTANCES = 4,
    RIG_LAPSE_MS = 3000,
    RIG_POLL_MS = 1500,
    RIG_NOTICE_MS = 60000,
    RIG_MOST_NOTES = 1024,
    RIG_WORD_SIZE = 20,
    RIG_MOST_BATCHED = 64,
};

/* One acquire or release. A zero ttl stands for 30 s, and zero permits for one. */
struct ask {
    int instance, id;
    int64_t ticket;
    int64_t ttl_ms, permits, limit;
    enum lease_mode mode;
    char caller; /* a letter, or 0 for none */
    bool wait, id_is_new;
    bool releases;           /* in a batch: only `instance` and `id` count */
    int64_t resumed_from_ms; /* when it was first sent, or 0 if this is the first time */
};

/* An event in a reply, or a hint to another instance. */
struct note {
    int instance;
    char word[RIG_WORD_SIZE];
    int64_t ticket;
    int64_t fence;
};

struct notes {
    struct note items[RIG_MOST_NOTES];
    size_t count;
};

extern struct rig {
    const char *name; /* "L..." for a lock, "S..." for a semaphore */
    int64_t now_ms;
    bool grace, retried, late;
    const char *fault; /* the first thing that went wrong; see rig_expect */
    bool collects_faults;

    /* What the last script answered and left. */
    struct answer {
        char word[RIG_WORD_SIZE]; /* of an error, its first word */
        int64_t number;
    } answers[RIG_MOST_BATCHED];
    const char *word; /* these two are the first answer's */
    int64_t number;
    int64_t wake_ms, limit;
    struct buffer payload;
    struct notes events, hints;
    struct stored stored;
} rig;

/* Starts a Redis, and a lock to work on. */
void rig_start(void);

/* Empties Redis, as a restart would. */
void rig_wipe(void);

/* From now on the scripts run with `replacement` wherever they have `original`. */
void rig_break_scripts(const char *original, const char *replacement);

/* Fails the test, or if the rig `collects_faults`, notes the first failure and goes on. */
#define rig_expect(condition, ...) ((condition) ? (void)0 : rig_fail(HERE, textf(__VA_ARGS__)))
void rig_fail(struct place place, const char *why);

#define expect_word(call, expected)                                                                \
    rig_expect(strcmp(call, expected) == 0, "the answer is %s, not %s", rig.word, expected)

/* Requires that Redis holds only what a used bucket always has. */
void rig_expect_nothing_left(void);

const struct note *notes_find(const struct notes *notes, int instance, const char *word,
                              int64_t ticket);

/* Each runs one script once, and returns `rig.word`. */
#define ACQUIRE(...) rig_acquire(&(struct ask){__VA_ARGS__})
const char *rig_batch(const struct ask *asks, size_t count); /* all of one instance */
const char *rig_acquire(const struct ask *ask);
const char *rig_restore(const struct ask *ask, int64_t fence, int64_t left_ms);
const char *rig_release(int instance, int id);
const char *rig_renew(int instance, int id, int64_t ticket, int64_t ttl_ms, int64_t watched_fence);
const char *rig_abandon(int instance, int id, int64_t ticket, bool even_adopted);
const char *rig_break(int instance, int64_t fence);
const char *rig_release_caller(int instance, char caller);
const char *rig_configure(int instance, int64_t limit, bool only_create);
const char *rig_poll(int instance, int oldest_id, int64_t oldest_ticket); /* id 0 for none */
const char *rig_tidy(int instance);
const char *rig_inspect(int instance);
