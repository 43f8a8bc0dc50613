/* The redis-server that `holdfast serve` runs when it is given none. */
#include "tests/cli/cli.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static void serve_from(const char *folder)
{
    service = INSTANCE_START(.flags = ARGS("--data-dir", scratch_path(folder)));
}

/* Of the server that was started last. */
static pid_t server_pid(void)
{
    const char *marker = "private_redis_started pid=";
    pid_t pid = 0;
    for (const char *at = instance_log(service); (at = strstr(at, marker));) {
        at += strlen(marker);
        pid = (pid_t)strtol(at, NULL, 10);
    }
    ck_assert_int_gt(pid, 0);
    return pid;
}

static struct http_call *write_session(int number, size_t size)
{
    return HTTP(service, "POST", "/v1/session", .token = textf("user-%d", number),
                .body = jsonf("{'data':{'n':%d,'pad':'%s'}}", number, repeated("x", size)));
}

static void expect_sessions(int count)
{
    for (int i = 0; i < count; i++) {
        expect_reply(HTTP(service, "GET", "/v1/session", .token = textf("user-%d", i)), 200,
                     "{'data':{'n':%d}}", i);
    }
}

static void crash_both(void)
{
    pid_t server = server_pid();
    instance_kill(service);
    WAIT_UNTIL(!cli_process_runs(server));
}

static void append_to_journal(const char *bytes, size_t size)
{
    glob_t found;
    const char *pattern = scratch_path("data/{appendonly.aof,appendonlydir/*.incr.aof}");
    ck_assert_int_eq(glob(pattern, GLOB_BRACE, NULL, &found), 0);
    int file = open(found.gl_pathv[0], O_WRONLY | O_APPEND);
    ck_assert_int_eq(write(file, bytes, size), size);
    close(file);
    globfree(&found);
}

static const char *server_setting(const char *name)
{
    struct test_redis server = {.socket_path = scratch_path("data/redis.sock")};
    return test_redis_command(&server, "CONFIG GET %s", name)->element[1]->str;
}

TEST(it_syncs_every_write_never_evicts_and_is_private)
{
    serve_from("data");
    ck_assert_str_eq(server_setting("appendonly"), "yes");
    ck_assert_str_eq(server_setting("appendfsync"), "always");
    ck_assert_str_eq(server_setting("maxmemory-policy"), "noeviction");
    ck_assert_str_eq(server_setting("port"), "0");
    struct child *open_to_others =
        CHILD_START(.argv = ARGS("find", scratch_path("data"), "-perm", "/077"));
    ck_assert_str_eq(cli_output_at(HERE, open_to_others), "");
}

TEST(it_works_in_a_long_or_odd_folder_and_a_missing_locale)
{
    setenv("LC_ALL", "xx_XX.UTF-8", 1);
    const char *const folders[] = {textf("%s/%s", repeated("a", 200), repeated("b", 200)),
                                   "a \"b\" 50%25 ?#@,ż\n"};
    for (int i = 0; i < (int)COUNT_OF(folders); i++) {
        serve_from(folders[i]);
        expect_status(write_session(0, 1), 201);
        ck_assert(cli_file_exists(textf("%s/redis.sock", folders[i])));
    }
}

TEST(it_is_restarted_and_has_lost_nothing)
{
    serve_from("data");
    json_t *lease = cli_take_lock("a", "test");
    for (int round = 0; round < 3; round++) {
        expect_status(write_session(round, 1), 201);
        pid_t server = server_pid();
        kill(server, SIGKILL);
        WAIT_UNTIL(server_pid() != server && instance_is_ready(service));
    }
    expect_contains(instance_log(service), "private_redis_exited reason=\"signal 9\"");
    expect_sessions(3);
    cli_release_lock(lease);
}

TEST(it_never_outlives_the_service_and_keeps_what_was_acknowledged)
{
    serve_from("data");
    json_t *lease = cli_take_lock("a", "test");
    expect_status(write_session(0, 1), 201);
    crash_both();
    instance_restart(service);
    expect_sessions(1);
    cli_release_lock(lease);
    pid_t server = server_pid();
    instance_stop(service);
    ck_assert(!cli_process_runs(server));
}

