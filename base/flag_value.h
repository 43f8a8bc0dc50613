/* The text of one flag's value, turned into its field. Only flags.c needs this. */
#pragma once

#include "base/flags.h"

/* For numbers, switches and choices. On failure, adds what was expected to `error`. */
bool flag_value_parse(const struct flag *flag, struct slice text, void *field,
                      struct buffer *error);

/* Return the secret for the caller to free, or NULL with the cause added to `error`. */
char *flag_secret_clean(struct slice text, struct buffer *error);
char *flag_secret_read(const char *path, struct buffer *error);
