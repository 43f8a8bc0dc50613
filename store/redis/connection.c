#include "store/redis/connection.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/metrics.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    /* hiredis moves what is left in its buffer after each reply, so it is fed in pieces. */
    FEED_SIZE = 8 * 1024,
    FIRST_PAUSE_MS = 10,
    LONGEST_PAUSE_MS = 200,
};

static void add_length(struct buffer *out, char kind, size_t length)
{
    buffer_add_char(out, kind);
    buffer_add_integer(out, (int64_t)length);
    buffer_add_text(out, "\r\n");
}

void command_add_header(struct buffer *out, size_t word_count)
{
    add_length(out, '*', word_count);
}

void command_add_word(struct buffer *out, struct slice word)
{
    add_length(out, '$', word.size);
    buffer_add(out, word);
    buffer_add_text(out, "\r\n");
}

static struct pending_command *pending_at(struct connection *connection, size_t index)
{
    return &connection->pending[(connection->first + index) & (connection->capacity - 1)];
}

static void grow_pending(struct connection *connection)
{
    size_t capacity = connection->capacity ? connection->capacity * 2 : 16;
    struct pending_command *grown = memory_alloc(capacity * sizeof *grown);
    for (size_t i = 0; i < connection->count; i++) {
        grown[i] = *pending_at(connection, i);
    }
    free(connection->pending);
    connection->pending = grown;
    connection->capacity = capacity;
    connection->first = 0;
}

static void flush_cb(struct timer *timer)
{
    link_flush(&CONTAINER_OF(timer, struct connection, flush)->link);
}

void connection_expect(struct connection *connection, command_cb *done, void *context,
                       int64_t now_ms)
{
    if (connection->count == connection->capacity) {
        grow_pending(connection);
    }
    *pending_at(connection, connection->count++) = (struct pending_command){done, context, now_ms};
    timer_defer(&connection->flush);
}

void connection_send(struct connection *connection, const char *const *words, command_cb *done,
                     void *context)
{
    size_t count = 0;
    while (words[count]) {
        count++;
    }
    command_add_header(&connection->link.output, count);
    for (size_t i = 0; i < count; i++) {
        command_add_word(&connection->link.output, slice_of(words[i]));
    }
    connection_expect(connection, done, context, clock_now_ms());
}

/* Returns whether the command's callback kept the reply. */
static bool answer_oldest(struct connection *connection, redisReply *reply)
{
    struct pending_command command = *pending_at(connection, 0);
    connection->first++;
    connection->count--;
    return command.done && command.done(command.context, reply);
}

static void drop(struct connection *connection, const char *why, bool refusal)
{
    metrics.redis_reconnects += connection->ready && connection->started;
    connection->ready = false;
    link_close(&connection->link);
    if (connection->reader) {
        redisReaderFree(connection->reader);
        connection->reader = NULL;
    }
    while (connection->count) {
        answer_oldest(connection, NULL);
    }
    timer_start(&connection->watch, connection->pause_ms);
    if (connection->pause_ms * 2 <= LONGEST_PAUSE_MS) {
        connection->pause_ms *= 2;
    }
    connection->handlers->lost(connection, why, refusal);
}

/* A server that is full or busy now may take us later; any other error is about our settings. */
static bool login_step_failed(struct connection *connection, const redisReply *reply,
                              const char *step)
{
    if (!reply_is_error(reply)) {
        return !reply;
    }
    bool passing = strstr(reply->str, "max number of clients") || strstr(reply->str, "LOADING") ||
                   slice_starts_with(reply_text(reply), "BUSY");
    /* Redis quotes the arguments of a command that it does not know, and one may be a password. */
    int shown = (int)strcspn(reply->str, "'`");
    shown -= shown && reply->str[shown - 1] == '.';
    char why[256];
    if (slice_starts_with(reply_text(reply), "NOAUTH")) {
        snprintf(why, sizeof why, "it needs a password, and none was given");
    } else {
        snprintf(why, sizeof why, "it refused %s: %.*s", passing ? "the connection" : step, shown,
                 reply->str);
    }
    drop(connection, why, !passing);
    return true;
}

static bool authenticated_cb(void *context, redisReply *reply)
{
    login_step_failed(context, reply, "the user name or password");
    return false;
}

static bool selected_cb(void *context, redisReply *reply)
{
    login_step_failed(context, reply, "the database number");
    return false;
}

static bool informed_cb(void *context, redisReply *reply)
{
    struct connection *connection = context;
    if (!login_step_failed(connection, reply, "INFO, which holdfast needs")) {
        connection->ready = true;
        connection->pause_ms = FIRST_PAUSE_MS;
        timer_defer(&connection->watch);
        connection->handlers->ready(connection, reply_text(reply));
    }
    return false;
}

