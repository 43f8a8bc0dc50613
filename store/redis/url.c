#include "store/redis/url.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>

enum {
    REDIS_PORT = 6379,
    SENTINEL_PORT = 26379,
    MAX_ADDRESSES = 256,
};

static const struct scheme {
    const char *name;
    bool tls, sentinel, socket;
} schemes[] = {
    {.name = "redis"},
    {.name = "rediss", .tls = true},
    {.name = "redis+sentinel", .sentinel = true},
    {.name = "rediss+sentinel", .tls = true, .sentinel = true},
    {.name = "unix", .socket = true},
};

static const char *decode(struct slice text, char **decoded)
{
    if (text.size == 0) {
        return NULL;
    }
    *decoded = slice_dup(text);
    if (!text_percent_decode(*decoded, &text.size) || memchr(*decoded, 0, text.size)) {
        return "it has a % that is not an escape; write a literal % as %25";
    }
    (*decoded)[text.size] = '\0';
    return NULL;
}

/* The last @ ends the credentials, so that a password may hold @ and / as they are. */
static const char *parse_credentials(struct slice *rest, struct redis_url *url)
{
    const char *at = rest->size ? memrchr(rest->bytes, '@', rest->size) : NULL;
    if (!at || rest->bytes[0] == '/') {
        return NULL;
    }
    struct slice password = slice_make(rest->bytes, (size_t)(at - rest->bytes));
    *rest = slice_skip(*rest, password.size + 1);
    const char *fault = decode(slice_split(&password, ':'), &url->user);
    return fault ? fault : decode(password, &url->password);
}

static const char *parse_database(struct slice text, struct redis_url *url)
{
    if (text.size && !slice_to_integer(text, &url->database)) {
        return "the database must be a number, as in redis://host:6379/2, and nothing may follow "
               "it";
    }
    return NULL;
}

static struct address *add_address(struct redis_url *url)
{
    url->addresses =
        memory_resize(url->addresses, (url->address_count + 1) * sizeof *url->addresses);
    return &url->addresses[url->address_count++];
}

static const char *parse_socket(struct slice rest, struct redis_url *url)
{
    char *path = NULL;
    const char *fault = decode(slice_split(&rest, '?'), &path);
    if (!fault && (!path || *path != '/' || !address_set_path(add_address(url), slice_of(path)))) {
        fault = "it needs an absolute path of up to 107 bytes, as in unix:///run/redis.sock";
    }
    free(path);
    if (!fault && rest.bytes && !slice_is(slice_split(&rest, '='), "db")) {
        fault = "only ?db=NUMBER may follow the path";
    }
    return fault ? fault : parse_database(rest, url);
}

static const char *parse_hosts(struct slice rest, bool sentinel, struct redis_url *url)
{
    struct slice hosts = slice_split(&rest, '/');
    do {
        struct address *address = add_address(url);
        if (!address_parse(slice_trim(slice_split(&hosts, ',')),
                           sentinel ? SENTINEL_PORT : REDIS_PORT, address) ||
            address->port == 0 || strpbrk(address->host, "?#")) {
            return "each server must be HOST, HOST:PORT or [IPV6]:PORT";
        }
        for (const struct address *earlier = url->addresses; earlier < address; earlier++) {
            if (address_equal(earlier, address)) {
                return "it lists one server twice";
            }
        }
    } while (hosts.bytes && url->address_count < MAX_ADDRESSES);
    if (hosts.bytes) {
        return "it lists more than 256 servers";
    }
    const char *fault = sentinel ? decode(slice_split(&rest, '/'), &url->sentinel_name) : NULL;
    if (!fault && sentinel && !url->sentinel_name) {
        fault = "the primary's name must follow the Sentinels, as in redis+sentinel://a,b,c/NAME";
    }
    return fault ? fault : parse_database(rest, url);
}

static const char *parse(struct slice rest, struct redis_url *url)
{
    struct slice name = slice_split(&rest, ':');
    for (size_t i = 0; i < COUNT_OF(schemes) && slice_starts_with(rest, "//"); i++) {
        if (slice_is_any_case(name, schemes[i].name)) {
            url->tls = schemes[i].tls;
            rest = slice_skip(rest, 2);
            const char *fault = parse_credentials(&rest, url);
            if (fault) {
                return fault;
            }
            return schemes[i].socket ? parse_socket(rest, url)
                                     : parse_hosts(rest, schemes[i].sentinel, url);
        }
    }
    return "it must start with redis://, rediss://, redis+sentinel://, rediss+sentinel:// or "
           "unix://";
}

bool redis_url_parse(const char *text, struct redis_url *url, struct buffer *error)
{
    *url = (struct redis_url){0};
    const char *fault = parse(slice_trim(slice_skip_bom(slice_of(text))), url);
    if (fault) {
        buffer_format(error, "The Redis URL is not valid: %s.", fault);
    }
    return !fault;
}

void redis_url_free(struct redis_url *url)
{
    free(url->user);
    free(url->password);
    free(url->sentinel_name);
    free(url->addresses);
    *url = (struct redis_url){0};
}
