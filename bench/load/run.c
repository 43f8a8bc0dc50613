#include "bench/load/run.h"

#include "base/clock.h"
#include "base/memory.h"
#include "bench/load/link.h"
#include "bench/load/referee.h"
#include "bench/load/reply.h"

#include <err.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

enum {
    MAX_EVENTS = 256,
    MAX_SETTING_UP = 64, /* within every server's listen backlog */
    POLL_MS = 100,
    NUMBER_DIGITS = 8,
    MAX_QUOTED = 600,
};

struct client {
    struct link link;
    const char *address;
    size_t step;
    bool awaiting;
    bool overtook;
    struct buffer request;
    struct slice unsent;
    struct buffer input;
    struct buffer values[VARIABLE_COUNT];
    int64_t cycle_started_us;
    int64_t step_started_us;
    struct referee *referee;
    struct referee own_referee;
    struct claim claim;
};

struct run {
    const struct plan *plan;
    struct tally *tally;
    struct client *clients;
    SSL_CTX *tls;
    int poller;
    int active;
    int64_t started;
    int64_t now_us;
    int64_t last_reply_us;
    int64_t measure_from_us;
    int64_t measure_until_us;
    struct referee shared_referee;
    struct client *releasing[MAX_EVENTS];
    size_t releasing_count;
};

static _Noreturn void client_fail(const struct run *run, const struct client *client,
                                  const char *reason)
{
    struct slice reply = buffer_slice(&client->input);
    reply.size = reply.size < MAX_QUOTED ? reply.size : MAX_QUOTED;
    errx(EXIT_FAILURE, "%s: %s\n%.*s", run->plan->steps[client->step].name, reason,
         SLICE_ARGS(reply));
}

/* A fixed width keeps every request the same size, and is valid base64 for etcd's names. */
static void value_set_number(struct buffer *value, int64_t number)
{
    value->size = 0;
    char *digits = buffer_extend(value, NUMBER_DIGITS);
    for (int i = NUMBER_DIGITS - 1; i >= 0; i--, number /= 10) {
        digits[i] = (char)('0' + number % 10);
    }
}

static bool run_is_measuring(const struct run *run)
{
    return run->now_us >= run->measure_from_us && run->now_us < run->measure_until_us;
}

static void client_send(struct run *run, struct client *client)
{
    const struct step *step = &run->plan->steps[client->step];
    if (step->grants) {
        referee_ask(client->referee, &client->claim);
    } else if (step->releases) {
        referee_release(client->referee, &client->claim);
    }
    if (!client->link.open) {
        link_open(&client->link, client->address, run->tls, run->poller);
    }
    client->awaiting = true;
    client->step_started_us = run->now_us;
    client->request.size = 0;
    plan_add_request(&client->request, step, client->values);
    client->unsent = link_send(&client->link, buffer_slice(&client->request));
}

static void client_start_cycle(struct run *run, struct client *client)
{
    if (run->now_us >= run->measure_until_us || run->started == run->plan->max_cycles) {
        run->active--;
        return;
    }
    value_set_number(&client->values[VARIABLE_CYCLE], run->started++);
    client->step = run->plan->setup_count;
    client->cycle_started_us = run->now_us;
    client->overtook = false;
    client_send(run, client);
}

static void client_finish_cycle(struct run *run, struct client *client)
{
    run->tally->finished++;
    if (run_is_measuring(run) && client->overtook) {
        run->tally->overtakes++;
    } else if (run_is_measuring(run)) {
        histogram_add(&run->tally->cycles, run->now_us - client->cycle_started_us);
    }
    client_start_cycle(run, client);
}

static void client_advance(struct run *run, struct client *client)
{
    const struct plan *plan = run->plan;
    if (run_is_measuring(run)) {
        histogram_add(&run->tally->steps[client->step], run->now_us - client->step_started_us);
    }
    if (client->step + 1 == plan->step_count) {
        client_finish_cycle(run, client);
    } else if (++client->step == plan->setup_count) {
        run->active--;
    } else if (plan->capacity && plan->steps[client->step].releases) {
        /* Hold on until this batch of replies is read: a release at once would hide an overlap. */
        run->releasing[run->releasing_count++] = client;
    } else {
        client_send(run, client);
    }
}

static void client_keep_values(const struct run *run, struct client *client,
                               const struct reply *reply)
{
    const struct slice *markers = run->plan->steps[client->step].markers;
    for (enum variable variable = 0; variable < VARIABLE_COUNT; variable++) {
        if (markers[variable].bytes) {
            struct slice value = reply_value_after(reply, markers[variable]);
            if (!value.size) {
                client_fail(run, client, "the reply lacks a value");
            }
            client->values[variable].size = 0;
            buffer_add(&client->values[variable], value);
        }
    }
}

static void client_judge_grant(const struct run *run, struct client *client)
{
    int64_t fence = REFEREE_NO_FENCE;
    if (run->plan->steps[client->step].markers[VARIABLE_FENCE].bytes &&
        !slice_to_integer(buffer_slice(&client->values[VARIABLE_FENCE]), &fence)) {
        client_fail(run, client, "the fence is not an integer");
    }
    enum verdict verdict = referee_grant(client->referee, &client->claim, fence);
    if (verdict == VERDICT_OVER_CAPACITY) {
        client_fail(run, client, "more holders than the name admits");
    } else if (verdict == VERDICT_STALE_FENCE) {
        client_fail(run, client, "the fence did not rise");
    }
    client->overtook = verdict == VERDICT_OVERTOOK;
}

