/* Answering a request. After any function here that sends, the request may be gone. */
#pragma once

#include "routes/request.h"

#define REPLY_JSON "application/json"

void reply_add_header(struct request *request, const char *name, struct slice value);

/* Sends the body that has been built in `request->reply.body`. */
void reply_send(struct request *request, unsigned status, const char *content_type);

/* The same for a failure that has a body of another form than a problem's. */
void reply_send_as(struct request *request, unsigned status, const char *content_type,
                   enum outcome outcome);

/* Closes the JSON object that has been built, and sends it. */
void reply_end_object(struct request *request, unsigned status);

/* Sends 204, or the status's problem. */
void reply_done(struct request *request, struct status status);

/* Sends the status's problem in place of any body. A `reply.status` that is set is kept. */
void reply_problem(struct request *request, struct status status);

/* Sends a problem and returns false, so that a check can end with `|| reply_refuse(...)`. */
bool reply_refuse(struct request *request, enum outcome outcome, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* A page is {"items":[...],"cursor":...}. Call this before adding each item's JSON. */
void reply_begin_item(struct request *request);

/* A page_cb whose context is the request. */
void reply_page_cb(void *context, struct status status, struct slice cursor);

/* Adds a JSON string, or null for empty text. */
void reply_add_text_or_null(struct buffer *out, struct slice text);
