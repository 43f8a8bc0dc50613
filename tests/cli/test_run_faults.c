/* `holdfast run` when the service, Redis or `holdfast run` itself fails. */
#include "tests/cli/cli.h"
#include "tests/support/proxy.h"

#include <arpa/inet.h>
#include <signal.h>
#include <stdlib.h>

FIXTURE(.setup = cli_start_service)

enum {
    FAMILY_SIZE = 3
};

/* A shell that notes TERM and carries on, with a child and a grandchild that ignore it. */
static const char stubborn_family[] =
    "echo $$ >>pids;"
    "sh -c 'trap \"\" TERM INT; echo $$ >>pids; sleep 80 & echo $! >>pids; echo >started; wait' &"
    "trap 'echo >>term' TERM; wait; wait; wait";

static struct child *start_family(const char *ttl)
{
    struct child *run = HOLDFAST_START("run", "--ttl", ttl, "a", "--", "sh", "-c", stubborn_family);
    cli_wait_for_file("started");
    return run;
}

static int count_survivors(void)
{
    char *rest = scratch_read(scratch_path("pids"));
    int survivors = 0;
    for (int i = 0; i < FAMILY_SIZE; i++) {
        pid_t pid = (pid_t)strtol(rest, &rest, 10);
        ck_assert_int_gt(pid, 0);
        survivors += cli_process_runs(pid);
    }
    return survivors;
}

static void expect_family_gone_before_next_grant(struct instance *through)
{
    expect_status(HTTP(through, "POST", "/v1/locks/a/leases?wait=25"), 201);
    ck_assert_int_eq(count_survivors(), 0);
}

static void expect_one_term(void)
{
    ck_assert_str_eq(scratch_read(scratch_path("term")), "\n");
}

static pid_t find_guard(const struct child *run)
{
    char *rest = scratch_read(textf("/proc/%d/task/%d/children", run->pid, run->pid));
    for (pid_t pid; (pid = (pid_t)strtol(rest, &rest, 10));) {
        if (strcmp(scratch_read(textf("/proc/%d/comm", pid)), "lease-guard\n") == 0) {
            return pid;
        }
    }
    fail_at(HERE, "there is no guard process");
}

TEST(a_frozen_service_ends_the_whole_group_before_the_next_grant, .rounds = 2)
{
    struct instance *other = cli_add_service();
    struct child *run = start_family("3s");
    ck_assert_int_eq(count_survivors(), FAMILY_SIZE);
    if (_i == 1) {
        kill(find_guard(run), SIGKILL);
    }
    child_pause(service->child);
    expect_family_gone_before_next_grant(other);
    expect_contains(expect_exit(run, 70), "could not be renewed in time");
    expect_one_term();
}

TEST(a_redis_that_goes_away_ends_the_whole_group_within_the_lease)
{
    struct child *run = start_family("3s");
    child_kill(redis->child);
    wait_for_ms(3000);
    ck_assert_int_eq(count_survivors(), 0);
    expect_exit(run, 70);
    expect_one_term();
}

TEST(a_killed_run_takes_its_command_with_it_and_frees_the_lock)
{
    /* The lease is longer than the next caller waits. */
    struct child *run = start_family("5m");
    kill(-run->pid, SIGKILL);
    expect_family_gone_before_next_grant(service);
    expect_one_term();
}

TEST(a_command_is_guarded_from_its_first_instruction, .rounds = 2)
{
    /* Looking up a name gives libcurl a thread, which the guard's release must do without. */
    const char *url = textf("http://%s:%d", _i ? "localhost" : "127.0.0.1", service->port);
    HOLDFAST_START("run", "--url", url, "--ttl", "5m", "a", "--", "sh", "-c",
                   "trap '' TERM; echo $$ >pid; kill -s KILL -- -$PPID; exec sleep 80");
    cli_wait_for_file("pid");
    expect_status(HTTP(service, "POST", "/v1/locks/a/leases?wait=25"), 201);
    ck_assert(!cli_process_runs((pid_t)strtol(scratch_read(scratch_path("pid")), NULL, 10)));
}

TEST(a_stopped_run_does_not_let_its_command_outlive_the_lease)
{
    struct child *run = start_family("3s");
    child_pause(run);
    expect_family_gone_before_next_grant(service);
    child_resume(run);
    expect_exit(run, 70);
    expect_one_term();
    ck_assert_int_eq(cli_lock_count("a", "holding"), 1);
}

TEST(a_grant_that_ran_out_while_run_was_stopped_starts_nothing)
{
    json_t *lease = cli_take_lock("a", "first");
    struct child *run = HOLDFAST_START("run", "--ttl", "2s", "a", "--", "touch", "ran");
    WAIT_UNTIL(cli_lock_count("a", "waiting") == 1);
    child_pause(run);
    cli_release_lock(lease);
    WAIT_UNTIL(cli_lock_count("a", "holding") + cli_lock_count("a", "waiting") == 0);
    lease = cli_take_lock("a", "third");
    child_resume(run);
    WAIT_UNTIL(cli_lock_count("a", "waiting") == 1);
    ck_assert(!cli_file_exists("ran"));
    cli_release_lock(lease);
    expect_exit(run, 0);
    ck_assert(cli_file_exists("ran"));
}

