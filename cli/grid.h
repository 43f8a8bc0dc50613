/* Tables for a terminal, of text that others chose. */
#pragma once

#include "base/buffer.h"

#include <jansson.h>

enum {
    GRID_MAX_COLUMNS = 10
};

struct grid_row {
    char *cells[GRID_MAX_COLUMNS];
};

/* Set `columns`, and zero the rest. */
struct grid {
    /* The members of a JSON object to show, up to a NULL. They also give the headings. */
    const char *const *columns;
    struct grid_row *rows;
    size_t count;
    size_t capacity;
};

/* Adds the text as it is if a terminal would only show it, and otherwise quoted and escaped. */
void grid_add_text(struct buffer *out, const char *text);

void grid_add_row(struct grid *grid, const json_t *object);

/* Orders the rows by their first cells. */
void grid_sort(struct grid *grid);

/* Adds the table, without the columns that are empty throughout. */
void grid_render(const struct grid *grid, struct buffer *out);

void grid_free(struct grid *grid);
