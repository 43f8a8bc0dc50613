/* Addresses, and the Redis URLs that are made of them. */
#include "store/redis/url.h"
#include "tests/support/support.h"

TEST(an_address_is_a_host_with_an_optional_port)
{
    static const char *const samples[][2] = {{"localhost", "localhost:7200"},
                                             {"127.0.0.1:0", "127.0.0.1:0"},
                                             {"a:65535", "a:65535"},
                                             {"[::1]", "[::1]:7200"},
                                             {"[::1]:80", "[::1]:80"}};
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        struct address address;
        require(address_parse(slice_of(samples[i][0]), 7200, &address), "%s", samples[i][0]);
        ck_assert_str_eq(keep(address_format(&address)), samples[i][1]);
    }
}

TEST(what_is_not_an_address_is_refused)
{
    const char *const texts[] = {"",
                                 ":80",
                                 "a:",
                                 "a:65536",
                                 "a:-1",
                                 "a:http",
                                 "::1",
                                 "[::1",
                                 "[]:80",
                                 "[::1]80",
                                 "a b",
                                 "a\n",
                                 repeated("a", ADDRESS_HOST_SIZE)};
    struct address address;
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        require(!address_parse(slice_of(texts[i]), 7200, &address), "\"%s\" passes", texts[i]);
    }
    ck_assert(address_set_path(&address, slice_of(repeated("/", 107))));
    ck_assert(!address_set_path(&address, slice_of(repeated("/", 108))));
}

static const char *part(const char *name, const char *value)
{
    return value ? textf(" %s=%s", name, value) : "";
}

static const char *describe(const char *text)
{
    struct redis_url url;
    struct buffer out = {0};
    if (redis_url_parse(text, &url, &out)) {
        for (size_t i = 0; i < url.address_count; i++) {
            buffer_format(&out, "%s ", (char *)keep(address_format(&url.addresses[i])));
        }
        buffer_format(&out, "db=%lld%s%s%s%s", (long long)url.database, url.tls ? " tls" : "",
                      part("user", url.user), part("password", url.password),
                      part("primary", url.sentinel_name));
    }
    redis_url_free(&url);
    return keep(out.bytes);
}

TEST(every_form_of_redis_url_is_read)
{
    static const char *const samples[][2] = {
        {"redis://a", "a:6379 db=0"},
        {"redis://a/", "a:6379 db=0"},
        {"REDISS://a:1/15", "a:1 db=15 tls"},
        {"redis://a, b:2,[::1]:3", "a:6379 b:2 [::1]:3 db=0"},
        {"redis://u:p@a", "a:6379 db=0 user=u password=p"},
        {"redis://:p@s:s/w%25+@a/1", "a:6379 db=1 password=p@s:s/w%+"},
        {"redis+sentinel://a,b:2/main", "a:26379 b:2 db=0 primary=main"},
        {"rediss+sentinel://:p@a/x%2Fy/3", "a:26379 db=3 tls password=p primary=x/y"},
        {"unix:///run/a@b%20c.sock", "unix:/run/a@b c.sock db=0"},
        {"unix://u:p@/run/r.sock?db=2", "unix:/run/r.sock db=2 user=u password=p"},
        {"\xEF\xBB\xBFredis://a/2\r\n", "a:6379 db=2"},
    };
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        ck_assert_str_eq(describe(samples[i][0]), samples[i][1]);
    }
}

TEST(a_bad_redis_url_is_explained_without_its_password)
{
    static const char *const samples[][2] = {
        {"localhost:6379", "must start with redis://"},
        {"http://:hunter2@a", "must start with redis://"},
        {"redis://", "HOST:PORT"},
        {"redis://:hunter2@a:0", "HOST:PORT"},
        {"redis://user:hunter2", "HOST:PORT"},
        {"redis://a,,b", "HOST:PORT"},
        {"redis://a?password=hunter2", "HOST:PORT"},
        {"redis://a,a:6379", "twice"},
        {"redis://:hunter2%@a", "%25"},
        {"redis://:hunter2%00@a", "%25"},
        {"redis://a/hunter2", "database"},
        {"redis://a/0?ssl=true", "database"},
        {"redis+sentinel://:hunter2@a,b", "primary's name"},
        {"unix://redis.sock", "absolute path"},
        {"unix:///r.sock?password=hunter2", "?db="},
    };
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        expect_contains(describe(samples[i][0]), samples[i][1]);
        expect_lacks(describe(samples[i][0]), "hunter2");
    }
}
