/* Hashes and random ids. For one thread, and not across a fork. */
#pragma once

#include "base/slice.h"

enum {
    CRYPTO_DIGEST_SIZE = 32,
    CRYPTO_ID_LENGTH = 32,
};

struct digest {
    unsigned char bytes[CRYPTO_DIGEST_SIZE];
};

struct digest crypto_sha256(struct slice input);

/* Takes the same time wherever two digests differ. */
bool crypto_equal(const struct digest *a, const struct digest *b);

/* `size` is at most 256. */
void crypto_random(void *out, size_t size);

/* A number from 0 to bound - 1, for jitter. */
int64_t crypto_random_below(int64_t bound);

/* Writes 128 random bits as hex digits, and a NUL. */
void crypto_new_id(char id[CRYPTO_ID_LENGTH + 1]);