TEST(a_break_is_heard_long_before_the_next_renewal)
{
    struct child *run = start_family("1h");
    WAIT_UNTIL(instance_metric(service, "holdfast_streams") == 1);
    int64_t fence =
        member_integer(http_call_json(HTTP(service, "GET", "/v1/locks/a")), "holders.0.fence");
    HOLDFAST_OUTPUT("break", "a", textf("%lld", (long long)fence));
    expect_contains(expect_exit(run, 70), "broken");
    ck_assert_int_eq(count_survivors(), 0);
    expect_one_term();
}

TEST(a_command_that_ends_right_after_a_break_is_still_reported)
{
    expect_exit(HOLDFAST_START("run", "a", "--", "sh", "-c", "\"$0\" break a $HOLDFAST_FENCE",
                               instance_program()),
                70);
}

TEST(the_children_of_an_interrupted_command_are_gone_before_the_release)
{
    struct child *run = start_family("3s");
    child_signal(run, SIGINT);
    expect_family_gone_before_next_grant(service);
    expect_exit(run, 128 + SIGINT);
}

TEST(a_holder_and_a_waiter_ride_out_a_restart_of_the_service, .rounds = 2)
{
    struct child *holder = HOLDFAST_START("run", "--ttl", "6s", "a", "--", "sh", "-c", UNTIL_TOLD);
    cli_wait_for_file("started");
    struct child *waiter = HOLDFAST_START("run", "a", "--", "touch", "second");
    WAIT_UNTIL(cli_lock_count("a", "waiting") == 1);
    if (_i == 1) {
        instance_stop(service);
    }
    instance_restart(service);
    wait_for_ms(6000);
    ck_assert(!cli_file_exists("second"));
    scratch_file("finish", "");
    expect_exit(holder, 0);
    expect_exit(waiter, 0);
    ck_assert(cli_file_exists("second"));
}

TEST(the_release_waits_for_a_service_that_is_restarting)
{
    struct child *run = HOLDFAST_START("run", "--ttl", "5m", "--timeout", "1m", "a", "--", "sh",
                                       "-c", textf("echo $$ >pid; %s", UNTIL_TOLD));
    cli_wait_for_file("started");
    instance_stop(service);
    scratch_file("finish", "");
    WAIT_UNTIL(!cli_process_runs((pid_t)strtol(scratch_read(scratch_path("pid")), NULL, 10)));
    instance_restart(service);
    ck_assert_str_eq(expect_exit(run, 0), "");
    ck_assert_int_eq(cli_lock_count("a", "holding"), 0);
}

TEST(a_release_that_cannot_be_delivered_keeps_the_commands_status)
{
    struct child *run = HOLDFAST_START("run", "--timeout", "2s", "a", "--", "sh", "-c",
                                       textf("%s; exit 3", UNTIL_TOLD));
    cli_wait_for_file("started");
    instance_stop(service);
    scratch_file("finish", "");
    expect_contains(expect_exit(run, 3), "will run out by itself");
}

TEST(a_waiter_gives_up_on_a_service_that_stays_away)
{
    cli_take_lock("a", "test");
    struct child *run = HOLDFAST_START("run", "--reconnect", "300ms", "a", "--", "touch", "ran");
    WAIT_UNTIL(cli_lock_count("a", "waiting") == 1);
    instance_kill(service);
    expect_contains(expect_exit(run, 69), "cannot reach the service");
    ck_assert(!cli_file_exists("ran"));
}

static struct sockaddr_in loopback(int port)
{
    return (struct sockaddr_in){.sin_family = AF_INET,
                                .sin_port = htons((uint16_t)port),
                                .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

TEST(a_lost_reply_to_the_acquire_or_the_release_does_no_harm, .rounds = 2)
{
    int port = port_reserve();
    struct proxy *proxy = proxy_start(loopback(port), loopback(service->port), NULL, NULL);
    proxy_drop_reply(proxy, _i == 0 ? "PUT /v1/locks" : "DELETE /v1/locks");
    expect_exit(HOLDFAST_START("run", "--url", textf("127.0.0.1:%d", port), "--ttl", "5m", "a",
                               "--", "sh", "-c", "echo ran >>log"),
                0);
    ck_assert_int_eq(proxy_dropped_replies(proxy), 1);
    ck_assert_str_eq(scratch_read(scratch_path("log")), "ran\n");
    ck_assert_int_eq(cli_lock_count("a", "holding"), 0);
    proxy_stop(proxy);
}