TEST(it_starts_again_after_a_write_cut_short)
{
    static const char torn[64] = "*3\r\n$3\r\nSET\r\n$5\r\nhal";
    const struct slice tails[] = {slice_of(torn), slice_make(torn, sizeof torn),
                                  slice_make(torn + strlen(torn), 8)};
    serve_from("data");
    for (int i = 0; i < (int)COUNT_OF(tails); i++) {
        expect_status(write_session(i, 1), 201);
        crash_both();
        append_to_journal(tails[i].bytes, tails[i].size);
        instance_restart(service);
        expect_sessions(i + 1);
    }
}

TEST(damage_that_may_hide_acknowledged_writes_is_logged_and_not_papered_over)
{
    serve_from("data");
    crash_both();
    const char damage[] = "garbage\r\n*1\r\n$4\r\nPING\r\n";
    append_to_journal(damage, strlen(damage));
    service = INSTANCE_START(.flags = ARGS("--data-dir", scratch_path("data")), .no_wait = true);
    WAIT_UNTIL(strstr(instance_log(service), "restart_in=100ms"));
    expect_contains(instance_log(service), "-check-aof");
    ck_assert(!instance_is_ready(service));
}

TEST(a_second_service_cannot_use_the_folder)
{
    serve_from("data");
    const char *said =
        expect_exit(HOLDFAST_START("serve", "--listen", "127.0.0.1:0", "--data-dir", "data"), 1);
    expect_contains(said, "in use by another holdfast");
    expect_status(write_session(0, 1), 201);
}

TEST(a_missing_server_or_an_unusable_folder_is_explained)
{
    const char *const *serve = ARGS("serve", "--listen", "127.0.0.1:0", "--data-dir", "file/data");
    expect_contains(expect_exit(cli_start(serve, ARGS("PATH=/nowhere")), 1), "not on PATH");
    scratch_file("file", "");
    expect_contains(expect_exit(cli_start(serve, NULL), 1), "Not a directory");
}

/* For a service that INSTANCE_START cannot start. `prelude` is shell code that runs before it. */
static void serve_in_own_session(const char *const *wrapper, const char *prelude)
{
    service = keep(memory_zeroed(sizeof *service));
    service->target.url = textf("http://127.0.0.1:%d", port_reserve());
    const char *script = textf("%s && exec \"$0\" serve --data-dir data --redis-timeout 2 "
                               "--listen %s",
                               prelude, service->target.url + strlen("http://"));
    service->child =
        CHILD_START(.argv = args_join(wrapper, ARGS("sh", "-c", script, instance_program())),
                    .folder = scratch_path("."), .own_session = true);
    instance_wait_ready(service);
}

TEST(ctrl_c_lets_the_service_drain_before_its_redis_stops)
{
    serve_in_own_session(NULL, "true");
    ck_assert_int_ne(getpgid(server_pid()), service->child->pid);
    cli_take_lock("a", "test");
    struct http_call *waiter = HTTP_START(service, "POST", "/v1/locks/a/leases?wait=forever");
    WAIT_UNTIL(cli_lock_count("a", "waiting") == 1);
    kill(-service->child->pid, SIGINT);
    expect_status(waiter, 503);
    expect_lacks(expect_exit(service->child, 0), "private_redis_exited");
}

#define OWN_MOUNTS ARGS("unshare", "--map-root-user", "--mount")

static bool may_mount(void)
{
    /* NOLINTNEXTLINE(cert-env33-c): a fixed command, before any test has a folder */
    return system("unshare --map-root-user --mount mount -t tmpfs none /tmp 2>/dev/null") == 0;
}

TEST(a_full_disk_gives_503_and_loses_nothing_acknowledged, .only_if = may_mount)
{
    serve_in_own_session(OWN_MOUNTS, "mkdir data && mount -t tmpfs -o size=1m none data && "
                                     "head -c 700000 /dev/zero >data/ballast");
    json_t *lease = cli_take_lock("a", "test");
    int acknowledged = 0;
    struct http_call *call = NULL;
    while ((call = write_session(acknowledged, 20000))->status == 201) {
        ck_assert_int_lt(++acknowledged, 100);
    }
    expect_status(call, 503);
    ck_assert_int_gt(acknowledged, 0);
    WAIT_UNTIL(strstr(instance_log(service), "the disk of the data folder is full"));
    ck_assert_int_eq(
        unlink(textf("/proc/%d/root%s", service->child->pid, scratch_path("data/ballast"))), 0);
    WAIT_UNTIL(write_session(1000, 1)->status == 201);
    expect_sessions(acknowledged);
    cli_release_lock(lease);
    instance_stop(service);
}
