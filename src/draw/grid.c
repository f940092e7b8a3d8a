// Lays out a table for a terminal, a page or Markdown.
#include "draw/grid.h"

#include <stdlib.h>

#include "base/unicode.h"
#include "draw/page.h"
#include "os/terminal.h"

enum { GUTTER = 2 };

void grid_add(struct grid *grid, const char *cell) {
    strings_add_owned(&grid->cells, unicode_printable(cell));
}

void grid_addf(struct grid *grid, const char *format, ...) {
    struct text cell = {0};
    va_list arguments;
    va_start(arguments, format);
    text_addv(&cell, format, arguments);
    va_end(arguments);

    grid_add(grid, cell.data);
    free(cell.data);
}

static size_t row_count(const struct grid *grid) {
    return grid->column_count ? grid->cells.count / grid->column_count : 0;
}

static bool is_total(const struct grid *grid, size_t row) {
    return grid->last_row_is_total && row == row_count(grid);
}

// Row 0 is the headings.
static const char *cell_at(const struct grid *grid, size_t row, size_t column) {
    return row ? grid->cells.items[(row - 1) * grid->column_count + column]
               : grid->columns[column].heading;
}

// It is 0 for a column with nothing under its heading. Cells wider than `limit` do not count.
static size_t width_of(const struct grid *grid, size_t column, size_t limit) {
    size_t width = 0;
    bool is_used = false;
    for (size_t row = 0; row <= row_count(grid); row++) {
        size_t cell_width = os_text_width(cell_at(grid, row, column));
        is_used |= row > 0 && cell_width > 0;
        if (cell_width > width && cell_width <= limit)
            width = cell_width;
    }
    return is_used ? width + (width == 0) : 0;
}

static void write_row(const struct grid *grid, const size_t *widths, size_t row, size_t first,
                      size_t end, struct text *line) {
    // A name too long for its column gets a line of its own, so that it is never cut.
    const char *name = cell_at(grid, row, 0);
    bool is_long = os_text_width(name) > widths[0];
    text_addf(line, "%s%s", name, is_long ? "\n" : "");
    size_t blanks = is_long ? widths[0] : widths[0] - os_text_width(name);

    for (size_t column = first; column < end; column++) {
        if (widths[column] == 0)
            continue;

        const char *cell = cell_at(grid, row, column);
        size_t padding = widths[column] - os_text_width(cell);
        bool is_left = grid->columns[column].is_text || grid->columns[column].is_margin;
        blanks += GUTTER + (is_left ? 0 : padding);
        if (*cell) {
            text_addf(line, "%*s%s", (int)blanks, "", cell);
            blanks = 0;
        }
        blanks += is_left ? padding : 0;
    }
}

static void write_block(const struct grid *grid, const size_t *widths, size_t first, size_t end,
                        struct style style, struct text *out) {
    struct text line = {0};
    for (size_t row = 0; row <= row_count(grid); row++) {
        text_clear(&line);
        write_row(grid, widths, row, first, end, &line);
        const char *look = is_total(grid, row) ? BOLD : NULL;
        style_add(out, style, row == 0 ? DIM : look, line.data);
        text_add(out, "\n");
    }
    free(line.data);
}

static void write_blocks(const struct grid *grid, const size_t *widths, struct style style,
                         struct text *out) {
    for (size_t first = 1, end = 1; first < grid->column_count; first = end) {
        for (size_t used = widths[0]; end < grid->column_count; end++) {
            used += widths[end] ? GUTTER + widths[end] : 0;
            if (used > style.columns && end > first && widths[end])
                break;
        }
        text_add(out, first > 1 ? "\n" : "");
        write_block(grid, widths, first, end, style, out);
    }
}

static void write_html_cell(const struct grid *grid, size_t row, size_t column, struct text *out) {
    const char *tag = row ? "td" : "th", *cell = cell_at(grid, row, column);
    if (grid->columns[column].is_text) {
        markup_addf(out, "<%s class=\"text\">%s", tag, cell);
    } else {
        text_addf(out, "<%s%s>", tag, grid->columns[column].is_margin ? " class=\"margin\"" : "");
        page_add_figure(out, cell);
    }
    text_addf(out, "</%s>", tag);
}

static void write_html(const struct grid *grid, const size_t *widths, struct text *out) {
    text_add(out, "<div class=\"wide\"><table>\n<thead>");
    for (size_t row = 0; row <= row_count(grid); row++) {
        markup_addf(out, "<tr class=\"%s\"><th class=\"name\">%s</th>",
                    is_total(grid, row) ? "total" : "", cell_at(grid, row, 0));
        for (size_t column = 1; column < grid->column_count; column++)
            if (widths[column])
                write_html_cell(grid, row, column, out);
        text_add(out, row ? "</tr>\n" : "</tr></thead>\n<tbody>\n");
    }
    text_add(out, "</tbody></table></div>\n");
}

// A margin shares the cell of its figure.
static void write_markdown_row(const struct grid *grid, const size_t *widths, size_t row,
                               struct text *out) {
    for (size_t column = 0; column < grid->column_count; column++) {
        const char *cell = cell_at(grid, row, column);
        if (grid->columns[column].is_margin)
            text_add(out, *cell ? " " : "");
        else if (column == 0 || widths[column])
            text_add(out, column ? " | " : "| ");
        else
            continue;
        markdown_add_text(out, cell);
    }
    text_add(out, " |\n");
}

static void write_markdown(const struct grid *grid, const size_t *widths, struct text *out) {
    write_markdown_row(grid, widths, 0, out);
    text_add(out, "|:--|");
    for (size_t column = 1; column < grid->column_count; column++)
        if (widths[column] && !grid->columns[column].is_margin)
            text_add(out, grid->columns[column].is_text ? ":--|" : "--:|");
    text_add(out, "\n");

    for (size_t row = 1; row <= row_count(grid); row++)
        write_markdown_row(grid, widths, row, out);
    text_add(out, "\n"); // or the next line would be a row
}

void grid_write(struct grid *grid, struct style style, struct text *out) {
    if (row_count(grid) == 0)
        return;

    size_t widest_name = grid->widest_name ? grid->widest_name : style.columns / 2;
    size_t *widths = alloc_zeroed(grid->column_count, sizeof(size_t));
    for (size_t column = 0; column < grid->column_count; column++)
        widths[column] = width_of(grid, column, column ? (size_t)-1 : widest_name);

    if (style.dialect == DIALECT_HTML)
        write_html(grid, widths, out);
    else if (style.dialect == DIALECT_MARKDOWN)
        write_markdown(grid, widths, out);
    else
        write_blocks(grid, widths, style, out);
    free(widths);
    strings_free(&grid->cells);
}
