// A comparison for the terminal, and in Markdown for an issue or a pull request.
#include <stdlib.h>

#include "compare/formats/cells.h"
#include "compare/formats/formats.h"
#include "compare/formats/notes.h"
#include "draw/escape.h"
#include "draw/grid.h"
#include "os/terminal.h"

enum { LABEL_WIDTH = 9, GUTTER = 2, NARROWEST_NAME = 8 };

static bool is_markdown(struct style style) {
    return style.dialect == DIALECT_MARKDOWN;
}

static void start_block(struct text *out) {
    text_add(out, out->length && !string_ends(out->data, "\n\n") ? "\n" : "");
}

static void write_heading(const char *title, struct style style, struct text *out) {
    start_block(out);
    if (is_markdown(style)) {
        text_add(out, out->length ? "#### " : "### ");
        markdown_add_text(out, title);
        text_add(out, "\n\n");
    } else {
        style_paragraph(out, style, BOLD, title, 0, "");
    }
}

// The title may be NULL. Frees the notes.
static void write_notes(const char *title, struct notes notes, struct style style,
                        struct text *out) {
    if (notes.count && title)
        write_heading(title, style, out);
    else if (notes.count)
        start_block(out);
    const char *label = "";
    for (size_t i = 0; i < notes.count; i++) {
        const struct note *note = &notes.items[i];
        label = *note->label || !is_markdown(style) ? note->label : label; // a list has no columns
        style_paragraph(out, style, note->tone == TONE_WARNING ? YELLOW : BOLD, label, LABEL_WIDTH,
                        note->text);
    }
    notes_free(&notes);
}

// The terminal columns that the parts of a table take.
struct widths {
    size_t phase, arm, figures;
};

static size_t wider(size_t width, const char *text) {
    return os_text_width(text) > width ? os_text_width(text) : width;
}

static struct widths widths_of(const struct comparison *comparison, enum metric_id metric) {
    struct widths widths = {0};
    size_t cells[COMPARE_COLUMNS] = {0};
    for (size_t i = 0; i < comparison->rows.count; i++) {
        const struct row *row = &comparison->rows.items[i];
        for (size_t arm = 0; row->metric == metric && arm < comparison->arms.count; arm++) {
            widths.phase = wider(widths.phase, row->phase);
            widths.arm = wider(widths.arm, comparison->arms.items[arm].short_name);
            for (enum compare_column column = 0; column < COMPARE_COLUMNS; column++)
                cells[column] =
                    wider(cells[column], compare_cell(comparison, row, arm, column).text);
        }
    }
    for (enum compare_column column = 0; column < COMPARE_COLUMNS; column++)
        widths.figures +=
            cells[column] ? GUTTER + wider(cells[column], COMPARE_HEADINGS[column]) : 0;
    return widths;
}

// On a terminal the two are one cell. Where that is too wide, the phase gets a line above its arms.
static void add_names(struct grid *grid, const char *phase, const char *arm, struct widths widths,
                      struct style style) {
    bool fits = widths.phase + GUTTER + widths.arm <= grid->widest_name;
    if (!fits && *phase && !is_markdown(style))
        for (size_t column = 0; column < grid->column_count; column++)
            grid_add(grid, column ? "" : phase);
    int blanks = GUTTER + (fits ? (int)(widths.phase - os_text_width(phase)) : 0);
    char *both = string_format("%s%*s%s", fits ? phase : "", blanks, "", arm);
    grid_add(grid, is_markdown(style) ? phase : both);
    grid_add(grid, is_markdown(style) ? arm : "");
    free(both);
}

static void write_table(const struct comparison *comparison, enum metric_id metric,
                        struct style style, struct text *out) {
    struct grid_column columns[2 + COMPARE_COLUMNS] = {{"phase", true}, {"", true}};
    for (enum compare_column column = 0; column < COMPARE_COLUMNS; column++)
        columns[2 + column] =
            (struct grid_column){COMPARE_HEADINGS[column], column == COMPARE_VERDICT};
    struct widths widths = widths_of(comparison, metric);
    struct grid grid = {columns, COUNT_OF(columns)};
    bool has_room = style.columns >= widths.figures + NARROWEST_NAME;
    grid.widest_name = has_room ? style.columns - widths.figures : 0;
    for (size_t i = 0; i < comparison->rows.count; i++) {
        const struct row *row = &comparison->rows.items[i];
        for (size_t arm = 0; row->metric == metric && arm < comparison->arms.count; arm++) {
            add_names(&grid, arm ? "" : row->phase, comparison->arms.items[arm].short_name, widths,
                      style);
            for (enum compare_column column = 0; column < COMPARE_COLUMNS; column++)
                grid_add(&grid, compare_cell(comparison, row, arm, column).text);
        }
    }
    char *title = compare_table_title(comparison, metric);
    write_heading(title, style, out);
    free(title);
    grid_write(&grid, style, out);
}

static void write_tables(const struct comparison *comparison, struct style style,
                         struct text *out) {
    for (enum metric_id metric = 0; metric < METRIC_COUNT; metric++)
        if (compare_column_is_used(comparison, metric, COMPARE_MEDIAN))
            write_table(comparison, metric, style, out);
    write_notes(NULL, compare_legend(comparison), style, out);
}

// `said` is a heading that stands just above, or NULL.
static void write_findings(const struct comparison *comparison, const char *said,
                           struct style style, struct text *out) {
    for (size_t arm = 0; arm < comparison->arms.count; arm++) {
        char *title = compare_pair_title(comparison, arm);
        struct notes findings = compare_findings(comparison, arm);
        const char *heading = string_equal(title, said) ? NULL : title;
        said = findings.count ? NULL : said;
        write_notes(heading, findings, style, out);
        free(title);
    }
}

// The answer comes last, where the eye is when the output ends.
void compare_text(const struct comparison *comparison, struct style style, struct text *out) {
    write_notes(NULL, compare_setup(comparison), style, out);
    write_tables(comparison, style, out);
    write_notes(NULL, compare_warnings(comparison), style, out);
    write_findings(comparison, NULL, style, out);
    write_notes(NULL, compare_gate_notes(comparison), style, out);
}

void compare_markdown(const struct comparison *comparison, struct style style, struct text *out) {
    char *title = compare_title(comparison);
    style.dialect = DIALECT_MARKDOWN;
    write_heading(title, style, out);
    write_notes(NULL, compare_gate_notes(comparison), style, out);
    write_findings(comparison, title, style, out);
    write_notes("Warnings", compare_warnings(comparison), style, out);
    write_tables(comparison, style, out);
    write_notes("What was run", compare_setup(comparison), style, out);
    free(title);
}
