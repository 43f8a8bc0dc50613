#include "service/settings.h"

#include "base/duration.h"

#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define DRAFT(field) offsetof(struct settings_draft, field)
#define SETTING(field) DRAFT(settings.field)
#define REDIS(field) DRAFT(settings.store.redis.field)

#define ALPHANUMERIC "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
#define HTTP_TOKEN_PUNCTUATION "!#$%&'*+-.^_`|~"

enum {
    HOUR_MS = 3600000,
    NAME_MAX_BYTES = 64,
    SAME_AS_TIMEOUT = -1,
};

_Static_assert((int)FLAG_LIST_MAX <= (int)STORE_MAX_REDLOCK_NODES, "every --redlock must fit");

/* clang-format off */
static const struct flag http_flags[] = {
    {"listen", "ADDRESS", FLAG_TEXT, SETTING(listen), .preset = "127.0.0.1:7200",
     .help = "HOST:PORT, [IPV6]:PORT or unix:PATH. Port 0 picks a free one."},
    {"api-key-file", "FILE", FLAG_SECRET, SETTING(api_key),
     .help = "Holds the key that callers must send in X-Api-Key."},
    {"no-auth", NULL, FLAG_SWITCH, SETTING(no_auth),
     .help = "Allow listening beyond loopback without a key. A key that is set is still required."},
    {"allowed-hosts", "NAMES", FLAG_TEXT, SETTING(allowed_hosts),
     .help = "Without a key: the names that Host may have besides local ones, with commas between. "
             "Unless it is given, Host is checked only on loopback."},
    {"tls-cert", "FILE", FLAG_PATH, SETTING(tls_cert),
     .help = "Serve HTTPS with this PEM certificate chain."},
    {"tls-key", "FILE", FLAG_PATH, SETTING(tls_key),
     .help = "The PEM private key of that certificate."},
    {"max-connections", "N", FLAG_COUNT, SETTING(max_connections), .preset = "50000",
     .min = 1, .max = 10000000,
     .help = "Most open connections. The hard descriptor limit may allow fewer."},
    {"max-body", "SIZE", FLAG_BYTES, SETTING(max_body), .preset = "1MiB",
     .min = 1, .max = 256 << 20,
     .help = "Largest request body, and largest data of one session."},
    {"request-timeout", "DURATION", FLAG_DURATION, SETTING(request_timeout_ms), .preset = "10s",
     .min = 1, .max = HOUR_MS,
     .help = "Time for a request's headers and body to arrive."},
    {0},
};

static const struct flag session_flags[] = {
    {"token-header", "NAME", FLAG_TEXT, SETTING(token_header), .preset = "Authorization",
     .help = "The header that identifies a caller first."},
    {"session-cookie", "NAME", FLAG_TEXT, SETTING(session_cookie), .preset = "SESSION",
     .help = "The cookie that identifies a caller when no header does."},
    {"session-ttl", "DURATION", FLAG_DURATION, SETTING(session_ttl_ms), .preset = "2h",
     .min = 1, .max = DURATION_MAX_MS, .unbounded = "forever",
     .help = "Idle time of a session that sets none."},
    {"session-cache", "SIZE", FLAG_BYTES, SETTING(store.session_cache_bytes), .preset = "4MiB",
     .min = 0, .max = INT64_C(64) << 30,
     .help = "Memory for the data of sessions read lately. Every read still asks Redis whether it "
             "has changed."},
    {0},
};

