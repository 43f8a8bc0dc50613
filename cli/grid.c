#include "cli/grid.h"

#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>
#include <locale.h>
#include <stdlib.h>
#include <wchar.h>

#define NOTHING "-"

enum {
    GAP = 2
};

void grid_add_text(struct buffer *out, const char *text)
{
    if (text_is_printable(slice_of(text))) {
        buffer_add_text(out, text);
    } else {
        text_add_json(out, slice_of(text));
    }
}

static void add_time_left(struct buffer *out, double seconds)
{
    long long whole = (long long)seconds;
    if (whole < 60) {
        buffer_format(out, "%.1fs", seconds);
    } else if (whole < 3600) {
        buffer_format(out, "%lldm%02llds", whole / 60, whole % 60);
    } else {
        buffer_format(out, "%lldh%02lldm", whole / 3600, whole / 60 % 60);
    }
}

/* Returns NULL for a member that is absent or null. */
static char *make_cell(const char *column, const json_t *value)
{
    struct buffer cell = {0};
    if (json_is_string(value)) {
        grid_add_text(&cell, json_string_value(value));
    } else if (json_is_number(value) && strcmp(column, "expires_in") == 0) {
        add_time_left(&cell, json_number_value(value));
    } else if (json_is_integer(value)) {
        buffer_add_integer(&cell, json_integer_value(value));
    }
    return cell.bytes;
}

void grid_add_row(struct grid *grid, const json_t *object)
{
    if (grid->count == grid->capacity) {
        grid->capacity = grid->capacity * 2 + 16;
        grid->rows = memory_resize(grid->rows, grid->capacity * sizeof *grid->rows);
    }
    struct grid_row *row = &grid->rows[grid->count++];
    *row = (struct grid_row){0};
    for (size_t i = 0; grid->columns[i]; i++) {
        row->cells[i] = make_cell(grid->columns[i], json_object_get(object, grid->columns[i]));
    }
}

static int compare_rows(const void *a, const void *b)
{
    return slice_compare(slice_of(((const struct grid_row *)a)->cells[0]),
                         slice_of(((const struct grid_row *)b)->cells[0]));
}

void grid_sort(struct grid *grid)
{
    if (grid->count) {
        qsort(grid->rows, grid->count, sizeof *grid->rows, compare_rows);
    }
}

static size_t width_of(const char *text)
{
    size_t width = 0;
    for (size_t left = strlen(text); left;) {
        wchar_t character = (unsigned char)*text;
        int length = character < 0x80 ? 1 : mbtowc(&character, text, left);
        int cells = length > 0 ? wcwidth(character) : 1;
        size_t step = length > 0 ? (size_t)length : 1;
        width += cells < 0 ? 1 : (size_t)cells;
        text += step;
        left -= step;
    }
    return width;
}

/* A width of 0 leaves the column out. */
static void add_line(struct buffer *out, const char *const *cells, const size_t *widths)
{
    size_t padding = 0;
    for (size_t i = 0; i < GRID_MAX_COLUMNS; i++) {
        const char *cell = cells[i] ? cells[i] : NOTHING;
        if (widths[i]) {
            memset(buffer_extend(out, padding), ' ', padding);
            buffer_add_text(out, cell);
            padding = widths[i] - width_of(cell) + GAP;
        }
    }
    buffer_add_char(out, '\n');
}

static size_t column_width(const struct grid *grid, size_t column)
{
    size_t widest = 0;
    for (size_t i = 0; i < grid->count; i++) {
        const char *cell = grid->rows[i].cells[column];
        size_t width = cell ? width_of(cell) : 0;
        widest = width > widest ? width : widest;
    }
    size_t heading = strlen(grid->columns[column]);
    return widest && heading > widest ? heading : widest;
}

void grid_render(const struct grid *grid, struct buffer *out)
{
    setlocale(LC_CTYPE, "C.UTF-8"); /* names are UTF-8, whatever the user's locale */
    size_t widths[GRID_MAX_COLUMNS] = {0};
    const char *headings[GRID_MAX_COLUMNS] = {0};
    for (size_t i = 0; grid->columns[i]; i++) {
        widths[i] = column_width(grid, i);
        headings[i] = grid->columns[i];
    }
    size_t start = out->size;
    add_line(out, headings, widths);
    for (size_t i = start; i < out->size; i++) {
        out->bytes[i] = (char)toupper(out->bytes[i]);
    }
    for (size_t i = 0; i < grid->count; i++) {
        add_line(out, (const char *const *)grid->rows[i].cells, widths);
    }
}

void grid_free(struct grid *grid)
{
    for (size_t i = 0; i < grid->count; i++) {
        for (size_t j = 0; j < GRID_MAX_COLUMNS; j++) {
            free(grid->rows[i].cells[j]);
        }
    }
    free(grid->rows);
    *grid = (struct grid){0};
}
