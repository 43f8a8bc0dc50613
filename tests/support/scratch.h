/* A folder for each test, removed after it. When a test fails, the end of each *.log is shown. */
#pragma once

#include <stddef.h>

/* The path of `name` in this test's folder; in a shared setup, in the program's. */
const char *scratch_path(const char *name);

/* Makes a new folder, whose name starts with `name`. */
const char *scratch_folder(const char *name);

/* Writes the file `name`, and returns its path. */
const char *scratch_file(const char *name, const char *text);

/* Returns a whole file, or "" if there is none. */
char *scratch_read(const char *path);

/* For suite.c. */
void scratch_begin_program(void);
void scratch_begin_test(const char *name);
void scratch_end_test(void);
void scratch_show_failed_tests(void);
void scratch_end_program(void);
