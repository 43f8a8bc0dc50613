/* A session as scripts store and return it; see store/scripts/include/session.lua. */
#pragma once

#include "store/internal.h"
#include "store/sessions.h"

enum {
    TAG_SIZE = 8
};

/* Random, and new for each operation that creates a session or gives it a principal. */
struct tag {
    char bytes[TAG_SIZE];
};

enum session_state {
    SESSION_CREATING = 2,
    SESSION_ROTATING,
};

struct record {
    struct session session;
    struct tag tag; /* of its entry in the principal's index */
};

/* A call with the session's key added. */
struct call *record_call(struct store *store, struct script *script, const struct digest *key);

/* Adds the names and values of those to set, and then the names of those to remove. */
void record_add_attributes(struct call *call, const struct attribute *attributes, size_t count);

/* Adds the JSON object of these attributes. */
void record_render(struct buffer *out, const struct attribute *attributes, size_t count);

/* Adds a JSON object with the members of `object`, and then those attributes that are to be set. */
void record_render_with(struct buffer *out, struct slice object, const struct attribute *attributes,
                        size_t count);

/* Adds the meta of a session that has no data yet. */
void record_encode(struct buffer *out, const struct session *session, enum session_state state,
                   const struct tag *tag);

/* Reads a meta, and takes what follows it as the data. The result points into `packed`. */
struct record record_decode(struct slice packed);

/* The word that a script answered with instead of a session, or an absent slice. */
struct slice record_word(const struct call_result *result);

/* Reads a script's usual reply. `record` is filled only if there is a session in it. */
struct status record_read(const struct call_result *result, struct record *record);
