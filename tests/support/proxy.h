/*
 * A TCP proxy on loopback that misbehaves on request. It runs on threads of the process that
 * started it. Whoever connects belongs to a party, and each party has a link of its own.
 */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>

enum {
    PROXY_MAX_PARTIES = 32
};

enum link_state {
    LINK_OPEN,
    LINK_CUT,        /* connections are closed, and so is each new one */
    LINK_BLACK_HOLE, /* nothing passes, not even a close; it arrives late if the link opens again */
};

struct proxy;

/* Gives the party, below PROXY_MAX_PARTIES, of a new connection. Called on a proxy's thread. */
typedef int proxy_party_cb(void *context, int connection);

/* With no callback, everyone is party 0. Returns NULL if it cannot listen there. */
struct proxy *proxy_start(struct sockaddr_in address, struct sockaddr_in target,
                          proxy_party_cb *party_of, void *context);
void proxy_stop(struct proxy *proxy);

void proxy_set_link(struct proxy *proxy, int party, enum link_state state);

/*
 * Passes on the next request that contains `marker`, and closes its connection in place of the
 * reply. The marker must live until then.
 */
void proxy_drop_reply(struct proxy *proxy, const char *marker);
int proxy_dropped_replies(struct proxy *proxy);

/* In replies, overwrites `text` with one of the same length. Both must outlive the proxy. */
void proxy_rewrite(struct proxy *proxy, const char *text, const char *replacement);
