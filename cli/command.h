/* The program's commands, declared once for main(), --help, the manual page and completion. */
#pragma once

#include "base/flags.h"

struct example {
    const char *what;
    const char *line;
};

struct command {
    const char *name;
    const char *operands; /* as the usage line shows them */
    const char *summary;
    const char *description;
    const struct flag_group *const *groups;
    const struct example *examples; /* the last is empty */
    /* `words` follow the command's name. Returns the exit status. */
    int (*run)(const struct command *command, char **words);
};

extern const struct command serve_command, run_command, ls_command, show_command, break_command,
    ready_command;

/* Ends in NULL. */
extern const struct command *const command_table[];

enum {
    COMMAND_PROCEED = -1
};

/*
 * Parses the flags into `fields`. Returns COMMAND_PROCEED, or an exit status once it has printed
 * the help or an error. flags_free is due in either case.
 */
int command_parse(const struct command *command, char **words, void *fields, struct flags *flags);

/* Says what is wrong with the command line and where help is, and returns the exit status. */
int command_misused(const struct command *command, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Writes one line to standard error, after the program's name. */
void command_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Writes the text to standard output and frees it. Returns the exit status. */
int command_print(struct buffer *text);