static const struct flag redis_flags[] = {
    {"redis", "URL", FLAG_TEXT, SETTING(store.url), .otherwise = "a private Redis",
     .help = "The Redis to use: redis://, rediss://, redis+sentinel://, rediss+sentinel:// or "
             "unix://."},
    {"data-dir", "DIR", FLAG_PATH, SETTING(data_dir), .otherwise = "$XDG_STATE_HOME/holdfast",
     .help = "Where the private Redis keeps its data. One service per folder."},
    {"redlock", "URL", FLAG_LIST, DRAFT(redlock),
     .help = "Keep locks on a majority of these independent servers. Give it three or more "
             "times, with --redis."},
    {"key-prefix", "PREFIX", FLAG_TEXT, REDIS(key_prefix), .preset = "holdfast",
     .help = "Start of every key and channel. Instances with the same prefix share their locks."},
    {"redis-password-file", "FILE", FLAG_SECRET, REDIS(password),
     .help = "Holds the password of the data nodes. It overrides one in a URL."},
    {"sentinel-password-file", "FILE", FLAG_SECRET, REDIS(sentinel_password),
     .help = "Holds the password of the Sentinels."},
    {"redis-ca", "FILE", FLAG_PATH, REDIS(ca_file), .otherwise = "the system's",
     .help = "PEM certificates of the authorities to trust for TLS to Redis."},
    {"redis-cert", "FILE", FLAG_PATH, REDIS(cert_file),
     .help = "PEM client certificate to show to Redis."},
    {"redis-key", "FILE", FLAG_PATH, REDIS(key_file),
     .help = "The PEM private key of that certificate."},
    {"redis-client-name", "NAME", FLAG_TEXT, REDIS(client_name), .preset = "holdfast",
     .help = "What CLIENT LIST calls the connections."},
    {0},
};

static const struct flag connection_flags[] = {
    {"redis-timeout", "DURATION", FLAG_DURATION, REDIS(timeout_ms), .preset = "5s",
     .min = 1, .max = HOUR_MS,
     .help = "Deadline of one operation, retries included."},
    {"redis-connect-timeout", "DURATION", FLAG_DURATION, REDIS(connect_timeout_ms), .preset = "2s",
     .min = 1, .max = HOUR_MS,
     .help = "Deadline of one attempt to connect."},
    {"redis-max-wait", "DURATION", FLAG_DURATION, REDIS(max_wait_ms),
     .otherwise = "--redis-timeout", .min = 0, .max = HOUR_MS,
     .help = "How long a request waits for a usable connection. 0 fails at once."},
    {"redis-connections", "N", FLAG_COUNT, REDIS(connections), .preset = "1",
     .min = 1, .max = 64,
     .help = "Pipelined connections to each node."},
    {"redis-max-pending", "N", FLAG_COUNT, REDIS(max_pending), .preset = "1024",
     .min = 1, .max = 1000000,
     .help = "Commands in flight before further requests must wait."},
    {"redis-ping-interval", "DURATION", FLAG_DURATION, REDIS(ping_interval_ms), .preset = "5s",
     .min = 10, .max = HOUR_MS,
     .help = "How often an idle connection is tested."},
    {"busy-poll", "MICROSECONDS", FLAG_COUNT, REDIS(busy_poll_us), .preset = "150",
     .min = 0, .max = 1000,
     .help = "How long to poll before sleeping, while Redis or the clients are that quick; four "
             "times as long for a hand-off in a fast-moving queue. 0 saves some processor time "
             "and adds latency."},
    {"replica-acks", "N", FLAG_COUNT, REDIS(replica_acks), .preset = "all",
     .min = 0, .max = 100, .unbounded = "all",
     .help = "Replicas that must confirm a write. With fewer than all live ones, a failover can "
             "grant a lock twice."},
    {"read-replicas", NULL, FLAG_SWITCH, REDIS(read_replicas),
     .help = "Send inspect and list calls to replicas."},
    {"cluster-scan-interval", "DURATION", FLAG_DURATION, REDIS(cluster_scan_interval_ms),
     .preset = "2s", .min = 10, .max = HOUR_MS,
     .help = "How often a Cluster's slot map is read again."},
    {"restart-grace", "DURATION", FLAG_DURATION, REDIS(restart_grace_ms), .preset = "2s",
     .min = 0, .max = HOUR_MS,
     .help = "How long a restarted Redis grants nothing, so that instances can restore their "
             "leases. The private Redis needs none."},
    {0},
};

static const struct flag log_flags[] = {
    /* In the order of enum log_level. */
    {"log-level", "debug|info|warn|error", FLAG_CHOICE, DRAFT(log_level), .preset = "info",
     .help = "The least severe events to log. Breaks and lost leases are always logged."},
    {"log-format", "text|json", FLAG_CHOICE, DRAFT(log_format), .preset = "text",
     .help = "The form of each line on standard error."},
    {0},
};
/* clang-format on */

const struct flag_group *const settings_flags[] = {
    &(const struct flag_group){"HTTP", http_flags},
    &(const struct flag_group){"Callers and sessions", session_flags},
    &(const struct flag_group){"Redis", redis_flags},
    &(const struct flag_group){"Connections to Redis", connection_flags},
    &(const struct flag_group){"Logs", log_flags},
    NULL,
};

