/* The probes, and the files that the program carries. */
#include "base/asset.h"
#include "base/memory.h"
#include "routes/handlers.h"
#include "routes/reply.h"

#include <stdlib.h>

static const struct {
    const char *extension, *content_type;
} dashboard_types[] = {
    {".html", "text/html; charset=utf-8"},
    {".js", "text/javascript; charset=utf-8"},
    {".css", "text/css; charset=utf-8"},
    {".svg", "image/svg+xml"},
};

void operations_health(struct request *request, struct options *options)
{
    (void)options;
    buffer_add_text(&request->reply.body, "{\"status\":\"ok\"");
    reply_end_object(request, 200);
}

void operations_ready(struct request *request, struct options *options)
{
    (void)options;
    struct store *store = request->settings->store;
    struct buffer why = {0};
    if (store_is_ready(store, &why)) {
        buffer_format(&request->reply.body, "{\"status\":\"ready\",\"redis\":\"%s\"",
                      store_topology_name(store));
        reply_end_object(request, 200);
    } else {
        reply_problem(request, (struct status){OUTCOME_UNAVAILABLE, why.bytes});
    }
    buffer_free(&why);
}

static void send_asset(struct request *request, const struct asset *asset, const char *content_type)
{
    if (asset && content_type) {
        buffer_add(&request->reply.body, slice_make(asset->bytes, asset->size));
        reply_send(request, 200, content_type);
    } else {
        reply_problem(request, (struct status){OUTCOME_NOT_FOUND, NULL});
    }
}

void operations_openapi(struct request *request, struct options *options)
{
    (void)options;
    send_asset(request, asset_find("openapi.yaml"), "application/yaml");
}

void operations_dashboard(struct request *request, struct options *options)
{
    (void)options;
    /* Relative, for a proxy that serves holdfast under a path. */
    reply_add_header(request, "Location", slice_of("ui/"));
    reply_send(request, 302, NULL);
}

void operations_dashboard_file(struct request *request, struct options *options)
{
    (void)options;
    struct slice wanted = request->parameters[0];
    char *name = slice_dup(wanted.size ? wanted : slice_of("index.html"));
    const char *content_type = NULL;
    for (size_t i = 0; i < COUNT_OF(dashboard_types); i++) {
        if (slice_is(slice_of(strrchr(name, '.')), dashboard_types[i].extension)) {
            content_type = dashboard_types[i].content_type;
        }
    }
    reply_add_header(request, "Content-Security-Policy",
                     slice_of("default-src 'self'; frame-ancestors 'none'"));
    reply_add_header(request, "X-Content-Type-Options", slice_of("nosniff"));
    reply_add_header(request, "Cache-Control", slice_of("no-cache"));
    send_asset(request, asset_find(name), content_type);
    free(name);
}