static void opened_cb(struct link *link)
{
    struct connection *connection = CONTAINER_OF(link, struct connection, link);
    const struct login *login = connection->login;
    connection->reader = memory_check(redisReaderCreate());
    if (login->user || login->password) {
        const char *password = login->password ? login->password : "";
        connection_send(connection,
                        login->user ? WORDS("AUTH", login->user, password)
                                    : WORDS("AUTH", password),
                        authenticated_cb, connection);
    }
    if (login->database) {
        char database[24];
        snprintf(database, sizeof database, "%lld", (long long)login->database);
        connection_send(connection, WORDS("SELECT", database), selected_cb, connection);
    }
    connection_send(connection, WORDS("CLIENT", "SETNAME", login->settings->client_name), NULL,
                    NULL);
    connection_send(connection, WORDS("INFO"), informed_cb, connection);
}

static void dispatch(struct connection *connection, redisReply *reply)
{
    const struct connection_handlers *handlers = connection->handlers;
    bool pushed = handlers->pushed && handlers->pushed(connection, reply);
    bool kept = false;
    if (!pushed && connection->count) {
        kept = answer_oldest(connection, reply);
    } else if (!pushed) {
        drop(connection, "it sent a reply that nothing asked for", false);
    }
    if (!kept) {
        freeReplyObject(reply);
    }
}

static void dispatch_replies(struct connection *connection)
{
    while (connection->reader) {
        void *reply = NULL;
        if (redisReaderGetReply(connection->reader, &reply) != REDIS_OK) {
            drop(connection, "it does not speak Redis's protocol", false);
        }
        if (!reply) {
            return;
        }
        dispatch(connection, reply);
    }
}

static void received_cb(struct link *link, struct slice bytes)
{
    struct connection *connection = CONTAINER_OF(link, struct connection, link);
    if (connection->ready) {
        connection->heard_ms = clock_now_ms();
    }
    while (bytes.size && connection->reader) {
        size_t size = bytes.size < FEED_SIZE ? bytes.size : FEED_SIZE;
        redisReaderFeed(connection->reader, bytes.bytes, size);
        bytes = slice_skip(bytes, size);
        dispatch_replies(connection);
    }
}

static void failed_cb(struct link *link, const char *why, bool refusal)
{
    drop(CONTAINER_OF(link, struct connection, link), why, refusal);
}

/* Returns when to look again, or 0 if the server has been silent for too long. */
static int64_t watch_ready(struct connection *connection, int64_t now_ms)
{
    const struct redis_settings *settings = connection->login->settings;
    if (connection->count == 0 && now_ms >= connection->heard_ms + settings->ping_interval_ms) {
        connection_send(connection, WORDS("PING"), NULL, NULL);
    }
    int64_t sent_ms = connection->count ? pending_at(connection, 0)->sent_ms : now_ms;
    /* A server that is working through a long pipeline is slow, not dead. */
    int64_t silent_since_ms = sent_ms > connection->heard_ms ? sent_ms : connection->heard_ms;
    int64_t deadline_ms = silent_since_ms + settings->timeout_ms;
    if (now_ms >= deadline_ms) {
        return 0;
    }
    int64_t ping_ms =
        (connection->count ? now_ms : connection->heard_ms) + settings->ping_interval_ms;
    return ping_ms < deadline_ms ? ping_ms : deadline_ms;
}

static void watch_cb(struct timer *timer)
{
    struct connection *connection = CONTAINER_OF(timer, struct connection, watch);
    int64_t now_ms = clock_now_ms();
    if (connection->link.state == LINK_CLOSED) {
        connection->heard_ms = now_ms;
        link_open(&connection->link);
        timer_start(timer, connection->login->settings->connect_timeout_ms);
        return;
    }
    if (!connection->ready) {
        drop(connection, "it did not answer within --redis-connect-timeout", false);
        return;
    }
    int64_t next_ms = watch_ready(connection, now_ms);
    if (next_ms) {
        timer_start_at(timer, next_ms);
    } else {
        connection->silent = true;
        drop(connection, "it did not answer within --redis-timeout", false);
        connection->silent = false;
    }
}

void connection_init(struct connection *connection, const struct connection_handlers *handlers,
                     const struct address *address, const struct login *login)
{
    static const struct link_handlers link_handlers = {opened_cb, received_cb, failed_cb};
    *connection =
        (struct connection){.handlers = handlers, .login = login, .pause_ms = FIRST_PAUSE_MS};
    link_init(&connection->link, &link_handlers, address, login->tls_context);
    timer_init(&connection->flush, flush_cb);
    timer_init(&connection->watch, watch_cb);
}

void connection_start(struct connection *connection)
{
    if (!connection->started) {
        connection->started = true;
        timer_defer(&connection->watch);
    }
}

void connection_restart(struct connection *connection, const char *why)
{
    if (connection->ready) {
        drop(connection, why, false);
    }
}

void connection_stop(struct connection *connection)
{
    if (connection->started) {
        connection->started = false;
        drop(connection, "it is no longer used", false);
        timer_stop(&connection->flush);
        timer_stop(&connection->watch);
        free(connection->pending);
        connection->pending = NULL;
        connection->capacity = 0;
    }
}
