#include "tests/faults/workload_client.h"
#include "tests/support/support.h"

#include <unistd.h>

enum {
    /* Shorter than the longest pause, so that requests land after their clients gave up. */
    CALL_TIMEOUT_MS = 2000,
    AVOID_MS = 3000,
    BACK_OFF_US = 20000,
    LONGEST_REST_US = 20000,
};

static const struct {
    const char *code;
    enum outcome outcome;
} problems[] = {
    {"\"no_attribute\"", OUTCOME_DONE},       {"\"no_session\"", OUTCOME_ABSENT},
    {"\"not_held\"", OUTCOME_ABSENT},         {"\"locked\"", OUTCOME_REFUSED},
    {"\"no_permits\"", OUTCOME_REFUSED},      {"\"unavailable\"", OUTCOME_REFUSED},
    {"\"overloaded\"", OUTCOME_REFUSED},      {"\"cancelled\"", OUTCOME_UNKNOWN},
    {"\"outcome_unknown\"", OUTCOME_UNKNOWN},
};

static size_t receive_cb(char *bytes, size_t size, size_t count, void *reply)
{
    buffer_add(reply, slice_make(bytes, size * count));
    return size * count;
}

/* libcurl would resend a request whose connection died, and hide that it may have run twice. */
static int send_once_cb(void *context, char *host, char *own_host, int port, int own_port)
{
    (void)host, (void)own_host, (void)port, (void)own_port;
    struct client *client = context;
    return client->sends++ ? CURL_PREREQFUNC_ABORT : CURL_PREREQFUNC_OK;
}

