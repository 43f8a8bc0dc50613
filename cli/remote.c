#include "cli/remote.h"

#include "base/address.h"
#include "base/memory.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/grid.h"

#include <openssl/crypto.h>
#include <stdlib.h>
#include <sysexits.h>

#define OPTION(field) offsetof(struct remote_options, field)

enum {
    MAX_REPLY_BYTES = 64 << 20,
    LONGEST_WAIT_MS = 1000,
    KEEPALIVE_S = 5,
};

/* clang-format off */
const struct flag_group remote_flags = {"Reaching the service", (const struct flag[]){
    {"url", "URL", FLAG_TEXT, OPTION(url), .preset = "http://127.0.0.1:7200",
     .help = "The service: http://HOST:PORT, https://HOST:PORT or unix:PATH."},
    {"api-key-file", "FILE", FLAG_SECRET, OPTION(api_key),
     .help = "Holds the service's API key."},
    {"ca", "FILE", FLAG_PATH, OPTION(ca_file), .otherwise = "the system's",
     .help = "PEM certificates of the authorities to trust for HTTPS."},
    {"timeout", "DURATION", FLAG_DURATION, OPTION(timeout_ms), .preset = "10s",
     .min = 1, .max = 3600000,
     .help = "How long the service may take to answer, time in a queue aside."},
    {0},
}};
/* clang-format on */

static char *url_part(CURLU *url, CURLUPart part)
{
    char *found = NULL;
    curl_url_get(url, part, &found, 0);
    char *copy = memory_strdup(found ? found : "");
    curl_free(found);
    return copy;
}

static char *url_without_slash(CURLU *url)
{
    char *text = url_part(url, CURLUPART_URL);
    for (size_t size = strlen(text); size && text[size - 1] == '/'; size--) {
        text[size - 1] = '\0';
    }
    return text;
}

static bool is_this_machine(CURLU *url)
{
    char *host = url_part(url, CURLUPART_HOST);
    struct address address;
    bool local = address_parse(slice_of(host), 0, &address) &&
                 (address_is_loopback(address.host) || !strcasecmp(host, "localhost") ||
                  !strcmp(host, "0.0.0.0") || !strcmp(host, "[::]"));
    free(host);
    return local;
}

static bool read_http_url(struct remote *remote, const char *text)
{
    CURLU *url = memory_check(curl_url());
    bool valid =
        !strpbrk(text, "?#") && curl_url_set(url, CURLUPART_URL, text, CURLU_GUESS_SCHEME) == 0;
    remote->base_url = url_without_slash(url);
    remote->local = is_this_machine(url);
    curl_url_set(url, CURLUPART_USER, NULL, 0);
    curl_url_set(url, CURLUPART_PASSWORD, NULL, 0);
    remote->shown_url = url_without_slash(url);
    curl_url_cleanup(url);
    struct slice base = slice_of(remote->base_url);
    return valid && (slice_starts_with(base, "http://") || slice_starts_with(base, "https://"));
}

bool remote_open(struct remote *remote, const struct remote_options *options)
{
    *remote = (struct remote){.options = options};
    if (options->api_key) {
        char *header = memory_format("X-Api-Key: %s", options->api_key);
        remote->headers = memory_check(curl_slist_append(NULL, header));
        free(header);
    }
    if (strncasecmp(options->url, "unix:", strlen("unix:")) != 0) {
        return read_http_url(remote, options->url);
    }
    const char *path = options->url + strlen("unix:");
    remote->socket_path = slice_starts_with(slice_of(path), "//") ? path + 2 : path;
    remote->base_url = memory_strdup("http://localhost");
    remote->shown_url = memory_strdup(options->url);
    remote->local = true;
    return *remote->socket_path;
}

void remote_close(struct remote *remote)
{
    curl_multi_cleanup(remote->multi);
    curl_slist_free_all(remote->headers);
    free(remote->base_url);
    free(remote->shown_url);
    *remote = (struct remote){0};
}

void remote_disown(struct remote *remote, struct remote_call *call)
{
    remote->multi = NULL;
    *call = (struct remote_call){0};
}

void remote_add_path(struct buffer *path, bool semaphore, const char *name)
{
    buffer_add_text(path, semaphore ? "/v1/semaphores" : "/v1/locks");
    if (name) {
        buffer_add_char(path, '/');
        text_add_percent_encoded(path, slice_of(name));
    }
}

void remote_add_option(struct buffer *path, const char *name, const char *value)
{
    if (value) {
        buffer_format(path, "%c%s=", strchr(path->bytes, '?') ? '&' : '?', name);
        text_add_percent_encoded(path, slice_of(value));
    }
}

static size_t body_cb(char *bytes, size_t one, size_t size, void *context)
{
    (void)one;
    struct remote_call *call = context;
    if (call->body.size + size > MAX_REPLY_BYTES) {
        return 0;
    }
    curl_easy_getinfo(call->easy, CURLINFO_RESPONSE_CODE, &call->status);
    buffer_add(&call->body, slice_make(bytes, size));
    return size;
}

static int send_cb(void *context, char *address, char *own_address, int port, int own_port)
{
    (void)address, (void)own_address, (void)port, (void)own_port;
    struct remote_call *call = context;
    call->sends++;
    return CURL_PREREQFUNC_OK;
}

static void set_route(const struct remote *remote, CURL *easy)
{
    curl_easy_setopt(easy, CURLOPT_UNIX_SOCKET_PATH, remote->socket_path);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, (long)remote->options->timeout_ms);
    /* A waiter hears nothing for hours, and must notice if the service's machine is gone. */
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPIDLE, (long)KEEPALIVE_S);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPINTVL, (long)KEEPALIVE_S);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L); /* hanging up does not wait for DNS */
#endif
    if (remote->local) {
        curl_easy_setopt(easy, CURLOPT_PROXY, "");
    }
    if (remote->options->ca_file) {
        curl_easy_setopt(easy, CURLOPT_CAINFO, remote->options->ca_file);
        curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
    }
}

