/*
 * One thread accepts. Each connection has a thread for either direction, so that a blocking write
 * is all the flow control there is. One mutex guards all that they share.
 */
#include "tests/support/proxy.h"

#include "base/memory.h"

#include <netinet/tcp.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <unistd.h>

struct tunnel {
    struct proxy *proxy;
    int party;
    int client;
    int server;
    bool severed;
    bool drop_reply;
    LIST_ENTRY(tunnel) entry;
};

struct proxy {
    int listener;
    struct sockaddr_in target;
    proxy_party_cb *party_of;
    void *context;
    pthread_t acceptor;
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    enum link_state links[PROXY_MAX_PARTIES];
    const char *marker;
    const char *text, *replacement;
    int dropped_replies;
    LIST_HEAD(, tunnel) tunnels;
};

/* The caller holds the mutex. */
static void sever(struct tunnel *tunnel)
{
    tunnel->severed = true;
    shutdown(tunnel->client, SHUT_RDWR);
    shutdown(tunnel->server, SHUT_RDWR);
    pthread_cond_broadcast(&tunnel->proxy->changed);
}

/* The caller holds the mutex. Returns whether the tunnel is still there. */
static bool wait_out_black_hole(struct tunnel *tunnel)
{
    struct proxy *proxy = tunnel->proxy;
    while (!tunnel->severed && proxy->links[tunnel->party] == LINK_BLACK_HOLE) {
        pthread_cond_wait(&proxy->changed, &proxy->mutex);
    }
    return !tunnel->severed && proxy->links[tunnel->party] == LINK_OPEN;
}

static bool may_pass(struct tunnel *tunnel, int from, char *bytes, size_t size)
{
    struct proxy *proxy = tunnel->proxy;
    pthread_mutex_lock(&proxy->mutex);
    bool passes = wait_out_black_hole(tunnel);
    if (from == tunnel->server && tunnel->drop_reply) {
        proxy->dropped_replies++;
        passes = false;
    } else if (from == tunnel->client && passes && !tunnel->drop_reply && proxy->marker &&
               memmem(bytes, size, proxy->marker, strlen(proxy->marker))) {
        proxy->marker = NULL;
        tunnel->drop_reply = true;
    }
    char *found = from == tunnel->server && proxy->text
                      ? memmem(bytes, size, proxy->text, strlen(proxy->text))
                      : NULL;
    for (size_t i = 0; found && proxy->replacement[i]; i++) {
        found[i] = proxy->replacement[i];
    }
    pthread_mutex_unlock(&proxy->mutex);
    return passes;
}

static void hang_up(struct tunnel *tunnel)
{
    pthread_mutex_lock(&tunnel->proxy->mutex);
    wait_out_black_hole(tunnel);
    sever(tunnel);
    pthread_mutex_unlock(&tunnel->proxy->mutex);
}

static void pump(struct tunnel *tunnel, int from, int to)
{
    char bytes[16384];
    ssize_t size;
    do {
        size = read(from, bytes, sizeof bytes);
    } while (size > 0 && may_pass(tunnel, from, bytes, (size_t)size) &&
             send(to, bytes, (size_t)size, MSG_NOSIGNAL) == size);
    hang_up(tunnel);
}

static void *replies_thread(void *argument)
{
    struct tunnel *tunnel = argument;
    pump(tunnel, tunnel->server, tunnel->client);
    return NULL;
}

static void carry(struct tunnel *tunnel)
{
    const struct sockaddr_in *target = &tunnel->proxy->target;
    pthread_t replies;
    if (!may_pass(tunnel, tunnel->client, "", 0) ||
        connect(tunnel->server, (const struct sockaddr *)target, sizeof *target) != 0 ||
        pthread_create(&replies, NULL, replies_thread, tunnel) != 0) {
        return;
    }
    pump(tunnel, tunnel->client, tunnel->server);
    pthread_join(replies, NULL);
}

