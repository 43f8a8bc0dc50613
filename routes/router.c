#include "routes/router.h"

#include "base/text.h"
#include "routes/reply.h"
#include "routes/table.h"

/* The path is split before it is decoded, so that %2F stays inside its name. */
static bool match_path(const char *pattern, struct slice path, struct slice *parameters)
{
    const char *end = path.bytes + path.size;
    const char *at = path.bytes;
    for (; *pattern && at < end; pattern++) {
        if (*pattern == '{' && *at != '/') {
            const char *slash = memchr(at, '/', (size_t)(end - at));
            *parameters = slice_make(at, (size_t)((slash ? slash : end) - at));
            at += parameters++->size;
            pattern = strchr(pattern, '}');
        } else if (*pattern != *at++) {
            return false;
        }
    }
    return !*pattern && at == end;
}

static struct slice split_target(struct request *request)
{
    request->query = buffer_slice(&request->target);
    return slice_split(&request->query, '?');
}

void router_match(struct request *request)
{
    const char *method = strcmp(request->method, "HEAD") == 0 ? "GET" : request->method;
    struct slice path = split_target(request);
    for (const struct route *route = route_table; route < route_table + route_count; route++) {
        if (strcmp(route->method, method) == 0) {
            memset(request->parameters, 0, sizeof request->parameters);
            if (match_path(route->path, path, request->parameters)) {
                request->route = route;
                return;
            }
        }
    }
}

static void refuse_unrouted(struct request *request)
{
    struct slice path = split_target(request);
    struct buffer allowed = {0};
    for (const struct route *route = route_table; route < route_table + route_count; route++) {
        if (match_path(route->path, path, request->parameters)) {
            buffer_format(&allowed, "%s%s%s", allowed.size ? ", " : "", route->method,
                          strcmp(route->method, "GET") == 0 ? ", HEAD" : "");
        }
    }
    if (allowed.size) {
        reply_add_header(request, "Allow", buffer_slice(&allowed));
        reply_refuse(request, OUTCOME_METHOD_NOT_ALLOWED, "This path takes %s.", allowed.bytes);
    } else if (path.size > 1 &&
               (path.bytes[path.size - 1] == '/' || memmem(path.bytes, path.size, "//", 2))) {
        reply_refuse(request, OUTCOME_NOT_FOUND,
                     "The path has an empty segment. Is a variable in it unset?");
    } else {
        reply_problem(request, (struct status){OUTCOME_NOT_FOUND, NULL});
    }
    buffer_free(&allowed);
}

static bool decode_parameters(struct request *request)
{
    struct slice *parameter = request->parameters;
    for (const char *name = strchr(request->route->path, '{'); name; name = strchr(name, '{')) {
        int length = (int)strcspn(++name, "}");
        const char *fault = text_percent_decode((char *)parameter->bytes, &parameter->size)
                                ? name_fault(*parameter)
                                : "has a % that is not an escape. Write it as %25";
        if (fault) {
            return reply_refuse(request, OUTCOME_INVALID_REQUEST, "The %.*s in the path %s.",
                                length, name, fault);
        }
        parameter++;
    }
    return true;
}

void router_dispatch(struct request *request)
{
    const struct route *route = request->route;
    if (!route) {
        refuse_unrouted(request);
        return;
    }
    if (!decode_parameters(request)) {
        return;
    }
    bool lenient = route->flags & ROUTE_LENIENT;
    struct options options;
    struct buffer error = {0};
    enum outcome outcome =
        options_read(&options, route->options, lenient ? (struct slice){0} : request->query,
                     lenient ? (struct slice){0} : buffer_slice(&request->body), &error);
    if (outcome == OUTCOME_OK) {
        route->handler(request, &options);
    } else {
        reply_problem(request, (struct status){outcome, error.bytes});
    }
    options_free(&options);
    buffer_free(&error);
}
