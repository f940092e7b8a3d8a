// A table, in any dialect. It drops empty columns, and continues below itself when too wide for a
// terminal.
#pragma once

#include "draw/style.h"

struct grid_column {
    const char *heading;
    bool is_text;   // aligned left, as the first column always is
    bool is_margin; // a "±2%" that belongs to the figure before it
};

struct grid {
    const struct grid_column *columns;
    size_t column_count;
    struct strings cells; // row by row
    bool last_row_is_total;
    size_t widest_name; // a longer first cell gets a line of its own; by default half the width
};

// The cell is made printable. A figure may begin with the marks of its caveats.
void grid_add(struct grid *grid, const char *cell);
PRINTF_LIKE(2, 3) void grid_addf(struct grid *grid, const char *format, ...);
// Also frees the cells.
void grid_write(struct grid *grid, struct style style, struct text *out);
