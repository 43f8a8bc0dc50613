#include "store/redis/tls.h"

#include "base/memory.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>

static const char *last_reason(void)
{
    unsigned long code = ERR_peek_error();
    const char *reason =
        ERR_SYSTEM_ERROR(code) ? strerror(ERR_GET_REASON(code)) : ERR_reason_error_string(code);
    ERR_clear_error();
    return reason ? reason : "the connection was closed";
}

static const char *load_files(SSL_CTX *context, const struct redis_settings *settings)
{
    if (settings->ca_file ? !SSL_CTX_load_verify_file(context, settings->ca_file)
                          : !SSL_CTX_set_default_verify_paths(context)) {
        return "--redis-ca";
    }
    if (settings->cert_file && !SSL_CTX_use_certificate_chain_file(context, settings->cert_file)) {
        return "--redis-cert";
    }
    const char *key_file = settings->key_file ? settings->key_file : settings->cert_file;
    if (key_file && (!SSL_CTX_use_PrivateKey_file(context, key_file, SSL_FILETYPE_PEM) ||
                     !SSL_CTX_check_private_key(context))) {
        return "--redis-key";
    }
    return NULL;
}

SSL_CTX *tls_context_new(const struct redis_settings *settings, struct buffer *error)
{
    SSL_CTX *context = memory_check(SSL_CTX_new(TLS_client_method()));
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    /* An empty passphrase, so that an encrypted key fails instead of prompting. */
    SSL_CTX_set_default_passwd_cb_userdata(context, "");
    const char *flag = load_files(context, settings);
    if (flag) {
        buffer_format(error, "Cannot use the PEM file of %s: %s.", flag, last_reason());
        SSL_CTX_free(context);
        return NULL;
    }
    return context;
}

SSL *tls_session_new(SSL_CTX *context, int fd, const char *host)
{
    SSL *session = memory_check(SSL_new(context));
    SSL_set_fd(session, fd);
    SSL_set_connect_state(session);
    if (!X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), host)) {
        SSL_set_hostflags(session, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
        memory_check(SSL_set1_host(session, host) ? session : NULL);
        SSL_set_tlsext_host_name(session, host);
    }
    ERR_clear_error();
    return session;
}

static const char *advice(long verdict)
{
    switch (verdict) {
    case X509_V_ERR_HOSTNAME_MISMATCH:
    case X509_V_ERR_IP_ADDRESS_MISMATCH:
        return "use a host name that the certificate lists";
    case X509_V_ERR_CERT_NOT_YET_VALID:
    case X509_V_ERR_CERT_HAS_EXPIRED:
        return "renew it, or correct this machine's clock";
    default:
        return "give the CA that signed it with --redis-ca";
    }
}

bool tls_describe_failure(SSL *session, struct buffer *why)
{
    long verdict = SSL_get_verify_result(session);
    if (verdict != X509_V_OK) {
        buffer_format(why, "its TLS certificate was refused (%s); %s",
                      X509_verify_cert_error_string(verdict), advice(verdict));
        ERR_clear_error();
        return true;
    }
    unsigned long code = ERR_peek_error();
    bool alert = ERR_GET_LIB(code) == ERR_LIB_SSL && ERR_GET_REASON(code) > SSL_AD_REASON_OFFSET &&
                 ERR_GET_REASON(code) < SSL_AD_REASON_OFFSET + 256;
    buffer_format(why, "TLS failed (%s)%s", last_reason(),
                  alert ? "; check the client certificate in --redis-cert and --redis-key" : "");
    return alert;
}
