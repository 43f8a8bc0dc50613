#include "cli/command.h"

#include "cli/help.h"

#include <errno.h>
#include <stdio.h>
#include <sysexits.h>

const struct command *const command_table[] = {
    &serve_command, &run_command, &ls_command, &show_command, &break_command, &ready_command, NULL};

static void say(const char *format, va_list arguments) __attribute__((format(printf, 1, 0)));
static void say(const char *format, va_list arguments)
{
    struct buffer line = {0};
    buffer_vformat(&line, format, arguments);
    fprintf(stderr, "holdfast: %s\n", line.bytes);
    buffer_free(&line);
}

void command_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
}

int command_misused(const struct command *command, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
    fprintf(stderr, "See 'holdfast %s%s--help'.\n", command ? command->name : "",
            command ? " " : "");
    return EX_USAGE;
}

int command_print(struct buffer *text)
{
    struct slice bytes = buffer_slice(text);
    bool written = fwrite(bytes.bytes, 1, bytes.size, stdout) == bytes.size && fflush(stdout) == 0;
    if (!written) {
        command_say("cannot write to standard output: %s", strerror(errno));
    }
    buffer_free(text);
    return written ? EX_OK : EX_IOERR;
}

int command_parse(const struct command *command, char **words, void *fields, struct flags *flags)
{
    struct buffer text = {0};
    int status = COMMAND_PROCEED;
    if (!flags_parse(flags, command->groups, words, fields, &text)) {
        status = command_misused(command, "%s", text.bytes);
    } else if (flags->help) {
        help_add_command(&text, command);
        status = command_print(&text);
    }
    buffer_free(&text);
    return status;
}
