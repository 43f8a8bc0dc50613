#include "service/access.h"

#include "base/address.h"
#include "routes/identity.h"
#include "routes/table.h"

#include <netinet/in.h>
#include <strings.h>

static bool is_key(const struct access_policy *policy, struct slice offered)
{
    if (offered.size == 0) {
        return false;
    }
    struct digest digest = crypto_sha256(offered);
    return crypto_equal(&digest, &policy->key);
}

static bool has_key(const struct access_policy *policy, const struct request_headers *headers,
                    unsigned flags)
{
    return is_key(policy, headers->api_key) ||
           ((flags & ROUTE_DAPR) && is_key(policy, headers->dapr_token)) ||
           ((flags & ROUTE_BEARER_KEY) &&
            is_key(policy, identity_normalize(headers->authorization)));
}

/* Browsers without Sec-Fetch-Site still send Origin with whatever can change something. */
static bool is_from_another_site(const struct request_headers *headers)
{
    if (headers->fetch_site.bytes) {
        return !slice_is_any_case(headers->fetch_site, "same-origin") &&
               !slice_is_any_case(headers->fetch_site, "none");
    }
    struct slice authority = headers->origin;
    slice_split(&authority, '/');
    slice_split(&authority, '/');
    return headers->origin.bytes && (!authority.size || !slice_equal(authority, headers->host));
}

static bool is_local(struct slice name)
{
    size_t suffix = strlen(".localhost");
    if (slice_is_any_case(name, "localhost") ||
        (name.size > suffix &&
         slice_is_any_case(slice_skip(name, name.size - suffix), ".localhost"))) {
        return true;
    }
    char host[INET6_ADDRSTRLEN] = "";
    if (name.size && name.size < sizeof host) {
        memcpy(host, name.bytes, name.size);
    }
    return address_is_loopback(host);
}

/* A page can point its own domain at 127.0.0.1, but the browser still names that domain in Host. */
static bool is_allowed_host(const struct access_policy *policy, struct slice host)
{
    struct slice port = host;
    struct slice name = slice_starts_with(host, "[") ? slice_skip(slice_split(&port, ']'), 1)
                                                     : slice_split(&port, ':');
    name.size -= name.size && name.bytes[name.size - 1] == '.';
    for (struct slice rest = slice_of(policy->allowed_hosts); rest.size;) {
        struct slice allowed = slice_trim(slice_split(&rest, ','));
        if (name.size && name.size == allowed.size &&
            strncasecmp(name.bytes, allowed.bytes, name.size) == 0) {
            return true;
        }
    }
    return is_local(name);
}

struct status access_check(const struct access_policy *policy, const struct request *request)
{
    const struct request_headers *headers = &request->headers;
    unsigned flags = request->route ? request->route->flags : 0;
    if (policy->has_key) {
        bool allowed = (flags & ROUTE_WITHOUT_KEY) || has_key(policy, headers, flags);
        return (struct status){allowed ? OUTCOME_OK : OUTCOME_BAD_API_KEY, NULL};
    }
    if (flags & ROUTE_ANY_ORIGIN) {
        return (struct status){0};
    }
    if (is_from_another_site(headers)) {
        return (struct status){OUTCOME_FORBIDDEN_ORIGIN,
                               "A browser sent this request for another site. Without an API key "
                               "(--api-key-file), those are refused."};
    }
    if (policy->checks_host && headers->host.bytes && !is_allowed_host(policy, headers->host)) {
        return (struct status){
            OUTCOME_FORBIDDEN_ORIGIN,
            "The Host header must be localhost, a loopback address or one of "
            "--allowed-hosts, unless the service has an API key (--api-key-file)."};
    }
    return (struct status){0};
}
