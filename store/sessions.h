/* Web sessions, each known only by the SHA-256 of its caller's identity. */
#pragma once

#include "base/crypto.h"
#include "store/store.h"

enum {
    SESSION_VERSION_SIZE = 16,
    SESSION_MAX_ATTRIBUTES = 10000,
};

struct attribute {
    struct slice name;  /* as a JSON string, written by text_add_json */
    struct slice value; /* JSON; empty in a merge to remove it */
};

struct session {
    struct slice version;                      /* SESSION_VERSION_SIZE opaque bytes */
    int64_t ttl_ms, max_age_ms, expires_in_ms; /* each may be DURATION_FOREVER */
    int64_t created_at_ms;                     /* since the Unix epoch, by Redis's clock */
    struct slice principal;                    /* empty for none */
    struct slice data;                         /* JSON, where the operation returns any */
};

/* `session` is NULL unless the outcome is OK, and after a logout. */
typedef void session_cb(void *context, struct status status, const struct session *session);

enum session_part {
    SESSION_ALL_DATA,
    SESSION_NO_DATA,
    SESSION_ATTRIBUTE, /* `data` is its value, or empty if there is none */
};

void session_read(struct store *store, const struct digest *key, bool touch, enum session_part part,
                  struct slice attribute, session_cb *done, void *context);

/* The values are those of store/scripts/session_write.lua. */
enum session_write_mode {
    SESSION_REPLACE = 1,
    SESSION_MERGE,
    SESSION_TOUCH, /* changes at most the ttl, and not the version */
};

/* The caller keeps this, and all that it points to, until the operation's callback. */
struct session_change {
    struct digest key;
    struct slice versions; /* proceed only if it has one of these; empty for any */
    enum session_write_mode mode;
    const struct attribute *attributes;
    size_t attribute_count;
    int64_t ttl_ms;         /* a write leaves it as it is for 0 */
    int64_t max_age_ms;     /* only for a new session */
    struct slice principal; /* empty for none; a write leaves it as it is if absent */
    bool return_data;
    struct digest new_key; /* only for a rotation */
};

void session_create(struct store *store, const struct session_change *change, session_cb *done,
                    void *context);
void session_write(struct store *store, const struct session_change *change, session_cb *done,
                   void *context);
void session_rotate(struct store *store, const struct session_change *change, session_cb *done,
                    void *context);

/* Succeeds also if there was no session. */
void session_delete(struct store *store, const struct session_change *change, session_cb *done,
                    void *context);

/* Calls `item` for at most `count` of the principal's sessions, without data, and then `done`. */
void principal_list(struct store *store, struct slice principal, const struct page_request *page,
                    session_cb *item, page_cb *done, void *context);

/* Deletes all the principal's sessions, also those being created or rotated, and counts them. */
void principal_logout(struct store *store, struct slice principal, store_done_cb *done,
                      void *context);
