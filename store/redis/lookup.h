/* One DNS lookup that does not block the loop. */
#pragma once

#include "base/address.h"
#include "base/loop.h"

#include <event2/util.h>

struct lookup;

/* Fires `done` when there is an answer. Each lookup reads the resolver's files anew. */
struct lookup *lookup_start(const struct address *address, struct timer *done);

/* Returns the addresses, which the lookup owns, or NULL with the reason in `why`. */
const struct evutil_addrinfo *lookup_answer(const struct lookup *lookup, const char **why);

/* Also cancels it. Accepts NULL. */
void lookup_free(struct lookup *lookup);
