/* Files embedded at build time: the Lua scripts, openapi.yaml and the dashboard. */
#pragma once

#include <stddef.h>

struct asset {
    const char *name;
    size_t size;
    const char *bytes; /* followed by a NUL */
};

/* Written by tools/embed.sh. The last entry has no name. */
extern const struct asset asset_table[];

/* Returns the file with this base name, or NULL. */
const struct asset *asset_find(const char *name);
