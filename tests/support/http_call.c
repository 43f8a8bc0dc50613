#include "tests/support/http_call.h"

#include "tests/support/keep.h"
#include "tests/support/wait.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    PUMP_MS = 100,
    DESCRIBED_BYTES = 600,
    FIRST_FINAL_STATUS = 200,
};

void (*http_call_observer)(const struct http_call *call);

static CURLM *multi;
static pid_t multi_owner;
static struct buffer calls; /* pointers to all that this process opened */

/* A forked test must not use the connections of the process that it came from. */
static CURLM *own_multi(void)
{
    if (multi_owner != getpid()) {
        multi = keep(curl_multi_init());
        multi_owner = getpid();
        buffer_free(&calls);
    }
    return multi;
}

static size_t on_header(char *bytes, size_t size, size_t count, void *argument)
{
    struct http_call *call = argument;
    struct slice line = slice_make(bytes, size * count);
    buffer_add(&call->headers, line);
    long status = 0;
    curl_easy_getinfo(call->curl, CURLINFO_RESPONSE_CODE, &status);
    if (slice_trim(line).size == 0 && status >= FIRST_FINAL_STATUS) {
        call->status = (int)status;
        call->answered_ms = clock_now_ms();
    }
    return line.size;
}

static size_t on_body(char *bytes, size_t size, size_t count, void *argument)
{
    struct http_call *call = argument;
    buffer_add(&call->body, slice_make(bytes, size * count));
    return size * count;
}

static void add_header(struct http_call *call, const char *line)
{
    call->sent_headers = memory_check(curl_slist_append(call->sent_headers, line));
}

static void set_headers(struct http_call *call)
{
    const struct http_call_options *request = &call->request;
    for (size_t i = 0; i < HTTP_CALL_MAX_HEADERS; i++) {
        if (request->headers[i]) {
            add_header(call, request->headers[i]);
        }
    }
    if (request->token) {
        add_header(call, textf("Authorization: Bearer %s", request->token));
    }
    if (request->target->api_key) {
        add_header(call, textf("X-Api-Key: %s", request->target->api_key));
    }
    curl_easy_setopt(call->curl, CURLOPT_HTTPHEADER, call->sent_headers);
}

static void set_request(struct http_call *call)
{
    const struct http_call_options *request = &call->request;
    CURL *curl = call->curl;
    curl_easy_setopt(curl, CURLOPT_URL, request->target->url);
    curl_easy_setopt(curl, CURLOPT_REQUEST_TARGET, request->path);
    curl_easy_setopt(curl, CURLOPT_UNIX_SOCKET_PATH, request->target->unix_socket);
    if (request->target->ca_file) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, request->target->ca_file);
    }
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(curl, CURLOPT_NOBODY, (long)(strcmp(request->method, "HEAD") == 0));
    if (request->body) {
        size_t size = request->body_size ? request->body_size : strlen(request->body);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)size);
        curl_easy_setopt(curl, CURLOPT_COPYPOSTFIELDS, request->body);
    }
    curl_easy_setopt(curl, CURLOPT_FRESH_CONNECT, (long)!request->keep_alive);
    curl_easy_setopt(curl, CURLOPT_FORBID_REUSE, (long)!request->keep_alive);
}

