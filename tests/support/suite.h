/*
 * Declaring tests. Each tests/FOLDER is one program, each test_NAME.c in it is the suite NAME, and
 * each TEST is a case of its own: select them with CK_RUN_SUITE and CK_RUN_CASE.
 *
 * A test runs in a forked process. Whatever the support code hands out (strings, replies, folders,
 * ports, processes) lasts until that process ends, so a test frees and stops nothing.
 */
#pragma once

#include "base/memory.h"

#include <check.h>
#include <stdbool.h>

enum {
    SUITE_DEFAULT_TIMEOUT_S = 90
};

struct suite_fixture {
    /* Runs once in the program, before the first test that needs it. Tests inherit what it made. */
    void (*shared_setup)(void);
    void (*setup)(void);    /* in the test's process */
    void (*teardown)(void); /* after a test that passed, before the deferred calls */
};

struct suite_test {
    TTest check;
    int rounds;
    int timeout_s;
    bool (*only_if)(void);
};

void suite_add_test(const struct suite_test *test);
void suite_set_fixture(const char *file, const struct suite_fixture *fixture);

/* Once in a file, for all of its tests: FIXTURE(.setup = start_two_instances) */
#define FIXTURE(...)                                                                               \
    __attribute__((constructor)) static void register_fixture(void)                                \
    {                                                                                              \
        static const struct suite_fixture fixture = {__VA_ARGS__};                                 \
        suite_set_fixture(__FILE__, &fixture);                                                     \
    }

/*
 * TEST(a_lock_has_one_holder) { ... }
 * Options follow the name: .timeout_s = 300, .only_if = predicate, or .rounds = N, which runs the
 * test N times with `_i` counting from 0.
 */
#define TEST(name, ...)                                                                            \
    static void name(int _i);                                                                      \
    __attribute__((constructor)) static void register_##name(void)                                 \
    {                                                                                              \
        static const struct suite_test test = {.check = {#name, name, __FILE__, __LINE__},         \
                                               __VA_ARGS__};                                       \
        suite_add_test(&test);                                                                     \
    }                                                                                              \
    static void name(__attribute__((unused)) int _i)

/* Fails the test at the caller's line. Unlike ck_assert_msg, it costs nothing while it holds. */
#define require(condition, ...) ((condition) ? (void)0 : fail_at(HERE, __VA_ARGS__))

struct place {
    const char *file;
    int line;
};
#define HERE ((struct place){__FILE__, __LINE__})

void fail_at(struct place place, const char *format, ...)
    __attribute__((format(printf, 2, 3), noreturn));

/* Calls `run` when the test has passed, the latest first. From a shared setup it does nothing. */
void suite_defer(void (*run)(void *), void *argument);