static void start_libcurl(struct remote *remote)
{
    /* libcurl always sets OpenSSL up, which is a tenth of a short run. Here TLS cannot occur. */
    if (remote->local && slice_starts_with(slice_of(remote->base_url), "http:")) {
        OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG | OPENSSL_INIT_NO_LOAD_CRYPTO_STRINGS |
                                OPENSSL_INIT_NO_ADD_ALL_CIPHERS | OPENSSL_INIT_NO_ADD_ALL_DIGESTS |
                                OPENSSL_INIT_NO_ATEXIT,
                            NULL);
    }
    curl_global_init(CURL_GLOBAL_DEFAULT);
    remote->multi = memory_check(curl_multi_init());
}

void remote_start(struct remote *remote, struct remote_call *call, const char *method,
                  const char *path, int64_t limit_ms)
{
    remote_end(remote, call);
    if (!remote->multi) {
        start_libcurl(remote);
    }
    CURL *easy = call->easy = memory_check(curl_easy_init());
    char *url = memory_format("%s%s", remote->base_url, path);
    curl_easy_setopt(easy, CURLOPT_URL, url);
    free(url);
    curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L); /* ".." is a name like any other */
    if (strcmp(method, "PUT") == 0 || strcmp(method, "POST") == 0) {
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, ""); /* some proxies insist on a length */
    }
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, method);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, remote->headers);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "holdfast/" HOLDFAST_VERSION);
    /* libcurl refuses limits beyond 24 days, and such a call then has none. */
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, limit_ms < INT_MAX ? (long)limit_ms : 0L);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, body_cb);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, call);
    curl_easy_setopt(easy, CURLOPT_PREREQFUNCTION, send_cb);
    curl_easy_setopt(easy, CURLOPT_PREREQDATA, call);
    curl_easy_setopt(easy, CURLOPT_PRIVATE, call);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, call->failure);
    set_route(remote, easy);
    curl_multi_add_handle(remote->multi, easy);
}

static void note_result(CURL *easy, CURLcode result)
{
    char *context = NULL;
    curl_easy_getinfo(easy, CURLINFO_PRIVATE, &context);
    struct remote_call *call = (void *)context;
    call->done = true;
    call->status = 0;
    if (result == CURLE_OK) {
        curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &call->status);
    } else if (!call->failure[0]) {
        snprintf(call->failure, sizeof call->failure, "%s", curl_easy_strerror(result));
    }
}

void remote_wait(struct remote *remote, int fd, int64_t timeout_ms)
{
    struct curl_waitfd extra = {.fd = fd, .events = CURL_WAIT_POLLIN};
    timeout_ms = timeout_ms < LONGEST_WAIT_MS ? timeout_ms : LONGEST_WAIT_MS;
    curl_multi_poll(remote->multi, &extra, fd >= 0, timeout_ms > 0 ? (int)timeout_ms : 0, NULL);
    int count = 0;
    curl_multi_perform(remote->multi, &count);
    for (CURLMsg *message; (message = curl_multi_info_read(remote->multi, &count));) {
        note_result(message->easy_handle, message->data.result);
    }
}

void remote_end(struct remote *remote, struct remote_call *call)
{
    if (call->easy) {
        curl_multi_remove_handle(remote->multi, call->easy);
        curl_easy_cleanup(call->easy);
    }
    buffer_free(&call->body);
    *call = (struct remote_call){0};
}

void remote_perform(struct remote *remote, struct remote_call *call, const char *method,
                    const char *path)
{
    remote_start(remote, call, method, path, remote->options->timeout_ms);
    while (!call->done) {
        remote_wait(remote, -1, LONGEST_WAIT_MS);
    }
}

json_t *remote_parse(struct slice text)
{
    json_t *parsed = json_loadb(text.bytes, text.size, 0, NULL);
    if (!json_is_object(parsed)) {
        json_decref(parsed);
        return NULL;
    }
    return parsed;
}

bool remote_is_problem(const struct remote_call *call, const char *code)
{
    json_t *problem = remote_parse(buffer_slice(&call->body));
    bool same = slice_is(slice_of(json_string_value(json_object_get(problem, "code"))), code);
    json_decref(problem);
    return same;
}

int remote_complain(const struct remote *remote, const struct remote_call *call)
{
    json_t *problem = remote_parse(buffer_slice(&call->body));
    const char *detail = json_string_value(json_object_get(problem, "detail"));
    struct buffer message = {0};
    int status = EX_UNAVAILABLE;
    if (!call->status) {
        buffer_format(&message, "cannot reach the service at %s: ", remote->shown_url);
        grid_add_text(&message, call->failure);
    } else if (call->status == 401) {
        buffer_format(&message, "the service %s; set HOLDFAST_API_KEY or --api-key-file",
                      remote->options->api_key ? "refused the API key" : "needs an API key");
    } else if (!detail) {
        buffer_format(&message, "%s gave an answer that is not holdfast's (HTTP %ld)",
                      remote->shown_url, call->status);
    } else {
        grid_add_text(&message, detail);
        if (call->status < 500 && call->status != 403) {
            status = call->status == 404 || call->status == 410 ? EXIT_FAILURE : EX_USAGE;
        }
    }
    command_say("%s", message.bytes);
    buffer_free(&message);
    json_decref(problem);
    return status;
}
