#include "base/text.h"
#include "cli/command.h"
#include "cli/help.h"

#include <fcntl.h>
#include <stdio.h>
#include <sysexits.h>
#include <unistd.h>

/* Otherwise a pipe or socket could take the place of a closed one, and be sent our messages. */
static void reserve_standard_descriptors(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY | O_CLOEXEC) != fd) {
            _exit(EX_OSERR);
        }
    }
}

static int refuse_unknown(const char *word)
{
    struct buffer message = {0};
    struct slice rest = slice_of(word);
    text_add_json(&message, slice_split(&rest, '=')); /* a flag's value may be a secret */
    for (const struct command *const *command = command_table; *command; command++) {
        if (flags_is_typo(slice_of(word), (*command)->name)) {
            buffer_format(&message, "; did you mean %s?", (*command)->name);
            break;
        }
    }
    int status = command_misused(NULL, "%s %s",
                                 word[0] == '-' ? "a command must come before" : "unknown command",
                                 message.bytes);
    buffer_free(&message);
    return status;
}

static int run(const char *name, char **words)
{
    for (const struct command *const *command = command_table; *command; command++) {
        if (strcmp(name, (*command)->name) == 0) {
            return (*command)->run(*command, words);
        }
    }
    return refuse_unknown(name);
}

static int dispatch(int argc, char **argv)
{
    struct buffer text = {0};
    if (argc < 2) {
        return command_misused(NULL, "a command is needed, such as serve, run or ls");
    }
    struct slice first = slice_of(argv[1]);
    if (slice_is(first, "help") && argc > 2) {
        return run(argv[2], (char *[]){"--help", NULL});
    }
    if (slice_is(first, "help") || slice_is(first, "--help") || slice_is(first, "-h")) {
        help_add_overview(&text);
        return command_print(&text);
    }
    if (slice_is(first, "version") || slice_is(first, "--version")) {
        buffer_add_text(&text, "holdfast " HOLDFAST_VERSION "\n");
        return command_print(&text);
    }
    return run(argv[1], argv + 2);
}

int main(int argc, char **argv)
{
    reserve_standard_descriptors();
    int status = dispatch(argc, argv);
#if defined(__SANITIZE_ADDRESS__) || !defined(__OPTIMIZE__)
    return status; /* leaks and coverage are reported by exit handlers */
#else
    /* The libraries' exit handlers only free memory, and that shows in a short command's time. */
    fflush(NULL);
    _exit(status);
#endif
}