/* Returns false if the request was refused, and the step allows that. */
static bool client_check(const struct run *run, struct client *client, const struct reply *reply)
{
    const struct step *step = &run->plan->steps[client->step];
    if (step->may_refuse && reply->status == 503 &&
        reply_contains(reply, slice_of("\"overloaded\""))) {
        if (step->grants) {
            referee_withdraw(client->referee, &client->claim);
        }
        return false;
    }
    if (reply->status != step->status || client->unsent.size) {
        client_fail(run, client, "unexpected status");
    }
    if (!reply_contains(reply, step->contains)) {
        client_fail(run, client, "unexpected body");
    }
    client_keep_values(run, client, reply);
    if (step->grants) {
        client_judge_grant(run, client);
    }
    return true;
}

static void client_take_reply(struct run *run, struct client *client, const struct reply *reply)
{
    run->last_reply_us = run->now_us = clock_now_us();
    bool served = client_check(run, client, reply);
    if (reply->closes || client->unsent.size || run->plan->reconnect) {
        link_close(&client->link);
    }
    client->awaiting = false;
    client->input.size = 0;
    if (served) {
        client_advance(run, client);
    } else {
        run->tally->refused += run_is_measuring(run);
        client_start_cycle(run, client);
    }
}

static void client_ready(struct run *run, struct client *client)
{
    bool connected = link_receive(&client->link, &client->input);
    if (!client->awaiting && !client->input.size && !connected) {
        link_close(&client->link); /* a server may drop an idle connection */
        return;
    }
    if (!connected) {
        client_fail(run, client, "the connection ended without a whole reply");
    }
    struct reply reply;
    enum reply_state state =
        reply_parse(&reply, &client->input, run->plan->steps[client->step].streams);
    if (state == REPLY_MALFORMED || (state == REPLY_WHOLE && !client->awaiting)) {
        client_fail(run, client, "not an HTTP reply to this request");
    } else if (state == REPLY_WHOLE) {
        client_take_reply(run, client, &reply);
    } else if (client->unsent.size) {
        client->unsent = link_send(&client->link, client->unsent);
    }
}

static void run_turn(struct run *run)
{
    struct epoll_event events[MAX_EVENTS];
    int count = epoll_wait(run->poller, events, MAX_EVENTS, POLL_MS);
    for (int i = 0; i < count; i++) {
        client_ready(run, CONTAINER_OF(events[i].data.ptr, struct client, link));
    }
    for (size_t i = 0; i < run->releasing_count; i++) {
        client_send(run, run->releasing[i]);
    }
    run->releasing_count = 0;
    if (count <= 0 && clock_now_us() - run->last_reply_us > run->plan->patience_ms * 1000) {
        errx(EXIT_FAILURE, "%d clients had no reply for %lld ms", run->active,
             run->plan->patience_ms);
    }
}

static void client_start(struct run *run, int index)
{
    const struct plan *plan = run->plan;
    struct client *client = &run->clients[index];
    client->address = plan->addresses[index % plan->address_count];
    referee_init(&client->own_referee, 1);
    client->referee = plan->capacity ? &run->shared_referee : &client->own_referee;
    value_set_number(&client->values[VARIABLE_CLIENT], index);
    value_set_number(&client->values[VARIABLE_GROUP], index % plan->groups);
    run->active++;
    client_send(run, client);
}

static void client_free(struct client *client)
{
    link_close(&client->link);
    buffer_free(&client->request);
    buffer_free(&client->input);
    for (enum variable variable = 0; variable < VARIABLE_COUNT; variable++) {
        buffer_free(&client->values[variable]);
    }
}

static void run_set_up(struct run *run)
{
    run->last_reply_us = clock_now_us();
    for (int next = 0; next < run->plan->connections || run->active;) {
        if (next < run->plan->connections && run->active < MAX_SETTING_UP) {
            client_start(run, next++);
        } else {
            run_turn(run);
        }
    }
}

static void run_cycles(struct run *run)
{
    const struct plan *plan = run->plan;
    run->measure_from_us = clock_now_us() + plan->warmup_ms * 1000;
    run->measure_until_us = run->measure_from_us + plan->duration_ms * 1000;
    run->active = plan->connections;
    for (int i = 0; i < plan->connections; i++) {
        run->now_us = clock_now_us();
        client_start_cycle(run, &run->clients[i]);
    }
    while (run->active) {
        run_turn(run);
    }
    int64_t end_us = run->now_us < run->measure_until_us ? run->now_us : run->measure_until_us;
    run->tally->measured_us = end_us - run->measure_from_us;
}

void run_plan(const struct plan *plan, struct tally *tally)
{
    struct run run = {
        .plan = plan,
        .tally = tally,
        .clients = memory_zeroed(plan->connections * sizeof(struct client)),
        .tls = plan->ca_file ? link_new_tls(plan->ca_file) : NULL,
        .poller = epoll_create1(0),
    };
    referee_init(&run.shared_referee, plan->capacity);
    run_set_up(&run);
    run_cycles(&run);
    tally->passed = run.shared_referee.passed;
    for (int i = 0; i < plan->connections; i++) {
        client_free(&run.clients[i]);
    }
    free(run.clients);
    SSL_CTX_free(run.tls);
    close(run.poller);
}
