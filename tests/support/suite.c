/* The main() of every test program. */
#include "tests/support/suite.h"

#include "base/clock.h"
#include "tests/support/child.h"
#include "tests/support/keep.h"
#include "tests/support/scratch.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    MAX_TESTS = 2048,
    MAX_FILES = 128,
    MAX_MESSAGE_BYTES = 6000,
};

struct test_file {
    const char *path;
    const struct suite_fixture *fixture;
};

struct deferred {
    void (*run)(void *);
    void *argument;
    struct deferred *next;
};

static const struct suite_test *tests[MAX_TESTS];
static size_t test_count;
static struct test_file files[MAX_FILES];
static size_t file_count;
static const struct suite_test *current;
static struct deferred *deferred;

static struct test_file *file_for(const char *path)
{
    static const struct suite_fixture none;
    for (size_t i = 0; i < file_count; i++) {
        if (strcmp(files[i].path, path) == 0) {
            return &files[i];
        }
    }
    if (file_count == MAX_FILES) {
        abort();
    }
    files[file_count] = (struct test_file){.path = path, .fixture = &none};
    return &files[file_count++];
}

void suite_add_test(const struct suite_test *test)
{
    if (test_count == MAX_TESTS) {
        abort();
    }
    tests[test_count++] = test;
}

void suite_set_fixture(const char *file, const struct suite_fixture *fixture)
{
    file_for(file)->fixture = fixture;
}

void suite_defer(void (*run)(void *), void *argument)
{
    struct deferred *entry = keep(memory_alloc(sizeof *entry));
    *entry = (struct deferred){run, argument, deferred};
    deferred = entry;
}

void fail_at(struct place place, const char *format, ...)
{
    char message[MAX_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    _ck_assert_failed(place.file, place.line, "Failed", "%s", message);
    abort();
}

static void run_shared_setup_once(void)
{
    static void (*done[MAX_FILES])(void);
    void (*setup)(void) = file_for(current->check.file)->fixture->shared_setup;
    size_t i = 0;
    while (done[i] && done[i] != setup) {
        i++;
    }
    if (setup && !done[i]) {
        setup();
        done[i] = setup;
    }
}

static void begin_test(void)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    deferred = NULL;
    scratch_begin_test(current->check.name);
    const struct suite_fixture *fixture = file_for(current->check.file)->fixture;
    if (fixture->setup) {
        fixture->setup();
    }
}

static void end_test(void)
{
    const struct suite_fixture *fixture = file_for(current->check.file)->fixture;
    if (fixture->teardown) {
        fixture->teardown();
    }
    while (deferred) {
        struct deferred *entry = deferred;
        deferred = entry->next;
        entry->run(entry->argument);
    }
    scratch_end_test();
}

/* "tests/api/test_locks.c" is the suite "locks". */
static const char *suite_name_of(const char *path)
{
    const char *name = basename(path);
    name += strncmp(name, "test_", strlen("test_")) == 0 ? strlen("test_") : 0;
    return textf("%.*s", (int)strcspn(name, "."), name);
}

static bool is_selected(const char *variable, const char *name)
{
    const char *wanted = getenv(variable);
    return !wanted || !*wanted || strcmp(wanted, name) == 0;
}

struct totals {
    int passed;
    int failed;
    int skipped;
};

/* One runner for each test, so that a failure is shown at once, beside that test's logs. */
static void run_test(const struct suite_test *test, struct totals *totals)
{
    current = test;
    TCase *tcase = tcase_create(test->check.name);
    tcase_set_timeout(tcase, test->timeout_s ? test->timeout_s : SUITE_DEFAULT_TIMEOUT_S);
    tcase_add_unchecked_fixture(tcase, run_shared_setup_once, NULL);
    tcase_add_checked_fixture(tcase, begin_test, end_test);
    tcase_add_loop_test(tcase, &test->check, 0, test->rounds ? test->rounds : 1);
    Suite *suite = suite_create(suite_name_of(test->check.file));
    suite_add_tcase(suite, tcase);
    SRunner *runner = srunner_create(suite);
    int64_t started_ms = clock_now_ms();
    srunner_run(runner, suite_name_of(test->check.file), test->check.name, CK_SILENT);

    int failed = srunner_ntests_failed(runner);
    totals->failed += failed > 0;
    totals->passed += failed == 0;
    printf("%-4s %s: %s (%.1f s)\n", failed ? "FAIL" : "ok", suite_name_of(test->check.file),
           test->check.name, (double)(clock_now_ms() - started_ms) / 1000);
    TestResult **failures = srunner_failures(runner);
    for (int i = 0; i < failed; i++) {
        printf("  %s:%d: %s\n", tr_lfile(failures[i]), tr_lno(failures[i]), tr_msg(failures[i]));
    }
    free(failures);
    if (failed) {
        scratch_show_failed_tests();
    }
    srunner_free(runner);
}

/* The developer's own settings for holdfast must not reach the programs under test. */
static void isolate_environment(void)
{
    for (char **entry = environ; *entry;) {
        struct slice text = slice_make(*entry, strlen(*entry));
        if (slice_starts_with(text, "HOLDFAST_") && !slice_starts_with(text, "HOLDFAST_TEST_") &&
            !slice_starts_with(text, "HOLDFAST_BIN=")) {
            unsetenv(textf("%.*s", (int)strcspn(*entry, "="), *entry));
            entry = environ;
        } else {
            entry++;
        }
    }
    setenv("no_proxy", "*", 1);
    setenv("XDG_STATE_HOME", scratch_path("state"), 1);
}

static void allow_many_descriptors(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

int main(int argc, char **argv)
{
    (void)argc;
    setvbuf(stdout, NULL, _IOLBF, 0);
    signal(SIGPIPE, SIG_IGN);
    check_set_max_msg_size(2 * MAX_MESSAGE_BYTES);
    scratch_begin_program();
    isolate_environment();
    allow_many_descriptors();

    struct totals totals = {0};
    for (size_t i = 0; i < test_count; i++) {
        if (!is_selected("CK_RUN_SUITE", suite_name_of(tests[i]->check.file)) ||
            !is_selected("CK_RUN_CASE", tests[i]->check.name)) {
            continue;
        }
        if (tests[i]->only_if && !tests[i]->only_if()) {
            totals.skipped++;
        } else {
            run_test(tests[i], &totals);
        }
    }
    child_kill_all();
    scratch_end_program();
    printf("%s: %d passed, %d failed, %d skipped\n", basename(argv[0]), totals.passed,
           totals.failed, totals.skipped);
    return totals.failed || totals.passed + totals.skipped == 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
