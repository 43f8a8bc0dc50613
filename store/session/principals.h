/*
 * The index of sessions by principal; see store/scripts/principal_index.lua.
 *
 * It may list too much, never too little. An entry is written before its session becomes usable and
 * removed after the session is gone. Expiry removes none, so a slow sweep does.
 */
#pragma once

#include "store/session/record.h"

#define PRINCIPALS_CONTENDED "Logouts or changes of principal kept interfering. Try again."

void principals_add(struct store *store, struct slice principal, const struct tag *tag,
                    const struct digest *key, call_cb *done, void *context);

/* Removes the entry of a session that is gone, if it had one, in the background. */
void principals_remove(struct store *store, const struct record *record, const struct digest *key);

/* Deletes the session if it has this tag, and then its entry, in the background. */
void principals_discard(struct store *store, struct slice principal, const struct tag *tag,
                        const struct digest *key);

/* The status of an operation whose preparing step failed: whatever that did, no client can see. */
static inline struct status principals_failure(const struct call_result *result)
{
    enum outcome outcome = result->status.outcome;
    return (struct status){outcome == OUTCOME_UNKNOWN ? OUTCOME_UNAVAILABLE : outcome,
                           result->status.detail};
}

void principals_sweep_start(struct store *store);

/* Once no call is under way. */
void principals_sweep_free(struct store *store);
