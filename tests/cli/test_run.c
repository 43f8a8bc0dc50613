/* `holdfast run` while all goes well with the service. */
#include "tests/cli/cli.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>

FIXTURE(.setup = cli_start_service)

static json_t *inspect(const char *path)
{
    return http_call_json(expect_status(HTTP(service, "GET", path), 200));
}

TEST(the_commands_status_is_passed_on_and_the_lock_released)
{
    const struct {
        const char *const *command;
        int status;
    } cases[] = {
        {ARGS("true"), 0},
        {ARGS("sh", "-c", "exit 3"), 3},
        {ARGS("sh", "-c", "kill -KILL $$"), 128 + SIGKILL},
        {ARGS("no-such-program"), 127},
        {ARGS(scratch_file("not-executable", "")), 126},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct child *run = cli_start(args_join(ARGS("run", "a", "--"), cases[i].command), NULL);
        expect_exit(run, cases[i].status);
        ck_assert_int_eq(cli_lock_count("a", "holding"), 0);
    }
}

TEST(the_command_gets_its_fence_and_the_holder_a_label)
{
    struct child *run = HOLDFAST_START("run", "a", "--", "/bin/sh", "-c",
                                       textf("echo $HOLDFAST_FENCE; %s", UNTIL_TOLD));
    cli_wait_for_file("started");
    json_t *lock = inspect("/v1/locks/a");
    ck_assert_int_eq(strtoll(child_stdout(run), NULL, 10), member_integer(lock, "holders.0.fence"));
    expect_contains(member_text(lock, "holders.0.label"), textf(":%d sh", run->pid));
    scratch_file("finish", "");
    ck_assert_str_eq(expect_exit(run, 0), "");
}

TEST(the_command_inherits_input_arguments_and_descriptors_and_nothing_more)
{
    const char *probe = "sh -c 'cat; echo \"$1\"; ls /proc/$$/fd; grep -E \"^Sig(Blk|Ign)\" "
                        "/proc/self/status' - '--wait 0' 7</dev/null";
    const char *output[2];
    for (int wrapped = 0; wrapped < 2; wrapped++) {
        const char *line = textf("trap '' HUP; %s %s", wrapped ? "\"$0\" run a --" : "", probe);
        output[wrapped] = cli_output_at(
            HERE, CHILD_START(.argv = ARGS("sh", "-c", line, instance_program()), .input = "in\n"));
    }
    expect_contains(output[0], "in\n--wait 0\n");
    ck_assert_str_eq(output[1], output[0]);
}

TEST(a_script_without_an_interpreter_line_runs_as_in_a_shell)
{
    ck_assert_int_eq(chmod(scratch_file("job", "exit $1\n"), 0700), 0);
    expect_exit(HOLDFAST_START("run", "a", "--", "./job", "5"), 5);
}

TEST(any_printable_name_is_the_same_lock_as_over_http)
{
    const char *const names[] = {"a/b c", "..", "50% + {x}?#", "żółw🐢"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        json_t *lease = cli_take_lock(names[i], "test");
        expect_exit(HOLDFAST_START("run", "--wait", "0", names[i], "--", "true"), 75);
        cli_release_lock(lease);
        expect_exit(HOLDFAST_START("run", "--wait", "0", names[i], "--", "true"), 0);
    }
}

TEST(two_runs_take_turns)
{
    struct child *first =
        HOLDFAST_START("run", "a", "--", "sh", "-c", textf("%s; echo first >>order", UNTIL_TOLD));
    cli_wait_for_file("started");
    struct child *second = HOLDFAST_START("run", "a", "--", "sh", "-c", "echo second >>order");
    WAIT_UNTIL(cli_lock_count("a", "waiting") == 1);
    scratch_file("finish", "");
    expect_exit(first, 0);
    ck_assert_str_eq(expect_exit(second, 0), "");
    ck_assert_str_eq(scratch_read(scratch_path("order")), "first\nsecond\n");
}

TEST(fifty_scripts_on_two_instances_lose_no_increment)
{
    const char *urls[] = {service->target.url, cli_add_service()->target.url};
    struct child *runs[50];
    scratch_file("count", "0\n");
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        runs[i] = HOLDFAST_START("run", "--url", urls[i % 2], "count", "--", "sh", "-c",
                                 "read n <count; sleep 0.01; echo $((n + 1)) >count");
    }
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        expect_exit(runs[i], 0);
    }
    ck_assert_str_eq(scratch_read(scratch_path("count")), "50\n");
}

TEST(a_command_outlasts_its_ttl_and_so_may_the_wait)
{
    struct child *first = HOLDFAST_START("run", "--ttl", "2s", "a", "--", "sh", "-c", UNTIL_TOLD);
    cli_wait_for_file("started");
    struct child *second = HOLDFAST_START("run", "--ttl", "2s", "a", "--", "touch", "second");
    wait_for_ms(3000);
    ck_assert(!cli_file_exists("second"));
    scratch_file("finish", "");
    expect_exit(first, 0);
    expect_exit(second, 0);
    ck_assert(cli_file_exists("second"));
}