static void *tunnel_thread(void *argument)
{
    struct tunnel *tunnel = argument;
    struct proxy *proxy = tunnel->proxy;
    carry(tunnel);

    pthread_mutex_lock(&proxy->mutex);
    LIST_REMOVE(tunnel, entry);
    close(tunnel->client);
    close(tunnel->server);
    free(tunnel);
    pthread_cond_broadcast(&proxy->changed);
    pthread_mutex_unlock(&proxy->mutex);
    return NULL;
}

static void open_tunnel(struct proxy *proxy, int client)
{
    struct tunnel *tunnel = memory_zeroed(sizeof *tunnel);
    tunnel->proxy = proxy;
    tunnel->party = proxy->party_of ? proxy->party_of(proxy->context, client) : 0;
    tunnel->client = client;
    tunnel->server = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    setsockopt(tunnel->client, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(tunnel->server, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));

    pthread_mutex_lock(&proxy->mutex);
    LIST_INSERT_HEAD(&proxy->tunnels, tunnel, entry);
    pthread_mutex_unlock(&proxy->mutex);

    pthread_t thread;
    if (pthread_create(&thread, NULL, tunnel_thread, tunnel) != 0) {
        abort();
    }
    pthread_detach(thread);
}

static void *acceptor_thread(void *argument)
{
    struct proxy *proxy = argument;
    int client;
    while ((client = accept4(proxy->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0) {
        open_tunnel(proxy, client);
    }
    return NULL;
}

struct proxy *proxy_start(struct sockaddr_in address, struct sockaddr_in target,
                          proxy_party_cb *party_of, void *context)
{
    struct proxy *proxy = memory_alloc(sizeof *proxy);
    *proxy = (struct proxy){
        .listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0),
        .target = target,
        .party_of = party_of,
        .context = context,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
    };
    setsockopt(proxy->listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(proxy->listener, (struct sockaddr *)&address, sizeof address) != 0 ||
        listen(proxy->listener, SOMAXCONN) != 0 ||
        pthread_create(&proxy->acceptor, NULL, acceptor_thread, proxy) != 0) {
        close(proxy->listener);
        free(proxy);
        return NULL;
    }
    return proxy;
}

void proxy_stop(struct proxy *proxy)
{
    shutdown(proxy->listener, SHUT_RDWR);
    pthread_join(proxy->acceptor, NULL);
    close(proxy->listener);
    for (int party = 0; party < PROXY_MAX_PARTIES; party++) {
        proxy_set_link(proxy, party, LINK_CUT);
    }
    pthread_mutex_lock(&proxy->mutex);
    while (!LIST_EMPTY(&proxy->tunnels)) {
        pthread_cond_wait(&proxy->changed, &proxy->mutex);
    }
    pthread_mutex_unlock(&proxy->mutex);
    free(proxy);
}

void proxy_set_link(struct proxy *proxy, int party, enum link_state state)
{
    pthread_mutex_lock(&proxy->mutex);
    proxy->links[party] = state;
    struct tunnel *tunnel;
    LIST_FOREACH (tunnel, &proxy->tunnels, entry) {
        if (state == LINK_CUT && tunnel->party == party) {
            sever(tunnel);
        }
    }
    pthread_cond_broadcast(&proxy->changed);
    pthread_mutex_unlock(&proxy->mutex);
}

void proxy_drop_reply(struct proxy *proxy, const char *marker)
{
    pthread_mutex_lock(&proxy->mutex);
    proxy->marker = marker;
    pthread_mutex_unlock(&proxy->mutex);
}

int proxy_dropped_replies(struct proxy *proxy)
{
    pthread_mutex_lock(&proxy->mutex);
    int count = proxy->dropped_replies;
    pthread_mutex_unlock(&proxy->mutex);
    return count;
}

void proxy_rewrite(struct proxy *proxy, const char *text, const char *replacement)
{
    pthread_mutex_lock(&proxy->mutex);
    proxy->text = text;
    proxy->replacement = replacement;
    pthread_mutex_unlock(&proxy->mutex);
}
