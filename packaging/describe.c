/*
 * Writes the commands' declarations in other forms, at build time:
 *   describe man            the COMMANDS section of the manual page
 *   describe bash           the tables that bash completion reads
 *   describe markdown NAME  the flags of a command, as tables for docs/
 */
#include "cli/command.h"
#include "cli/help.h"

#include <sysexits.h>

/* Adds the text with a backslash before each special character, and frees it. */
static void add_escaped(struct buffer *out, struct buffer *text, const char *special)
{
    for (size_t i = 0; i < text->size; i++) {
        buffer_add_text(out, strchr(special, text->bytes[i]) ? "\\" : "");
        buffer_add_char(out, text->bytes[i]);
    }
    buffer_free(text);
}

/* Adds the requests, and then `text` as one line of roff. */
static void add_roff(struct buffer *out, const char *requests, struct buffer *text)
{
    buffer_format(out, "%s\\&", requests);
    add_escaped(out, text, "-");
    buffer_add_char(out, '\n');
}

static void add_man_flag(struct buffer *out, const struct flag *flag)
{
    struct buffer text = {0};
    flag_add_spelling(&text, flag);
    add_roff(out, ".TP\n.B\n", &text);
    help_add_explanation(&text, flag);
    add_roff(out, "", &text);
}

static void add_man_command(struct buffer *out, const struct command *command)
{
    struct buffer text = {0};
    help_add_usage(&text, command);
    add_roff(out, ".SS\n", &text);
    buffer_add_text(&text, command->description);
    add_roff(out, "", &text);
    for (const struct example *example = command->examples; example->line; example++) {
        buffer_format(&text, "# %s\n%s", example->what, example->line);
        add_roff(out, ".IP\n.EX\n", &text);
        buffer_add_text(out, ".EE\n");
    }
    for (const struct flag_group *const *group = command->groups; *group; group++) {
        for (const struct flag *flag = (*group)->flags; flag->name; flag++) {
            add_man_flag(out, flag);
        }
    }
}

/* A flag's entry says what follows it: nothing, a file, one of some words, or any text. */
static void add_bash_command(struct buffer *out, const struct command *command)
{
    buffer_format(out, "        [%s]='", command->name);
    for (const struct flag_group *const *group = command->groups; *group; group++) {
        for (const struct flag *flag = (*group)->flags; flag->name; flag++) {
            bool is_file = flag->type == FLAG_PATH || flag->type == FLAG_SECRET;
            buffer_format(out, "--%s%s%s ", flag->name, flag->value ? "=" : "",
                          is_file                     ? "FILE"
                          : flag->type == FLAG_CHOICE ? flag->value
                                                      : "");
        }
    }
    buffer_add_text(out, "--help'\n");
}

static void add_markdown_flag(struct buffer *out, const struct flag *flag)
{
    struct buffer text = {0};
    buffer_add_text(out, "| `");
    flag_add_spelling(&text, flag);
    add_escaped(out, &text, "|");
    buffer_add_text(out, "` | ");
    if (flag->preset) {
        buffer_format(out, "`%s`", flag->preset);
    } else if (flag->otherwise) {
        buffer_add_text(out, flag->otherwise);
    }
    buffer_format(out, " | %s", flag->help);
    flag_add_range(&text, flag);
    if (text.size) {
        buffer_format(out, " From %s.", text.bytes);
    }
    buffer_free(&text);
    buffer_add_text(out, " |\n");
}

static void add_markdown_command(struct buffer *out, const struct command *command)
{
    for (const struct flag_group *const *group = command->groups; *group; group++) {
        buffer_format(out, "\n### %s\n\n| flag | default | meaning |\n|---|---|---|\n",
                      (*group)->title);
        for (const struct flag *flag = (*group)->flags; flag->name; flag++) {
            add_markdown_flag(out, flag);
        }
    }
    buffer_add_char(out, '\n');
}

int main(int argc, char **argv)
{
    struct slice form = slice_of(argc > 1 ? argv[1] : NULL);
    struct buffer out = {0};
    for (const struct command *const *command = command_table; *command; command++) {
        if (slice_is(form, "man")) {
            add_man_command(&out, *command);
        } else if (slice_is(form, "bash")) {
            add_bash_command(&out, *command);
        } else if (slice_is(form, "markdown") && argc > 2 && !strcmp(argv[2], (*command)->name)) {
            add_markdown_command(&out, *command);
        }
    }
    if (!out.size) {
        command_say("usage: describe man | bash | markdown COMMAND");
        return EX_USAGE;
    }
    return command_print(&out);
}
