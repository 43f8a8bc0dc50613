/* TLS to Redis, with the certificate and the host name verified. */
#pragma once

#include "base/buffer.h"
#include "store/redis/settings.h"

#include <openssl/ssl.h>

/* Returns NULL with a message if a file cannot be used. */
SSL_CTX *tls_context_new(const struct redis_settings *settings, struct buffer *error);

SSL *tls_session_new(SSL_CTX *context, int fd, const char *host);

/* Describes the failure of the last call. Returns whether only other settings can mend it. */
bool tls_describe_failure(SSL *session, struct buffer *why);
