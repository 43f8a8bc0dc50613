/* The input is a method, a space and a target. The route's handler is replaced by a check. */
#include "routes/router.h"
#include "base/text.h"
#include "routes/table.h"
#include "tests/fuzz/fuzz.h"

#include <curl/curl.h>

static struct slice sent_parameters[REQUEST_MAX_PARAMETERS];
static int answers;

void __wrap_metrics_count_request(const struct request *request, enum outcome outcome);

void __wrap_metrics_count_request(const struct request *request, enum outcome outcome)
{
    (void)request;
    holds(outcome != OUTCOME_OK);
}

static void check_parameters(struct request *request, struct options *options)
{
    (void)options;
    answers++;
    for (size_t i = 0; i < REQUEST_MAX_PARAMETERS && sent_parameters[i].bytes; i++) {
        struct slice name = request->parameters[i];
        int size = 0;
        char *decoded =
            curl_easy_unescape(NULL, sent_parameters[i].bytes, (int)sent_parameters[i].size, &size);
        holds(slice_equal(name, slice_make(decoded, (size_t)size)));
        holds(name.size && name.size <= NAME_MAX_BYTES && text_is_printable(name));
        curl_free(decoded);
    }
}

static void check_refusal(struct request *request)
{
    answers++;
    unsigned status = request->reply.status;
    holds(request->route ? status == 400 : status == 404 || status == 405);
    json_t *problem = json_loadb(request->reply.body.bytes, request->reply.body.size, 0, NULL);
    holds(json_string_length(json_object_get(problem, "detail")) > 0);
    json_decref(problem);
}

/* Segment by segment, unlike the router. Notes the parameters. */
static bool matches(const struct route *route, const char *method, struct slice path)
{
    struct slice pattern = slice_of(route->path);
    size_t count = 0;
    memset(sent_parameters, 0, sizeof sent_parameters);
    while (pattern.bytes && path.bytes) {
        struct slice wanted = slice_split(&pattern, '/');
        struct slice segment = slice_split(&path, '/');
        if (slice_starts_with(wanted, "{") && segment.size) {
            sent_parameters[count++] = segment;
        } else if (!slice_equal(wanted, segment)) {
            return false;
        }
    }
    return !pattern.bytes && !path.bytes &&
           strcmp(route->method, strcmp(method, "HEAD") == 0 ? "GET" : method) == 0;
}

static void fuzz(struct slice input)
{
    static const struct transport transport = {.send = check_refusal};
    static const struct routes_settings settings = {0};
    char *method = slice_dup(slice_split(&input, ' '));
    struct request request = {.settings = &settings, .transport = &transport, .method = method};
    buffer_add(&request.target, input);
    router_match(&request);

    struct slice path = slice_split(&input, '?');
    const struct route *expected = route_table;
    while (expected && !matches(expected, method, path)) {
        expected = expected + 1 < route_table + route_count ? expected + 1 : NULL;
    }
    holds(request.route == expected);

    struct route checking;
    if (expected) {
        checking = *expected;
        checking.handler = check_parameters;
        request.route = &checking;
    }
    answers = 0;
    router_dispatch(&request);
    holds(answers == 1);
    request_free_buffers(&request);
    free(method);
}
