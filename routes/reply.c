#include "routes/reply.h"

#include "base/text.h"
#include "routes/metrics.h"
#include "routes/problem.h"

void reply_add_header(struct request *request, const char *name, struct slice value)
{
    struct buffer *headers = &request->reply.headers;
    buffer_add(headers, slice_make(name, strlen(name) + 1));
    buffer_add(headers, value);
    buffer_add_char(headers, '\0');
}

void reply_send_as(struct request *request, unsigned status, const char *content_type,
                   enum outcome outcome)
{
    request->reply.status = status;
    request->reply.content_type = content_type;
    metrics_count_request(request, outcome);
    request->transport->send(request);
}

void reply_send(struct request *request, unsigned status, const char *content_type)
{
    reply_send_as(request, status, content_type, OUTCOME_OK);
}

void reply_end_object(struct request *request, unsigned status)
{
    buffer_add_text(&request->reply.body, "}\n");
    reply_send(request, status, REPLY_JSON);
}

void reply_done(struct request *request, struct status status)
{
    if (status.outcome == OUTCOME_OK) {
        reply_send(request, 204, NULL);
    } else {
        reply_problem(request, status);
    }
}

void reply_problem(struct request *request, struct status status)
{
    unsigned code = request->reply.status ? request->reply.status : problem_status(status.outcome);
    if (problem_is_worth_retrying(status.outcome)) {
        reply_add_header(request, "Retry-After", slice_of("1"));
    }
    if (code == 401) {
        reply_add_header(request, "WWW-Authenticate",
                         slice_of(status.outcome == OUTCOME_BAD_API_KEY ? "ApiKey" : "Bearer"));
    }
    request->reply.body.size = 0;
    problem_render(&request->reply.body, code, status);
    reply_send_as(request, code, PROBLEM_CONTENT_TYPE, status.outcome);
}

bool reply_refuse(struct request *request, enum outcome outcome, const char *format, ...)
{
    struct buffer detail = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&detail, format, arguments);
    va_end(arguments);
    reply_problem(request, (struct status){outcome, detail.bytes});
    buffer_free(&detail);
    return false;
}

void reply_begin_item(struct request *request)
{
    struct buffer *body = &request->reply.body;
    buffer_add_text(body, body->size ? "," : "{\"items\":[");
}

void reply_page_cb(void *context, struct status status, struct slice cursor)
{
    struct request *request = context;
    struct buffer *body = &request->reply.body;
    if (status.outcome != OUTCOME_OK) {
        reply_problem(request, status);
        return;
    }
    buffer_add_text(body, body->size ? "],\"cursor\":" : "{\"items\":[],\"cursor\":");
    buffer_add_text(body, cursor.size ? "\"" : "null");
    text_to_hex(buffer_extend(body, 2 * cursor.size), cursor.bytes, cursor.size);
    buffer_add_text(body, cursor.size ? "\"" : "");
    reply_end_object(request, 200);
}

void reply_add_text_or_null(struct buffer *out, struct slice text)
{
    if (text.size) {
        text_add_json(out, text);
    } else {
        buffer_add_text(out, "null");
    }
}
