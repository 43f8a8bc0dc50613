/* Locks and semaphores as an operator sees them: list, inspect, break, and a semaphore's limit. */
#include "base/duration.h"
#include "base/text.h"
#include "routes/handlers.h"
#include "routes/reply.h"
#include "routes/subject.h"

/* Fences are below 2^53, and JSON numbers exact. */
#define LARGEST_FENCE ((INT64_C(1) << 53) - 1)

static void add_holder(struct buffer *out, enum lease_kind kind, const struct holder *holder)
{
    buffer_add_text(out, "{\"fence\":");
    buffer_add_integer(out, holder->fence);
    subject_add_share(out, kind, &holder->terms);
    buffer_add_text(out, ",\"label\":");
    reply_add_text_or_null(out, holder->terms.label);
    buffer_add_text(out, ",\"acquired_at\":\"");
    duration_add_timestamp(out, holder->acquired_at_ms);
    buffer_add_text(out, "\",\"expires_in\":");
    duration_add_seconds(out, holder->expires_in_ms);
    buffer_add_char(out, '}');
}

/* Leaves the object open. */
static void add_inspection(struct buffer *out, const struct inspection *inspection)
{
    const struct lease_name *name = &inspection->name;
    buffer_add_text(out, "{\"name\":");
    text_add_json(out, name->name);
    if (name->caller.size) {
        buffer_add_text(out, ",\"caller\":");
        text_add_json(out, name->caller);
    }
    if (name->kind == LEASE_SEMAPHORE) {
        int64_t available = inspection->limit - inspection->used;
        buffer_format(out, ",\"limit\":%lld,\"available\":%lld", (long long)inspection->limit,
                      (long long)(available > 0 ? available : 0));
    }
    buffer_add_text(out, ",\"holders\":[");
    for (size_t i = 0; i < inspection->holder_count; i++) {
        buffer_add_text(out, i ? "," : "");
        add_holder(out, name->kind, &inspection->holders[i]);
    }
    buffer_format(out,
                  "],\"holding\":%lld,\"waiting\":%lld,\"cursor\":", (long long)inspection->holding,
                  (long long)inspection->waiting);
    if (inspection->next.fence) {
        buffer_format(out, "\"%lld-%lld\"", (long long)inspection->next.fence,
                      (long long)inspection->next.skip);
    } else {
        buffer_add_text(out, "null");
    }
}

static void listed_cb(void *context, struct status status, const struct inspection *inspection)
{
    (void)status;
    struct request *request = context;
    reply_begin_item(request);
    add_inspection(&request->reply.body, inspection);
    buffer_add_char(&request->reply.body, '}');
}

void names_list(struct request *request, struct options *options)
{
    struct page_request page;
    struct buffer cursor = {0};
    if (options_read_page(request, options, &page, &cursor)) {
        lease_list(request->settings->store, subject_kind(request), &page, listed_cb, reply_page_cb,
                   request);
    }
    buffer_free(&cursor);
}

/* A configuration that led here has left its own status in the reply. */
static void inspected_cb(void *context, struct status status, const struct inspection *inspection)
{
    struct request *request = context;
    unsigned configured = request->reply.status;
    request->reply.status = 0;
    if (!inspection) {
        status.outcome = configured ? OUTCOME_UNKNOWN : status.outcome;
        reply_problem(request, status);
    } else if (inspection->name.kind == LEASE_SEMAPHORE && inspection->limit == 0) {
        reply_problem(request, (struct status){OUTCOME_NO_SEMAPHORE, NULL});
    } else {
        add_inspection(&request->reply.body, inspection);
        reply_end_object(request, configured ? configured : 200);
    }
}

void names_inspect(struct request *request, struct options *options)
{
    struct inspect_request inspect = {
        .count = (size_t)option_number(options, OPTION_COUNT, PAGE_DEFAULT_COUNT)};
    struct slice skip = option_text(options, OPTION_CURSOR);
    if (skip.size &&
        !(slice_to_integer(slice_split(&skip, '-'), &inspect.from.fence) &&
          slice_to_integer(skip, &inspect.from.skip) && inspect.from.skip <= INT32_MAX)) {
        reply_refuse(request, OUTCOME_INVALID_REQUEST, OPTIONS_BAD_CURSOR);
        return;
    }
    struct subject subject;
    if (subject_read(request, options, false, &subject)) {
        lease_inspect(request->settings->store, &subject.name, &inspect, inspected_cb, request);
    }
}

void names_break(struct request *request, struct options *options)
{
    int64_t fence = 0;
    struct subject subject;
    if (!slice_to_integer(request->parameters[1], &fence) || fence < 1 || fence > LARGEST_FENCE) {
        reply_refuse(request, OUTCOME_INVALID_REQUEST,
                     "The fence must be the whole number that inspecting shows.");
    } else if (subject_read(request, options, false, &subject)) {
        lease_break(request->settings->store, &subject.name, fence, subject_done_cb, request);
    }
}

static struct lease_name semaphore_of(const struct request *request)
{
    return (struct lease_name){.kind = LEASE_SEMAPHORE, .name = request->parameters[0]};
}

static void configured_cb(void *context, struct status status, int64_t created)
{
    struct request *request = context;
    struct lease_name name = semaphore_of(request);
    if (status.outcome == OUTCOME_ALREADY_EXISTS) {
        request->reply.status = 412;
        reply_refuse(request, status.outcome, "The semaphore exists, and is left as it is.");
    } else if (status.outcome != OUTCOME_OK) {
        reply_problem(request, status);
    } else {
        request->reply.status = created ? 201 : 200;
        lease_inspect(request->settings->store, &name,
                      &(struct inspect_request){.count = PAGE_DEFAULT_COUNT, .after_write = true},
                      inspected_cb, request);
    }
}

void names_configure(struct request *request, struct options *options)
{
    struct slice condition = request->headers.if_none_match;
    struct lease_name name = semaphore_of(request);
    if (!option_is_given(options, OPTION_LIMIT)) {
        reply_refuse(request, OUTCOME_INVALID_REQUEST, "limit is required, as in {\"limit\": 10}.");
    } else if (condition.bytes && !slice_is(condition, "*")) {
        reply_refuse(request, OUTCOME_INVALID_REQUEST, "If-None-Match can only be *.");
    } else {
        semaphore_configure(request->settings->store, &name,
                            option_number(options, OPTION_LIMIT, 0), condition.bytes != NULL,
                            configured_cb, request);
    }
}

void names_remove(struct request *request, struct options *options)
{
    (void)options;
    struct lease_name name = semaphore_of(request);
    semaphore_remove(request->settings->store, &name, subject_done_cb, request);
}
