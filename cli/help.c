#include "cli/help.h"

enum {
    WIDTH = 80,
    HELP_COLUMN = 28,
};

/* Adds the words from `column` on, where the output already stands, and ends the line. */
static void add_wrapped(struct buffer *out, struct slice text, size_t column)
{
    size_t used = column;
    while (text.bytes) {
        struct slice word = slice_split(&text, ' ');
        if (used > column && used + 1 + word.size > WIDTH) {
            buffer_format(out, "\n%*s", (int)column, "");
            used = column;
        } else if (used > column) {
            buffer_add_char(out, ' ');
            used++;
        }
        buffer_add(out, word);
        used += word.size;
    }
    buffer_add_char(out, '\n');
}

void help_add_usage(struct buffer *out, const struct command *command)
{
    buffer_format(out, "holdfast %s [FLAGS]%s%s", command->name, *command->operands ? " " : "",
                  command->operands);
}

void help_add_explanation(struct buffer *out, const struct flag *flag)
{
    buffer_add_text(out, flag->help);
    if (flag->preset || flag->otherwise) {
        buffer_format(out, " Default: %s.", flag->preset ? flag->preset : flag->otherwise);
    }
    if (flag->type == FLAG_SECRET) {
        buffer_add_text(out, " Or put the secret itself in ");
        flag_add_secret_variable(out, flag);
        buffer_add_char(out, '.');
    }
}

static void add_flag(struct buffer *out, const struct flag *flag)
{
    size_t start = out->size;
    buffer_add_text(out, "  ");
    flag_add_spelling(out, flag);
    if (out->size - start + 2 > HELP_COLUMN) {
        buffer_add_char(out, '\n');
        start = out->size;
    }
    buffer_format(out, "%*s", (int)(HELP_COLUMN - (out->size - start)), "");
    struct buffer explanation = {0};
    help_add_explanation(&explanation, flag);
    add_wrapped(out, buffer_slice(&explanation), HELP_COLUMN);
    buffer_free(&explanation);
}

static void add_example(struct buffer *out, const struct example *example)
{
    buffer_format(out, "  # %s\n  %s\n", example->what, example->line);
}

void help_add_command(struct buffer *out, const struct command *command)
{
    buffer_add_text(out, "Usage: ");
    help_add_usage(out, command);
    buffer_add_text(out, "\n\n");
    add_wrapped(out, slice_of(command->description), 0);
    buffer_add_text(out, "\nExamples:\n");
    for (const struct example *example = command->examples; example->line; example++) {
        add_example(out, example);
    }
    for (const struct flag_group *const *group = command->groups; *group; group++) {
        buffer_format(out, "\n%s:\n", (*group)->title);
        for (const struct flag *flag = (*group)->flags; flag->name; flag++) {
            add_flag(out, flag);
        }
    }
    buffer_add_text(out, "\nEach flag has an environment variable, which the flag overrides:\n"
                         "--some-flag is HOLDFAST_SOME_FLAG.\n");
}

void help_add_overview(struct buffer *out)
{
    buffer_add_text(out, "holdfast: " HELP_TAGLINE "\n\n"
                         "Usage: holdfast COMMAND [FLAGS] ...\n\nCommands:\n");
    for (const struct command *const *command = command_table; *command; command++) {
        buffer_format(out, "  %-7s %s\n", (*command)->name, (*command)->summary);
    }
    buffer_add_text(out, "\nExamples:\n");
    for (const struct command *const *command = command_table; *command; command++) {
        add_example(out, (*command)->examples);
    }
    buffer_add_text(out, "\n'holdfast COMMAND --help' lists a command's flags.\n"
                         "'holdfast --version' prints the version.\n");
}
