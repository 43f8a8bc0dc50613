/* What --help prints. */
#pragma once

#include "cli/command.h"

#define HELP_TAGLINE "locks, semaphores and sessions over HTTP, kept in Redis"

void help_add_overview(struct buffer *out);
void help_add_command(struct buffer *out, const struct command *command);

/* Adds "holdfast NAME [FLAGS] OPERANDS". */
void help_add_usage(struct buffer *out, const struct command *command);

/* Adds the flag's help, its default, and a secret's own variable, as one paragraph. */
void help_add_explanation(struct buffer *out, const struct flag *flag);
