/*
 * The life of a script call.
 *
 *   submitted -> parked <-> in a lane's backlog -> gathered -> sent -> unconfirmed -> finished
 *
 * It is parked while its slot has no usable primary, and after an error that asks for a retry. Its
 * deadline finishes it wherever it is; one that is in flight then stays allocated until its reply
 * or the end of its connection.
 */
#pragma once

#include "store/redis/client.h"

enum {
    CALL_RETRY_MS = 20
};

#define CALL_NO_ANSWER "Redis did not answer within --redis-timeout."

/* Values of `retry_at_ms` for a call that is not to be tried again. */
#define CALL_FAILS_AT_ONCE INT64_MAX
#define CALL_FAILS_AT_DEADLINE (INT64_MAX - 1)

struct call {
    TAILQ_ENTRY(call) by_deadline;
    TAILQ_ENTRY(call) in_line;
    struct call_list *line; /* the list that in_line belongs to, or NULL while in flight */
    struct redis *redis;
    struct script *script;
    int slot;
    size_t key_count, argument_count;
    struct buffer words;              /* the keys and arguments, ready to send */
    size_t keys_end, arguments_start; /* in `words`; a batch's key lies between */
    call_cb *done;                    /* NULL once finished */
    void *context;

    int64_t submitted_ms, routed_ms, sent_us, retry_at_ms;
    enum call_pace pace;
    bool may_have_run;
    bool troubled;          /* Redis has answered it with an error */
    struct status obstacle; /* what to answer if it gets no further */

    struct lane *gathered_on;
    struct lane *lane; /* that it was sent on */
    struct call *next_in_batch;
    redisReply *reply; /* while unconfirmed */
    uint64_t number;
    int64_t acks_when_sent;
};

void call_lists_init(struct redis *redis);

/* Finishes the call with the reply that it holds. */
void call_succeed(struct call *call);

/* The call may have run, and its answer is lost or not to be trusted. */
void call_lose(struct call *call, const char *why);

/* Finishes the call with its obstacle. */
void call_fail(struct call *call);

/* Sends it, or has it wait. */
void call_route(struct call *call, int64_t now_us);

/* A NULL detail stands for "the slot has no usable primary". */
void call_park(struct call *call, enum outcome outcome, const char *detail, int64_t retry_at_ms);

void call_join_line(struct call *call, struct call_list *line);
void call_leave_line(struct call *call);
void call_retry_parked(struct redis *redis);
void call_fail_all(struct redis *redis);
int64_t call_oldest_age_ms(const struct redis *redis, int64_t now_ms);