/* Connections end in a reset, which must not cost a client the grant that it has just read. */
static int reset_on_close_cb(void *context, curl_socket_t connection, curlsocktype purpose)
{
    (void)context, (void)purpose;
    setsockopt(connection, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
    return CURL_SOCKOPT_OK;
}

/* Clients keep coming back to a home that fails, so both sides of a partition stay busy. */
static int choose_instance(struct client *client)
{
    int other = 1 + dice_roll(&client->dice, WORKLOAD_INSTANCES - 1);
    if (client->failed_instance == client->home) {
        return (client->home + other) % WORKLOAD_INSTANCES;
    }
    int away = (client->home + other) % WORKLOAD_INSTANCES;
    bool roams = dice_one_in(&client->dice, 4) && client->avoid_until_ms[away] < clock_now_ms();
    return roams ? away : client->home;
}

/* Returns the status, or 0 if there was no reply. */
static long exchange(struct client *client, int instance, const struct client_request *request)
{
    char url[2 * CLIENT_TEXT_SIZE];
    snprintf(url, sizeof url, "%s%s", client->workload->instances[instance]->target.url,
             request->path);
    struct curl_slist *headers = *request->header ? curl_slist_append(NULL, request->header) : NULL;
    curl_easy_setopt(client->curl, CURLOPT_URL, url);
    curl_easy_setopt(client->curl, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(client->curl, CURLOPT_POSTFIELDS, request->body);
    curl_easy_setopt(client->curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(client->curl, CURLOPT_FORBID_REUSE, (long)dice_one_in(&client->dice, 20));
    client->sends = 0;
    client->reply.size = 0;
    buffer_extend(&client->reply, 0);
    long status = 0;
    if (curl_easy_perform(client->curl) == CURLE_OK) {
        curl_easy_getinfo(client->curl, CURLINFO_RESPONSE_CODE, &status);
    }
    curl_slist_free_all(headers);
    return status;
}

static enum outcome outcome_of(struct client *client, const struct client_request *request,
                               long status)
{
    if (status < 300) {
        return status ? OUTCOME_DONE : OUTCOME_UNKNOWN;
    }
    for (size_t i = 0; i < COUNT_OF(problems); i++) {
        if (strstr(client->reply.bytes, problems[i].code)) {
            return problems[i].outcome;
        }
    }
    if (!client->surprise.size) {
        buffer_format(&client->surprise, "%s %s: %ld %s", request->method, request->path, status,
                      client->reply.bytes);
    }
    return OUTCOME_UNKNOWN;
}

void client_call(struct client *client, const struct client_request *request,
                 struct operation *operation)
{
    if (client->failed_instance >= 0) {
        usleep(BACK_OFF_US);
    }
    operation->instance = choose_instance(client);
    operation->sent_us = clock_now_us();
    long status = exchange(client, operation->instance, request);
    operation->answered_us = clock_now_us();
    operation->outcome = outcome_of(client, request, status);
    if (status == 0 || status == 503) {
        client->failed_instance = operation->instance;
        client->avoid_until_ms[operation->instance] = clock_now_ms() + AVOID_MS;
    } else {
        client->failed_instance = -1;
        client->workload->served++;
    }
}

static void *client_thread(void *argument)
{
    struct client *client = argument;
    while (!client->workload->stopping) {
        if (client->is_keeper || dice_one_in(&client->dice, 3)) {
            usleep((useconds_t)dice_roll(&client->dice, LONGEST_REST_US));
        }
        if (client->is_keeper || dice_roll(&client->dice, 5) < 3) {
            client_use_lease(client);
        } else {
            client_use_session(client);
        }
    }
    client_audit_sessions(client);
    return NULL;
}

static void start_client(struct client *client)
{
    client->curl = memory_check(curl_easy_init());
    curl_easy_setopt(client->curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(client->curl, CURLOPT_TIMEOUT_MS, (long)CALL_TIMEOUT_MS);
    curl_easy_setopt(client->curl, CURLOPT_WRITEFUNCTION, receive_cb);
    curl_easy_setopt(client->curl, CURLOPT_WRITEDATA, &client->reply);
    curl_easy_setopt(client->curl, CURLOPT_PREREQFUNCTION, send_once_cb);
    curl_easy_setopt(client->curl, CURLOPT_PREREQDATA, client);
    curl_easy_setopt(client->curl, CURLOPT_SOCKOPTFUNCTION, reset_on_close_cb);
    require(pthread_create(&client->thread, NULL, client_thread, client) == 0, "no thread");
}

struct workload *workload_start(struct instance *const instances[WORKLOAD_INSTANCES], unsigned seed)
{
    struct workload *workload = keep(memory_zeroed(sizeof *workload));
    memcpy(workload->instances, instances, sizeof workload->instances);
    pthread_mutex_init(&workload->slots_mutex, NULL);
    for (int i = 0; i < WORKLOAD_CLIENTS; i++) {
        workload->clients[i] = (struct client){
            .workload = workload,
            .dice = dice_new(seed, (unsigned)i + 1),
            .is_keeper = i >= WORKLOAD_BRISK_CLIENTS,
            .home = i % WORKLOAD_INSTANCES,
            .failed_instance = -1,
        };
        start_client(&workload->clients[i]);
    }
    return workload;
}

int64_t workload_served(const struct workload *workload)
{
    return workload->served;
}

void workload_await_grants(const struct workload *workload)
{
    for (int i = 0; i < WORKLOAD_INSTANCES; i++) {
        int64_t before = workload->grants[i];
        instance_wait_ready(workload->instances[i]);
        WAIT_UNTIL(workload->grants[i] > before);
    }
}

struct history workload_finish(struct workload *workload)
{
    workload->stopping = true;
    struct history history = {0};
    for (int i = 0; i < WORKLOAD_CLIENTS; i++) {
        struct client *client = &workload->clients[i];
        pthread_join(client->thread, NULL);
        require(!client->surprise.size, "%s", client->surprise.bytes);
        for (size_t j = 0; j < client->history.count; j++) {
            history_add(&history, &client->history.operations[j]);
        }
        history_free(&client->history);
        buffer_free(&client->reply);
        buffer_free(&client->session_ids);
        curl_easy_cleanup(client->curl);
    }
    return history;
}
