/*
 * A pipelined connection that keeps itself up.
 *
 * Once started it connects, logs in, asks for INFO, and is then `ready`. It pings when idle. When
 * the link fails, or the oldest command outlasts the timeout, every pending command gets a NULL
 * reply, `lost` is called, and it connects again after a short pause.
 */
#pragma once

#include "store/redis/link.h"
#include "store/redis/reply.h"
#include "store/redis/settings.h"

struct connection;

/* Returns true to keep the reply, which it must then free. NULL: the connection was lost. */
typedef bool command_cb(void *context, redisReply *reply);

struct connection_handlers {
    void (*ready)(struct connection *connection, struct slice info);
    /* Also after each attempt that fails. `refusal`: only other settings can mend it. */
    void (*lost)(struct connection *connection, const char *why, bool refusal);
    /* For subscribers: returns whether the reply was a message, which answers no command. */
    bool (*pushed)(struct connection *connection, const redisReply *reply);
};

/* Shared by many connections, and outlives them. */
struct login {
    const struct redis_settings *settings;
    SSL_CTX *tls_context; /* or NULL */
    const char *user;     /* or NULL */
    const char *password; /* or NULL */
    int64_t database;
};

struct pending_command {
    command_cb *done;
    void *context;
    int64_t sent_ms;
};

struct connection {
    const struct connection_handlers *handlers;
    const struct login *login;
    struct link link;
    bool started, ready;
    bool silent; /* dropped for not answering, so what was sent may still arrive */
    redisReader *reader;
    struct pending_command *pending; /* a ring, whose capacity is a power of two */
    size_t first, count, capacity;
    int64_t heard_ms; /* when it last got a reply, or began connecting */
    int64_t pause_ms;
    struct timer flush, watch;
};

void connection_init(struct connection *connection, const struct connection_handlers *handlers,
                     const struct address *address, const struct login *login);
void connection_start(struct connection *connection);

/* Drops the link and connects again. Not from one of this connection's callbacks. */
void connection_restart(struct connection *connection, const char *why);

/* Like connection_restart, but stays down and holds no memory until it is started again. */
void connection_stop(struct connection *connection);

/* Sends the words up to a NULL. `done` may be NULL. */
void connection_send(struct connection *connection, const char *const *words, command_cb *done,
                     void *context);
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* To send a command in parts: add them to `link.output`, then call connection_expect. */
void command_add_header(struct buffer *out, size_t word_count);
void command_add_word(struct buffer *out, struct slice word);
void connection_expect(struct connection *connection, command_cb *done, void *context,
                       int64_t now_ms);
