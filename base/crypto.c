#include "base/crypto.h"

#include "base/memory.h"
#include "base/text.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <stdlib.h>
#include <sys/random.h>

struct digest crypto_sha256(struct slice input)
{
    /* Looking the algorithm up costs more than hashing a token. */
    static EVP_MD *algorithm;
    static EVP_MD_CTX *context;
    if (!algorithm) {
        algorithm = memory_check(EVP_MD_fetch(NULL, "SHA256", NULL));
        context = memory_check(EVP_MD_CTX_new());
    }
    struct digest digest;
    if (!EVP_DigestInit_ex2(context, algorithm, NULL) ||
        !EVP_DigestUpdate(context, input.bytes, input.size) ||
        !EVP_DigestFinal_ex(context, digest.bytes, NULL)) {
        abort();
    }
    return digest;
}

bool crypto_equal(const struct digest *a, const struct digest *b)
{
    return CRYPTO_memcmp(a->bytes, b->bytes, sizeof a->bytes) == 0;
}

void crypto_random(void *out, size_t size)
{
    /* The most that the kernel always delivers in one call. */
    static unsigned char pool[256];
    static size_t left;
    if (left < size) {
        if (getrandom(pool, sizeof pool, 0) != sizeof pool) {
            abort();
        }
        left = sizeof pool;
    }
    left -= size;
    memcpy(out, pool + left, size);
}

int64_t crypto_random_below(int64_t bound)
{
    uint64_t value = 0;
    crypto_random(&value, sizeof value);
    return (int64_t)(value % (uint64_t)bound);
}

void crypto_new_id(char id[CRYPTO_ID_LENGTH + 1])
{
    unsigned char bits[CRYPTO_ID_LENGTH / 2];
    crypto_random(bits, sizeof bits);
    text_to_hex(id, bits, sizeof bits);
    id[CRYPTO_ID_LENGTH] = '\0';
}
