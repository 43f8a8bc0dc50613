/* Flags, environment variables, secret files and help. */
#include "cli/command.h"
#include "service/settings.h"
#include "tests/cli/cli.h"

#include <stdlib.h>

#define REDLOCK "--redlock", "redis://a", "--redlock", "redis://b", "--redlock"

static const struct settings *parse(const char *const *words)
{
    struct settings_draft *draft = keep(memory_alloc(sizeof *draft));
    struct flags *flags = keep(memory_alloc(sizeof *flags));
    struct buffer error = {0};
    settings_begin(draft);
    require(flags_parse(flags, settings_flags, (char **)args_join(words, NULL), draft, &error) &&
                settings_finish(draft, &error),
            "%s", error.bytes);
    return &draft->settings;
}

TEST(the_defaults_are_safe)
{
    setenv("XDG_STATE_HOME", "/state", 1);
    const struct settings *settings = parse(NULL);
    ck_assert_str_eq(settings->listen, "127.0.0.1:7200");
    ck_assert(!settings->no_auth && !settings->store.url);
    ck_assert_str_eq(settings->data_dir, "/state/holdfast");
    ck_assert_int_eq(settings->session_ttl_ms, 7200000);
    ck_assert_int_eq(settings->store.max_session_bytes, 1 << 20);
    ck_assert_int_eq(settings->store.redis.replica_acks, REDIS_ACKS_EVERY_LIVE);
    ck_assert_int_eq(settings->store.redis.restart_grace_ms, 0);
    ck_assert_int_eq(parse(ARGS("--redis", "redis://a"))->store.redis.restart_grace_ms, 2000);
    setenv("XDG_STATE_HOME", "relative", 1);
    setenv("HOME", "/home/me", 1);
    ck_assert_str_eq(parse(NULL)->data_dir, "/home/me/.local/state/holdfast");
}

TEST(a_flag_wins_over_its_variable_which_wins_over_the_default)
{
    setenv("HOLDFAST_REDIS_TIMEOUT", "", 1);
    ck_assert_int_eq(parse(NULL)->store.redis.timeout_ms, 5000);
    setenv("HOLDFAST_REDIS_TIMEOUT", "1.5\r", 1);
    ck_assert_int_eq(parse(NULL)->store.redis.timeout_ms, 1500);
    ck_assert_int_eq(parse(NULL)->store.redis.max_wait_ms, 1500);
    ck_assert_int_eq(parse(ARGS("--redis-timeout=2M"))->store.redis.timeout_ms, 120000);
    setenv("HOLDFAST_READ_REPLICAS", "TRUE", 1);
    ck_assert(parse(NULL)->store.redis.read_replicas);
    ck_assert(!parse(ARGS("--read-replicas=false"))->store.redis.read_replicas);
}

TEST(values_are_read_as_people_write_them)
{
    const struct settings *settings =
        parse(ARGS("--max-body", "64kib", "--session-ttl", "-1", "--log-format", "JSON",
                   "--log-level", "Warn", "--redis-max-wait", "0", "--replica-acks", "1"));
    ck_assert_int_eq(settings->store.max_session_bytes, 65536);
    ck_assert_int_eq(settings->session_ttl_ms, -1);
    ck_assert(settings->log_json);
    ck_assert_int_eq(settings->log_level, LOG_LEVEL_WARN);
    ck_assert_int_eq(settings->store.redis.max_wait_ms, 0);
    ck_assert_int_eq(settings->store.redis.replica_acks, 1);
}

TEST(redlock_flags_replace_the_variables_list)
{
    setenv("HOLDFAST_REDIS", "redis://main", 1);
    setenv("HOLDFAST_REDLOCK", "redis://1 redis://2\nredis://3  redis://4 ", 1);
    ck_assert_int_eq(parse(NULL)->store.redlock_count, 4);
    ck_assert_str_eq(parse(NULL)->store.redlock_urls[3], "redis://4");
    ck_assert_int_eq(parse(ARGS(REDLOCK, "redis://c"))->store.redlock_count, 3);
}

