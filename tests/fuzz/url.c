#include "store/redis/url.h"
#include "base/text.h"
#include "tests/fuzz/fuzz.h"

static void render(struct buffer *out, const struct redis_url *url)
{
    bool is_socket = url->addresses[0].port == ADDRESS_UNIX;
    buffer_format(out, "%s%s%s://", is_socket ? "unix" : "redis", url->tls ? "s" : "",
                  url->sentinel_name ? "+sentinel" : "");
    text_add_percent_encoded(out, slice_of(url->user));
    buffer_add_char(out, ':');
    text_add_percent_encoded(out, slice_of(url->password));
    buffer_add_char(out, '@');
    if (is_socket) {
        text_add_percent_encoded(out, slice_of(url->addresses[0].host));
        buffer_format(out, "?db=%lld", (long long)url->database);
        return;
    }
    for (size_t i = 0; i < url->address_count; i++) {
        holds(url->addresses[i].port > 0);
        char *address = address_format(&url->addresses[i]);
        buffer_format(out, "%s%s", i ? "," : "", address);
        free(address);
    }
    if (url->sentinel_name) {
        buffer_add_char(out, '/');
        text_add_percent_encoded(out, slice_of(url->sentinel_name));
    }
    buffer_format(out, "/%lld", (long long)url->database);
}

static void check_round_trip(const struct redis_url *url)
{
    struct buffer text = {0};
    struct buffer error = {0};
    struct redis_url again;
    holds(url->address_count > 0 && url->database >= 0);
    render(&text, url);
    holds(redis_url_parse(text.bytes, &again, &error));
    holds(again.tls == url->tls && again.database == url->database);
    holds(slice_is(slice_of(again.user), url->user));
    holds(slice_is(slice_of(again.password), url->password));
    holds(slice_is(slice_of(again.sentinel_name), url->sentinel_name));
    holds(again.address_count == url->address_count);
    for (size_t i = 0; i < url->address_count; i++) {
        holds(address_equal(&again.addresses[i], &url->addresses[i]));
    }
    redis_url_free(&again);
    buffer_free(&text);
}

static void fuzz(struct slice input)
{
    char *text = slice_dup(input);
    struct buffer error = {0};
    struct redis_url url;
    if (redis_url_parse(text, &url, &error)) {
        check_round_trip(&url);
    } else {
        holds(error.size && !strstr(error.bytes, "hunter2"));
    }
    redis_url_free(&url);
    buffer_free(&error);
    free(text);
}
