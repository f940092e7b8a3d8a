#include "draw/grid.h"

#include <stdlib.h>

#include "base/unicode.h"
#include "draw/escape.h"
#include "os/terminal.h"

enum { GUTTER = 2 };

void grid_add(struct grid *grid, const char *cell) {
    strings_add_owned(&grid->cells, unicode_printable(cell));
}

static size_t row_count(const struct grid *grid) {
    return grid->column_count ? grid->cells.count / grid->column_count : 0;
}

// Row 0 is the headings.
static const char *cell_at(const struct grid *grid, size_t row, size_t column) {
    return row ? grid->cells.items[(row - 1) * grid->column_count + column]
               : grid->columns[column].heading;
}

// 0 for a column with nothing in it.
static size_t width_of(const struct grid *grid, size_t column, size_t limit) {
    size_t width = 0;
    for (size_t row = row_count(grid) + 1; row-- > 0 && (row > 0 || width > 0);) {
        size_t cell_width = os_text_width(cell_at(grid, row, column));
        cell_width = cell_width > limit ? 1 : cell_width;
        width = cell_width > width ? cell_width : width;
    }
    return width;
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
        blanks += GUTTER + (grid->columns[column].is_text ? 0 : padding);
        if (*cell) {
            text_addf(line, "%*s%s", (int)blanks, "", cell);
            blanks = 0;
        }
        blanks += grid->columns[column].is_text ? padding : 0;
    }
}

static void write_block(const struct grid *grid, const size_t *widths, size_t first, size_t end,
                        struct style style, struct text *out) {
    struct text line = {0};
    for (size_t row = 0; row <= row_count(grid); row++) {
        text_clear(&line);
        write_row(grid, widths, row, first, end, &line);
        bool is_total = grid->last_row_is_total && row == row_count(grid);
        style_add(out, style, row == 0 ? DIM : is_total ? BOLD : NULL, line.data);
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

static void write_html(const struct grid *grid, const size_t *widths, struct text *out) {
    text_add(out, "<div class=\"wide\"><table>\n<thead>");
    for (size_t row = 0; row <= row_count(grid); row++) {
        bool is_total = grid->last_row_is_total && row == row_count(grid);
        markup_addf(out, "<tr class=\"%s\"><th class=\"name\">%s</th>", is_total ? "total" : "",
                    cell_at(grid, row, 0));
        for (size_t column = 1; column < grid->column_count; column++)
            if (widths[column])
                markup_addf(out, "<%s%s>%s</%s>", row ? "td" : "th",
                            grid->columns[column].is_text ? " class=text" : "",
                            cell_at(grid, row, column), row ? "td" : "th");
        text_add(out, row ? "</tr>\n" : "</tr></thead>\n<tbody>\n");
    }
    text_add(out, "</tbody></table></div>\n");
}

static void write_markdown(const struct grid *grid, const size_t *widths, struct text *out) {
    for (size_t row = 0; row <= row_count(grid); row++) {
        for (size_t column = 0; column < grid->column_count; column++) {
            if (column && !widths[column])
                continue;
            text_add(out, column ? " | " : "| ");
            markdown_add_text(out, cell_at(grid, row, column));
        }
        text_add(out, row ? " |\n" : " |\n|:--|");
        for (size_t column = 1; row == 0 && column < grid->column_count; column++)
            text_add(out, !widths[column] ? "" : grid->columns[column].is_text ? ":--|" : "--:|");
        text_add(out, row ? "" : "\n");
    }
    text_add(out, "\n"); // or the next line would be a row
}

void grid_write(struct grid *grid, struct style style, struct text *out) {
    size_t widest_name = grid->widest_name ? grid->widest_name : style.columns / 2;
    size_t *widths = alloc_zeroed(grid->column_count, sizeof(size_t));
    for (size_t column = 0; column < grid->column_count; column++)
        widths[column] = width_of(grid, column, column ? (size_t)-1 : widest_name);
    if (row_count(grid) && style.dialect == DIALECT_HTML)
        write_html(grid, widths, out);
    else if (row_count(grid) && style.dialect == DIALECT_MARKDOWN)
        write_markdown(grid, widths, out);
    else if (row_count(grid))
        write_blocks(grid, widths, style, out);
    free(widths);
    strings_free(&grid->cells);
}
