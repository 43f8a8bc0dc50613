/* All the sessions of one user. */
#include "routes/handlers.h"
#include "routes/reply.h"
#include "routes/session_reply.h"

static void listed_cb(void *context, struct status status, const struct session *session)
{
    (void)status;
    struct request *request = context;
    reply_begin_item(request);
    buffer_add_char(&request->reply.body, '{');
    session_reply_add_members(&request->reply.body, session);
    buffer_add_char(&request->reply.body, '}');
}

void principals_list_sessions(struct request *request, struct options *options)
{
    struct page_request page;
    struct buffer cursor = {0};
    reply_add_header(request, "Cache-Control", slice_of("no-store"));
    if (options_read_page(request, options, &page, &cursor)) {
        principal_list(request->settings->store, request->parameters[0], &page, listed_cb,
                       reply_page_cb, request);
    }
    buffer_free(&cursor);
}

static void logged_out_cb(void *context, struct status status, int64_t count)
{
    struct request *request = context;
    if (session_reply_begin(request, status, NULL)) {
        buffer_format(&request->reply.body, "{\"deleted\":%lld", (long long)count);
        reply_end_object(request, 200);
    }
}

void principals_delete_sessions(struct request *request, struct options *options)
{
    (void)options;
    principal_logout(request->settings->store, request->parameters[0], logged_out_cb, request);
}
