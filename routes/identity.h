/* Who is calling. A token is only a key: it is never validated or decoded, only hashed. */
#pragma once

#include "base/crypto.h"
#include "routes/request.h"

/* Drops white space and a "Bearer" prefix. */
struct slice identity_normalize(struct slice token);

/* Hashes the first identity that the request carries, if any. */
bool identity_find(const struct request *request, bool from_cookie, struct digest *identity);

/* Like identity_find, but answers 401 if there is none. */
bool identity_require(struct request *request, struct digest *identity);
