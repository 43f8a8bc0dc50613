#include "tests/api/transcript.h"

#include "base/text.h"
#include "tests/support/support.h"

#include <stdlib.h>

static struct {
    struct http_target target;
} checker;

static struct buffer transcript;

void transcript_start_checker(void)
{
    /* By default the system's own Python, which is the one that has the system's packages. */
    const char *python = getenv("HOLDFAST_TEST_PYTHON");
    int port = port_reserve();
    struct child *child =
        CHILD_START(.argv = ARGS(python ? python : "/usr/bin/python3", "tests/api/check_openapi.py",
                                 "openapi.yaml", textf("%d", port)));
    WAIT_UNTIL(strstr(child_stdout(child), "ready") || child_has_ended(child));
    require(!child->ended, "the OpenAPI checker did not start: %s", child_stderr(child));
    checker.target.url = textf("http://127.0.0.1:%d", port);
}

static void add_member(const char *name, struct slice value)
{
    buffer_format(&transcript, ",\"%s\":", name);
    text_add_json(&transcript, value);
}

static void record(const struct http_call *call)
{
    if (call->request.target == &checker.target) {
        return;
    }
    buffer_format(&transcript, "{\"status\":%d", call->status);
    add_member("method", slice_of(call->request.method));
    add_member("path", slice_of(call->request.path));
    add_member("headers", buffer_slice(&call->headers));
    add_member("body", buffer_slice(&call->body));
    buffer_add_text(&transcript, "}\n");
}

void transcript_begin(void)
{
    http_call_observer = record;
}

const char *transcript_ask_checker(const char *what, const char *lines)
{
    return expect_status(HTTP(&checker, "POST", textf("/%s", what), .body = lines), 200)
        ->body.bytes;
}

const char *transcript_check(void)
{
    const char *lines = keep(slice_dup(buffer_slice(&transcript)));
    buffer_free(&transcript);
    return transcript_ask_checker("replies", lines);
}