struct http_call *http_call_open(const struct http_call_options *options)
{
    CURLM *owner = own_multi();
    struct http_call *call = keep(memory_zeroed(sizeof *call));
    call->request = *options;
    call->started_ms = clock_now_ms();
    buffer_extend(&call->headers, 0);
    buffer_extend(&call->body, 0);
    call->curl = memory_check(curl_easy_init());
    set_request(call);
    set_headers(call);
    curl_easy_setopt(call->curl, CURLOPT_PROXY, "");
    curl_easy_setopt(call->curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(call->curl, CURLOPT_PRIVATE, call);
    curl_easy_setopt(call->curl, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(call->curl, CURLOPT_HEADERDATA, call);
    curl_easy_setopt(call->curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(call->curl, CURLOPT_WRITEDATA, call);
    curl_multi_add_handle(owner, call->curl);
    buffer_add(&calls, slice_make(&call, sizeof(void *)));
    return call;
}

static void finish(struct http_call *call, CURLcode error)
{
    call->done = true;
    call->error = error;
    call->ended_ms = clock_now_ms();
    curl_multi_remove_handle(multi, call->curl);
    curl_easy_cleanup(call->curl);
    curl_slist_free_all(call->sent_headers);
    call->curl = NULL;
    call->sent_headers = NULL;
    if (http_call_observer && call->status) {
        http_call_observer(call);
    }
}

void http_call_pump(int timeout_ms)
{
    int running = 0;
    curl_multi_poll(own_multi(), NULL, 0, timeout_ms, NULL);
    curl_multi_perform(multi, &running);
    for (CURLMsg *message; (message = curl_multi_info_read(multi, &running));) {
        char *call = NULL;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &call);
        finish((struct http_call *)call, message->data.result);
    }
}

static struct http_call *pump_until(struct http_call *call,
                                    bool (*condition)(const struct http_call *))
{
    int64_t deadline_ms = clock_now_ms() + WAIT_PATIENCE_MS;
    while (!call->done && !condition(call)) {
        if (clock_now_ms() > deadline_ms) {
            fail_at(call->request.place, "waited in vain: %s", http_call_describe(call));
        }
        http_call_pump(PUMP_MS);
    }
    if (call->error != CURLE_OK && !call->request.may_fail) {
        fail_at(call->request.place, "%s", http_call_describe(call));
    }
    return call;
}

static bool is_sent(const struct http_call *call)
{
    long size = 0;
    curl_easy_getinfo(call->curl, CURLINFO_REQUEST_SIZE, &size);
    return size > 0;
}

static bool has_headers(const struct http_call *call)
{
    return call->status != 0;
}

static bool is_done(const struct http_call *call)
{
    return call->done;
}

static bool has_line(const struct http_call *call)
{
    return strchr(call->body.bytes + call->lines_end, '\n') != NULL;
}

struct http_call *http_call_wait_sent(struct http_call *call)
{
    return pump_until(call, is_sent);
}

struct http_call *http_call_wait_headers(struct http_call *call)
{
    return pump_until(call, has_headers);
}

struct http_call *http_call_wait(struct http_call *call)
{
    return pump_until(call, is_done);
}

void http_call_hang_up(struct http_call *call)
{
    if (!call->done) {
        finish(call, CURLE_OK);
    }
}

void http_call_hang_up_all(void)
{
    own_multi();
    struct http_call **all = (struct http_call **)calls.bytes;
    for (size_t i = 0; i < calls.size / sizeof(void *); i++) {
        http_call_hang_up(all[i]);
    }
}

const char *http_call_header(const struct http_call *call, const char *name)
{
    for (struct slice rest = buffer_slice(&call->headers); rest.bytes;) {
        struct slice value = slice_split(&rest, '\n');
        if (slice_is_any_case(slice_split(&value, ':'), name) && value.bytes) {
            return keep(slice_dup(slice_trim(value)));
        }
    }
    return NULL;
}

static json_t *parse(const struct http_call *call, const char *bytes, size_t size)
{
    json_error_t error;
    size_t flags = JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES;
    json_t *json = json_loadb(bytes, size, flags, &error);
    if (!json) {
        fail_at(call->request.place, "not JSON (%s): %s", error.text, http_call_describe(call));
    }
    return keep(json);
}

json_t *http_call_json(const struct http_call *call)
{
    return parse(call, call->body.bytes, call->body.size);
}

json_t *http_call_line(struct http_call *call)
{
    if (!has_line(call) && !has_line(pump_until(call, has_line))) {
        return NULL;
    }
    const char *line = call->body.bytes + call->lines_end;
    size_t size = strcspn(line, "\n");
    call->lines_end += size + 1;
    return parse(call, line, size);
}

const char *http_call_describe(const struct http_call *call)
{
    return textf("%s %.*s -> %d %s%.*s", call->request.method, DESCRIBED_BYTES, call->request.path,
                 call->status, call->error ? textf("(%s) ", curl_easy_strerror(call->error)) : "",
                 DESCRIBED_BYTES, call->body.bytes);
}
