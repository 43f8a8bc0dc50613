/*
 * The life of a script call.
 *
 *   submitted -> parked <-> in a lane's backlog -> sent -> unconfirmed -> finished
 *
 * It is parked while its slot has no usable primary, and after an error that asks for a retry. Its
 * deadline finishes it wherever it is; one that is in flight then stays allocated until its reply
 * or the end of its connection.
 */
#pragma once

#include "store/redis/client.h"

struct call {
    TAILQ_ENTRY(call) by_deadline;
    TAILQ_ENTRY(call) in_line;
    struct call_list *line; /* the list that in_line belongs to, or NULL while in flight */
    struct redis *redis;
    struct script *script;
    int slot;
    size_t key_count, word_count;
    struct buffer words; /* the keys and arguments, ready to send */
    call_cb *done;       /* NULL once finished */
    void *context;

    int64_t submitted_ms, sent_us, retry_at_ms;
    bool admitted;
    bool may_have_run;
    bool primary_only;
    struct status obstacle; /* what to answer if it gets no further */

    struct lane *lane;
    redisReply *reply; /* while unconfirmed */
    uint64_t number;
    int64_t acks_when_sent;
};

void call_lists_init(struct redis *redis);

/* Finishes the call with the reply that it holds. */
void call_succeed(struct call *call);

/* The call may have run, and its answer is lost or not to be trusted. */
void call_lose(struct call *call, const char *why);

void call_reroute_backlog(struct lane *lane);
void call_retry_parked(struct redis *redis);
void call_fail_all(struct redis *redis);
int64_t call_oldest_age_ms(const struct redis *redis, int64_t now_ms);
