#include "routes/identity.h"

#include "base/memory.h"
#include "routes/reply.h"

struct slice identity_normalize(struct slice token)
{
    token = slice_trim(token);
    struct slice rest = token;
    if (token.size && slice_is_any_case(slice_split(&rest, ' '), "Bearer")) {
        return slice_trim(rest);
    }
    return token;
}

bool identity_find(const struct request *request, bool from_cookie, struct digest *identity)
{
    const struct request_headers *headers = &request->headers;
    const struct slice sources[] = {identity_normalize(headers->token), headers->session_id,
                                    headers->auth_token,
                                    from_cookie ? headers->cookie_id : (struct slice){0}};
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        if (sources[i].size) {
            *identity = crypto_sha256(sources[i]);
            return true;
        }
    }
    return false;
}

bool identity_require(struct request *request, struct digest *identity)
{
    return identity_find(request, true, identity) ||
           reply_refuse(request, OUTCOME_IDENTITY_REQUIRED,
                        "This call needs the caller's identity: a token in %s, or an id in "
                        "X-Session-Id, X-Auth-Token or the %s cookie.",
                        request->settings->token_header, request->settings->session_cookie);
}
