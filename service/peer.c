#include "service/peer.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/metrics.h"
#include "service/farewell.h"
#include "service/http.h"

#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>

enum {
    CHECK_MS = 200,
    /* Longer than clients keep a connection in their pools, so that they close it first. */
    IDLE_TIMEOUT_MS = 5 * 60 * 1000,
    /* A younger connection is not closed to make room. */
    PROTECTED_MS = 1000,
    MOST_CLOSING = 32,
    WORTH_RETURNING = 8 * 1024 * 1024,
};

void peer_enter(struct peer *peer, enum peer_state state, int64_t now_ms)
{
    struct peers *peers = &peer->shard->http->peers;
    if (peer->state == PEER_CLOSING) {
        return;
    }
    if (peer->state < PEER_WAITING) {
        TAILQ_REMOVE(&peers->in_state[peer->state], peer, entry);
    }
    peer->state = state;
    peer->since_ms = now_ms;
    if (state < PEER_WAITING) {
        TAILQ_INSERT_TAIL(&peers->in_state[state], peer, entry);
    }
    peers->closing += state == PEER_CLOSING;
}

void peer_refuse(struct peer *peer, unsigned code, struct status status)
{
    peer->refused = true;
    if (!peer->shard->http->tls_cert) {
        farewell_write(peer->fd, code, status);
    }
}

void peer_close(struct peer *peer)
{
    peer_enter(peer, PEER_CLOSING, 0);
    shutdown(peer->fd, SHUT_RDWR);
}

bool peer_has_hung_up(const struct peer *peer)
{
    return poll(&(struct pollfd){.fd = peer->fd, .events = POLLRDHUP}, 1, 0) > 0;
}

/* The allocator would keep the memory of a crowd, or of large bodies, long after they have gone. */
static void return_memory(struct peers *peers)
{
    int64_t bytes = metrics.connections * HTTP_CONNECTION_MEMORY +
                    CONTAINER_OF(peers, struct http, peers)->bytes_in_hand;
    if (bytes > peers->most_bytes) {
        peers->most_bytes = bytes;
    } else if (peers->most_bytes - 2 * bytes > WORTH_RETURNING) {
        peers->most_bytes = bytes;
        malloc_trim(0);
    }
}

static void check_cb(struct timer *timer)
{
    struct peers *peers = CONTAINER_OF(timer, struct peers, check);
    int64_t now_ms = clock_now_ms();
    for (enum peer_state state = 0; state < PEER_WAITING; state++) {
        int64_t allowed_ms = state == PEER_IDLE ? IDLE_TIMEOUT_MS : peers->request_timeout_ms;
        struct peer *peer = NULL;
        while ((peer = TAILQ_FIRST(&peers->in_state[state])) &&
               now_ms - peer->since_ms > allowed_ms) {
            /* A new connection gets no reply: a client would take it for that of its request. */
            if (state == PEER_RECEIVING) {
                peer_refuse(peer, 408, (struct status){OUTCOME_REQUEST_TIMEOUT, NULL});
            }
            peer_close(peer);
        }
    }
    return_memory(peers);
    timer_start(timer, CHECK_MS);
}

bool peers_make_room(struct peers *peers)
{
    struct peer *oldest = NULL;
    for (enum peer_state state = 0; state < PEER_WAITING; state++) {
        struct peer *first = TAILQ_FIRST(&peers->in_state[state]);
        oldest = first && (!oldest || first->since_ms < oldest->since_ms) ? first : oldest;
    }
    if (!oldest || clock_now_ms() - oldest->since_ms < PROTECTED_MS ||
        peers->closing >= MOST_CLOSING) {
        return false;
    }
    peer_close(oldest);
    return true;
}

void peers_init(struct peers *peers, int64_t request_timeout_ms)
{
    for (enum peer_state state = 0; state < PEER_WAITING; state++) {
        TAILQ_INIT(&peers->in_state[state]);
    }
    peers->request_timeout_ms = request_timeout_ms;
    timer_init(&peers->check, check_cb);
    timer_start(&peers->check, CHECK_MS);
}

static void peer_free(struct peer *peer)
{
    int unread = 0;
    if (peer->refused || (ioctl(peer->fd, FIONREAD, &unread) == 0 && unread)) {
        int copy = fcntl(peer->fd, F_DUPFD_CLOEXEC, 0);
        if (copy >= 0) {
            farewell_close(copy);
        }
    }
    peer_enter(peer, PEER_CLOSING, 0);
    peer->shard->http->peers.closing--;
    buffer_free(&peer->spare);
    free(peer);
}

void peer_notify_cb(void *context, struct MHD_Connection *connection, void **socket_context,
                    enum MHD_ConnectionNotificationCode code)
{
    struct shard *shard = context;
    int step = code == MHD_CONNECTION_NOTIFY_STARTED ? 1 : -1;
    shard->connections += step;
    metrics.connections += step;
    if (code != MHD_CONNECTION_NOTIFY_STARTED) {
        peer_free(*socket_context);
        return;
    }
    struct peer *peer = memory_alloc(sizeof *peer);
    *peer = (struct peer){
        .shard = shard,
        .fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
        .state = PEER_WAITING,
    };
    peer_enter(peer, PEER_NEW, clock_now_ms());
    *socket_context = peer;
}