TEST(a_wait_that_runs_out_exits_75_without_running)
{
    cli_take_lock("a", "test");
    int64_t start_ms = clock_now_ms();
    expect_exit(HOLDFAST_START("run", "--wait", "300ms", "a", "--", "touch", "ran"), 75);
    ck_assert_int_ge(clock_now_ms() - start_ms, 299);
    ck_assert(!cli_file_exists("ran"));
}

TEST(closed_standard_descriptors_do_not_start_the_command_without_the_lock)
{
    /* The complaint about the service is followed by a wait, in which the command could start. */
    child_pause(service->child);
    const char *line = "exec \"$0\" run --wait 0 --timeout 100ms a -- touch ran <&- >&- 2>&-";
    expect_exit(CHILD_START(.argv = ARGS("sh", "-c", line, instance_program()),
                            .folder = scratch_path(".")),
                69);
    ck_assert(!cli_file_exists("ran"));
}

TEST(an_interrupt_while_waiting_leaves_the_queue)
{
    json_t *lease = cli_take_lock("a", "test");
    const int signals[] = {SIGINT, SIGTERM, SIGKILL};
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        struct child *run = HOLDFAST_START("run", "a", "--", "touch", "ran");
        WAIT_UNTIL(cli_lock_count("a", "waiting") == 1);
        child_signal(run, signals[i]);
        expect_exit(run, 128 + signals[i]);
        WAIT_UNTIL(cli_lock_count("a", "waiting") == 0);
    }
    cli_release_lock(lease);
    ck_assert_int_eq(cli_lock_count("a", "holding"), 0);
    ck_assert(!cli_file_exists("ran"));
}

TEST(signals_reach_the_command_which_keeps_the_lock_while_it_cleans_up)
{
    struct child *run = HOLDFAST_START(
        "run", "a", "--", "sh", "-c",
        textf("trap 'echo >usr1' USR1; trap 'echo >term' TERM; %s; exit 9", UNTIL_TOLD));
    cli_wait_for_file("started");
    child_signal(run, SIGUSR1);
    cli_wait_for_file("usr1");
    child_signal(run, SIGTERM);
    cli_wait_for_file("term");
    ck_assert_int_eq(cli_lock_count("a", "holding"), 1);
    scratch_file("finish", "");
    expect_exit(run, 9);
    ck_assert_int_eq(cli_lock_count("a", "holding"), 0);
}

TEST(a_cron_job_on_three_hosts_runs_once)
{
    for (int host = 0; host < 3; host++) {
        expect_exit(HOLDFAST_START("run", "--wait", "0", "--at-least", "10m", "cron", "--", "sh",
                                   "-c", "echo ran >>log; sleep 0.1"),
                    host == 0 ? 0 : 75);
    }
    ck_assert_str_eq(scratch_read(scratch_path("log")), "ran\n");
    double left = member_number(inspect("/v1/locks/cron"), "holders.0.expires_in");
    ck_assert_double_gt(left, 500);
    ck_assert_double_lt(left, 600);
}

TEST(at_least_adds_nothing_to_a_command_that_took_longer)
{
    expect_exit(HOLDFAST_START("run", "--at-least", "50ms", "a", "--", "sleep", "0.1"), 0);
    ck_assert_int_eq(cli_lock_count("a", "holding"), 0);
}

TEST(shared_runs_overlap_and_keep_an_exclusive_one_out)
{
    struct child *reader = HOLDFAST_START("run", "--shared", "a", "--", "sh", "-c", UNTIL_TOLD);
    cli_wait_for_file("started");
    expect_exit(HOLDFAST_START("run", "--shared", "--wait=0", "a", "--", "true"), 0);
    expect_exit(HOLDFAST_START("run", "--wait=0", "a", "--", "true"), 75);
    scratch_file("finish", "");
    expect_exit(reader, 0);
}

TEST(a_semaphore_admits_as_many_permits_as_its_limit)
{
    struct child *run = HOLDFAST_START("run", "--semaphore", "--limit", "3", "--permits", "2",
                                       "--label", "big job", "pool", "--", "sh", "-c", UNTIL_TOLD);
    cli_wait_for_file("started");
    expect_json(inspect("/v1/semaphores/pool"),
                "{'limit':3,'available':1,'holders':[{'permits':2,'label':'big job'}]}");
    expect_exit(HOLDFAST_START("run", "--wait=0", "--limit=3", "pool", "--", "true"), 0);
    expect_exit(HOLDFAST_START("run", "--wait=0", "--limit=3", "--permits=2", "pool", "--", "true"),
                75);
    expect_exit(HOLDFAST_START("run", "--limit=3", "--permits=4", "pool", "--", "true"), 64);
    expect_exit(HOLDFAST_START("run", "--limit=4", "pool", "--", "true"), 64);
    expect_exit(HOLDFAST_START("run", "--semaphore", "unknown", "--", "true"), 64);
    scratch_file("finish", "");
    expect_exit(run, 0);
}

TEST(what_a_command_leaves_running_by_choice_is_left_alone)
{
    const char *output = HOLDFAST_OUTPUT("run", "a", "--", "sh", "-c", "sleep 60 & echo $!");
    pid_t daemon = (pid_t)strtol(output, NULL, 10);
    ck_assert_int_eq(cli_lock_count("a", "holding"), 0);
    ck_assert(cli_process_runs(daemon));
    kill(daemon, SIGKILL);
}
