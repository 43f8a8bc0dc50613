/* `holdfast run`, typed at an interactive shell on a pseudo-terminal. */
#include "tests/cli/cli.h"

#include <fcntl.h>
#include <pty.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define PROMPT "prompt> "
#define CTRL_C "\003"
#define CTRL_Z "\032"
/* Its output differs from the echo of what was typed. */
#define ASK "sh -c 'echo as''king; read -r word </dev/tty; echo got-$word'"

static int terminal;
static struct buffer screen;
static size_t seen_size;

static void type(const char *keys)
{
    ck_assert_int_eq(write(terminal, keys, strlen(keys)), strlen(keys));
}

static bool has_appeared(const char *text)
{
    char bytes[256];
    for (ssize_t size; (size = read(terminal, bytes, sizeof bytes)) > 0;) {
        buffer_add(&screen, slice_make(bytes, (size_t)size));
        scratch_file("screen.log", screen.bytes);
    }
    const char *found = screen.size ? strstr(screen.bytes + seen_size, text) : NULL;
    seen_size = found ? (size_t)(found - screen.bytes) + strlen(text) : seen_size;
    return found;
}

/* Waits for the text to appear after all that was seen before. */
#define see(text) WAIT_UNTIL(has_appeared(text))

static void open_shell(void)
{
    cli_start_service();
    setenv("holdfast", instance_program(), 1);
    setenv("PS1", PROMPT, 1);
    setenv("HISTFILE", "", 1);
    const char *folder = scratch_path(".");
    /* When the test ends, its side closes and the shell is hung up on. */
    pid_t shell = forkpty(&terminal, NULL, NULL, NULL);
    if (shell == 0) {
        for (int number = 1; number < SIGRTMIN; number++) {
            signal(number, SIG_DFL);
        }
        if (chdir(folder) == 0) {
            execlp("bash", "bash", "--norc", "--noediting", "-i", "-b", NULL);
        }
        _exit(127);
    }
    ck_assert_int_gt(shell, 0);
    fcntl(terminal, F_SETFL, O_NONBLOCK);
    fcntl(terminal, F_SETFD, FD_CLOEXEC);
    see(PROMPT);
}

FIXTURE(.setup = open_shell)

static void expect_last_status(int status)
{
    see(PROMPT);
    type("echo status-$?\n");
    see(textf("status-%d\r", status));
    see(PROMPT);
    WAIT_UNTIL(cli_lock_count("a", "waiting") == 0);
}

static void answer(void)
{
    type("yes\n");
    see("got-yes");
}

TEST(a_command_reads_the_terminal_whatever_is_redirected)
{
    const char *const endings[] = {"", "</dev/null", "| cat"};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        type(textf("$holdfast run a -- " ASK " %s\n", endings[i]));
        see("asking");
        answer();
        expect_last_status(0);
    }
}

TEST(a_script_has_the_terminal_again_afterwards)
{
    scratch_file("script", "$holdfast run a -- true\n" ASK "\n");
    type("sh script\n");
    see("asking");
    answer();
    expect_last_status(0);
}

TEST(a_pager_after_the_command_keeps_the_terminal)
{
    type("$holdfast run a -- sh -c '" UNTIL_TOLD "' | "
         "{ until [ -e started ]; do sleep 0.02; done; " ASK "; touch finish; }\n");
    see("asking");
    answer();
    expect_last_status(0);
}

TEST(ctrl_z_suspends_the_job_and_fg_gives_it_the_terminal_back)
{
    type("$holdfast run --ttl 5m a -- " ASK "\n");
    see("asking");
    type(CTRL_Z);
    see("Stopped");
    ck_assert_int_eq(cli_lock_count("a", "holding"), 1);
    type("fg\n");
    answer();
    expect_last_status(0);
    ck_assert_int_eq(cli_lock_count("a", "holding"), 0);
}

TEST(a_background_job_that_reads_stops_until_fg)
{
    type("$holdfast run --ttl 5m a -- " ASK " &\n");
    see("Stopped");
    type("fg\n");
    answer();
    expect_last_status(0);
}

TEST(a_job_suspended_past_its_lease_never_resumes)
{
    type("$holdfast run --ttl 2s a -- " ASK "\n");
    see("asking");
    type(CTRL_Z);
    see("Stopped");
    WAIT_UNTIL(cli_lock_count("a", "holding") == 0);
    type("fg\n");
    see("lost the lease on a");
    expect_last_status(70);
}

TEST(ctrl_c_ends_the_command_and_the_script_that_ran_it)
{
    scratch_file("script", "$holdfast run a -- " ASK "\ntouch went-on\n");
    type("bash script\n");
    see("asking");
    type(CTRL_C);
    expect_last_status(130);
    ck_assert_int_eq(cli_lock_count("a", "holding"), 0);
    ck_assert(!cli_file_exists("went-on"));
}

TEST(a_waiter_says_whom_it_waits_for_and_leaves_on_ctrl_c)
{
    cli_take_lock("a", "nightly backup");
    type("$holdfast run a -- touch ran\n");
    see("waiting for a, held by nightly backup (fence ");
    type(CTRL_C);
    expect_last_status(130);
    ck_assert(!cli_file_exists("ran"));
}
