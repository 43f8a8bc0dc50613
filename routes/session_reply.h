/* Sessions in replies, and their versions in ETag and If-Match. */
#pragma once

#include "routes/request.h"
#include "store/sessions.h"

/* Adds the members of a session's JSON object, `data` among them if it has any. */
void session_reply_add_members(struct buffer *out, const struct session *session);

/* Adds a session's headers and returns true, or sends the problem and returns false. */
bool session_reply_begin(struct request *request, struct status status,
                         const struct session *session);

/* Adds the versions that If-Match allows: none for any. */
void session_reply_read_versions(const struct request *request, struct buffer *versions);
