/*
 * A client's connection, and its deadlines. libmicrohttpd's own timeout restarts with every byte,
 * so a client that trickles would keep a connection for ever.
 */
#pragma once

#include "base/buffer.h"
#include "base/loop.h"
#include "base/outcome.h"

#include <microhttpd.h>
#include <sys/queue.h>

enum peer_state {
    PEER_NEW,       /* has sent no request line yet */
    PEER_RECEIVING, /* the rest of a request */
    PEER_SENDING,
    PEER_IDLE,    /* between requests */
    PEER_WAITING, /* for us, so it has no deadline */
    PEER_CLOSING,
};

struct peer {
    TAILQ_ENTRY(peer) entry;
    struct shard *shard;
    int fd;
    enum peer_state state;
    int64_t since_ms;
    struct buffer spare; /* the last reply's body, emptied for the next */
    bool refused;        /* before all of its request was read */
};

struct peers {
    TAILQ_HEAD(peer_list, peer) in_state[PEER_WAITING]; /* each oldest first */
    int64_t request_timeout_ms;
    int64_t most_bytes; /* since memory was last given back */
    int closing;
    struct timer check;
};

void peers_init(struct peers *peers, int64_t request_timeout_ms);

/* At the limit of connections: closes the one that has been of no use for longest, if any. */
bool peers_make_room(struct peers *peers);

/* An MHD_NotifyConnectionCallback whose context is the shard. */
void peer_notify_cb(void *context, struct MHD_Connection *connection, void **socket_context,
                    enum MHD_ConnectionNotificationCode code);

void peer_enter(struct peer *peer, enum peer_state state, int64_t now_ms);

/* Writes a last reply past libmicrohttpd, which must not be writing one. Over TLS it cannot. */
void peer_refuse(struct peer *peer, unsigned code, struct status status);

/* Has libmicrohttpd find the connection closed. */
void peer_close(struct peer *peer);

bool peer_has_hung_up(const struct peer *peer);