void settings_begin(struct settings_draft *draft)
{
    *draft = (struct settings_draft){.settings.store.redis.max_wait_ms = SAME_AS_TIMEOUT};
}

static bool require(bool condition, const char *message, struct buffer *error)
{
    if (!condition) {
        buffer_add_text(error, message);
    }
    return condition;
}

static bool check_name(const char *flag, const char *name, const char *punctuation,
                       struct buffer *error)
{
    size_t length = 0;
    while (name[length] &&
           (strchr(ALPHANUMERIC, name[length]) || strchr(punctuation, name[length]))) {
        length++;
    }
    if (name[length] || length > NAME_MAX_BYTES) {
        buffer_format(error, "%s must be 1 to %d ASCII letters, digits or any of %s", flag,
                      NAME_MAX_BYTES, punctuation);
        return false;
    }
    return true;
}

static bool check_http(const struct settings *settings, struct buffer *error)
{
    return require(!settings->tls_cert == !settings->tls_key,
                   "--tls-cert and --tls-key must be given together", error) &&
           check_name("--token-header", settings->token_header, HTTP_TOKEN_PUNCTUATION, error) &&
           check_name("--session-cookie", settings->session_cookie, HTTP_TOKEN_PUNCTUATION, error);
}

static bool check_redis(const struct store_settings *store, struct buffer *error)
{
    const struct redis_settings *redis = &store->redis;
    /* Whoever sets these means a shared Redis, and must not get private locks unawares. */
    bool means_shared =
        redis->password || redis->sentinel_password || redis->ca_file || redis->cert_file;
    return require(store->url || !means_shared,
                   "a password or certificate for Redis is set, but --redis is not", error) &&
           require(!redis->cert_file == !redis->key_file,
                   "--redis-cert and --redis-key must be given together", error) &&
           check_name("--key-prefix", redis->key_prefix, "._:-", error) &&
           check_name("--redis-client-name", redis->client_name, "._:-@/", error);
}

static bool take_redlock(struct store_settings *store, const struct flag_list *urls,
                         struct buffer *error)
{
    bool distinct = true;
    for (size_t i = 0; i < urls->count; i++) {
        store->redlock_urls[store->redlock_count++] = urls->items[i];
        for (size_t j = 0; j < i; j++) {
            distinct = distinct && strcmp(urls->items[i], urls->items[j]) != 0;
        }
    }
    return urls->count == 0 ||
           (require(urls->count >= 3, "--redlock must be given three or more times", error) &&
            require(distinct, "--redlock names the same server twice", error) &&
            require(store->url, "--redlock needs --redis, for semaphores and sessions", error));
}

static const char *home_folder(void)
{
    const char *home = getenv("HOME");
    if (home && *home) {
        return home;
    }
    const struct passwd *user = getpwuid(getuid());
    return user ? user->pw_dir : NULL;
}

static bool choose_data_dir(struct settings_draft *draft, struct buffer *error)
{
    const char *state = getenv("XDG_STATE_HOME");
    bool has_state = state && state[0] == '/'; /* the specification ignores a relative one */
    const char *root = has_state ? state : home_folder();
    draft->settings.data_dir = draft->default_data_dir;
    return require(root && snprintf(draft->default_data_dir, PATH_MAX, "%s%s/holdfast", root,
                                    has_state ? "" : "/.local/state") < PATH_MAX,
                   "there is no home folder to keep data in; give --data-dir or --redis", error);
}

bool settings_finish(struct settings_draft *draft, struct buffer *error)
{
    struct settings *settings = &draft->settings;
    struct store_settings *store = &settings->store;
    settings->log_level = (enum log_level)draft->log_level;
    settings->log_json = draft->log_format == 1;
    store->max_session_bytes = settings->max_body;
    if (store->redis.max_wait_ms == SAME_AS_TIMEOUT) {
        store->redis.max_wait_ms = store->redis.timeout_ms;
    }
    if (!store->url) {
        store->redis.restart_grace_ms = 0;
    }
    return check_http(settings, error) && take_redlock(store, &draft->redlock, error) &&
           check_redis(store, error) &&
           (store->url || settings->data_dir || choose_data_dir(draft, error));
}