TEST(a_mistake_exits_64_and_names_its_cause)
{
    const struct {
        const char *const *words;
        const char *message;
    } mistakes[] = {
        {NULL, "a command is needed"},
        {ARGS("sevre"), "did you mean serve?"},
        {ARGS("--url=hunter2", "ls"), "a command must come before \"--url\""},
        {ARGS("serve", "--redis-timout", "1"), "did you mean --redis-timeout?"},
        {ARGS("serve", "--api-key=hunter2"), "did you mean --api-key-file?"},
        {ARGS("serve", "--api-key-file", "hunter2"), "names a file that cannot be read"},
        {ARGS("serve", "redis://:hunter2@a"), "only flags"},
        {ARGS("serve", "--listen"), "--listen needs a value"},
        {ARGS("serve", "--data-dir", "--no-auth"), "--data-dir needs a value"},
        {ARGS("serve", "--redis", ""), "--redis needs a value that is not empty"},
        {ARGS("serve", "--redis-connections", "0"), "a whole number from 1 to 64, not \"0\""},
        {ARGS("serve", "--redis-timeout", "forever"), "--redis-timeout must be a duration"},
        {ARGS("serve", "--max-body", "99999999999999999G"), "--max-body must be a size"},
        {ARGS("serve", "--log-level", "loud"), "one of debug|info|warn|error"},
        {ARGS("serve", "--no-auth=maybe"), "--no-auth must be true or false"},
        {ARGS("serve", "--key-prefix", "{a}"), "--key-prefix must be"},
        {ARGS("serve", "--token-header", "X Token"), "--token-header must be"},
        {ARGS("serve", "--tls-cert", "c"), "--tls-cert and --tls-key"},
        {ARGS("serve", "--redis=a", "--redis-key", "k"), "--redis-cert and --redis-key"},
        {ARGS("serve", "--redis-ca", "ca"), "but --redis is not"},
        {ARGS("serve", "--redis=a", "--redlock=b"), "three or more times"},
        {ARGS("serve", "--redis=a", REDLOCK, "redis://a"), "the same server twice"},
        {ARGS("serve", REDLOCK, "redis://c"), "--redlock needs --redis"},
        {ARGS("run", "a", "true"), "NAME -- COMMAND"},
        {ARGS("run", "--", "true"), "NAME -- COMMAND"},
        {ARGS("run", "a", "--"), "NAME -- COMMAND"},
        {ARGS("run", "", "--", "true"), "not empty"},
        {ARGS("run", "--ttl", "50ms", "a", "--", "true"), "from 100ms to 7d"},
        {ARGS("run", "--shared", "--limit", "2", "a", "--", "true"), "--shared is for locks"},
        {ARGS("ls", "--url", "ftp://me:hunter2@127.0.0.1"), "--url must be"},
        {ARGS("show", ""), "show takes NAME"},
        {ARGS("break", "a"), "break takes NAME FENCE"},
        {ARGS("break", "a", "first"), "FENCE must be a number"},
    };
    for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
        const char *said = expect_exit(cli_start(mistakes[i].words, NULL), 64);
        expect_contains(said, mistakes[i].message);
        expect_lacks(said, "hunter2");
    }
}

TEST(a_bad_variable_is_named)
{
    expect_contains(expect_exit(cli_start(ARGS("serve"), ARGS("HOLDFAST_MAX_BODY=big")), 64),
                    "HOLDFAST_MAX_BODY must be a size");
    const char *const *both =
        ARGS("HOLDFAST_API_KEY=a", textf("HOLDFAST_API_KEY_FILE=%s", scratch_file("key", "b")));
    expect_contains(expect_exit(cli_start(ARGS("ls"), both), 64), "both set");
}

TEST(a_secret_file_is_read_however_it_was_saved)
{
    setenv("HOLDFAST_API_KEY", "overridden", 1);
    const char *const saved[] = {"pä ss", "pä ss\n", "pä ss\r\n\r\n", "\xEF\xBB\xBFpä ss\r\n"};
    for (size_t i = 0; i < COUNT_OF(saved); i++) {
        ck_assert_str_eq(parse(ARGS("--api-key-file", scratch_file("key", saved[i])))->api_key,
                         "pä ss");
    }
}

TEST(a_secret_file_that_cannot_be_right_is_refused_unshown)
{
    const struct {
        const char *format; /* of printf(1) */
        const char *message;
    } files[] = {
        {"", "is empty"},
        {"\\357\\273\\277\\r\\n", "is empty"},
        {"\\377\\376h\\0u\\0", "is UTF-16"},
        {"h\\0u\\0", "is UTF-16"},
        {"hunter2\\nmore\\n", "more than one line"},
        {"hunter2\\344", "save it as UTF-8"},
        {"hunter2%5000s.", "longer than 4 KiB"},
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        const char *path = CHILD_RUN(.argv = ARGS("printf", files[i].format))->stdout_path;
        const char *said = expect_exit(HOLDFAST_START("serve", "--api-key-file", path), 64);
        expect_contains(said, "--api-key-file names a file that");
        expect_contains(said, files[i].message);
        expect_lacks(said, "hunter2");
    }
}

TEST(help_shows_every_command_with_its_flags_and_an_example)
{
    ck_assert_str_eq(HOLDFAST_OUTPUT("--version"), "holdfast " HOLDFAST_VERSION "\n");
    const char *overview = HOLDFAST_OUTPUT("--help");
    setenv("HOLDFAST_URL", "not a url", 1);
    setenv("HOLDFAST_MAX_BODY", "big", 1);
    for (const struct command *const *command = command_table; *command; command++) {
        const char *help = HOLDFAST_OUTPUT((*command)->name, "--help");
        ck_assert_str_eq(HOLDFAST_OUTPUT("help", (*command)->name), help);
        expect_contains(overview, (*command)->summary);
        expect_contains(help, (*command)->examples[0].line);
        for (const struct flag_group *const *group = (*command)->groups; *group; group++) {
            for (const struct flag *flag = (*group)->flags; flag->name; flag++) {
                expect_contains(help, textf("\n  --%s%s", flag->name, flag->value ? " " : ""));
            }
        }
    }
}
