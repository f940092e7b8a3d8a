// A comparison for the terminal, and in Markdown for an issue or a pull request.
#include <stdlib.h>

#include "compare/formats/formats.h"
#include "draw/grid.h"
#include "os/terminal.h"

enum { GUTTER = 2, NARROWEST_NAME = 8 };

// The terminal columns that the parts of a table take.
struct widths {
    size_t phase, arm, figures;
};

static size_t wider(size_t width, const char *text) {
    return os_text_width(text) > width ? os_text_width(text) : width;
}

static struct widths widths_of(const struct comparison *comparison,
                               const struct metric_rows *table) {
    struct widths widths = {0};
    for (size_t i = 0; i < table->count; i++)
        widths.phase = wider(widths.phase, table->rows[i].phase);
    for (size_t i = 0; i < comparison->arms.count; i++)
        widths.arm = wider(widths.arm, comparison->arms.items[i].short_name);

    for (enum column column = 0; column < COLUMN_COUNT; column++) {
        size_t width = compare_column_width(comparison, table, column);
        widths.figures += width ? GUTTER + wider(width, COLUMN_HEADINGS[column]) : 0;
    }
    return widths;
}

// On a terminal the two are one cell. Where that is too wide, the phase gets a line above its arms.
static void add_names(struct grid *grid, const char *phase, const char *arm, struct widths widths,
                      struct style style) {
    if (style.dialect == DIALECT_MARKDOWN) {
        grid_add(grid, phase);
        grid_add(grid, arm);
        return;
    }

    if (widths.phase + GUTTER + widths.arm <= grid->widest_name) {
        grid_addf(grid, "%s%*s%s", phase, (int)(GUTTER + widths.phase - os_text_width(phase)), "",
                  arm);
    } else {
        for (size_t column = 0; *phase && column < grid->column_count; column++)
            grid_add(grid, column ? "" : phase);
        grid_addf(grid, "%*s%s", GUTTER, "", arm);
    }
    grid_add(grid, "");
}

static void write_table(const struct comparison *comparison, const struct metric_rows *table,
                        struct style style, struct text *out) {
    struct grid_column columns[2 + COLUMN_COUNT] = {{"phase", true}, {"", true}};
    for (enum column column = 0; column < COLUMN_COUNT; column++)
        columns[2 + column] =
            (struct grid_column){COLUMN_HEADINGS[column], column == COLUMN_VERDICT};

    struct widths widths = widths_of(comparison, table);
    struct grid grid = {columns, COUNT_OF(columns)};
    if (style.columns >= widths.figures + NARROWEST_NAME)
        grid.widest_name = style.columns - widths.figures;

    for (const struct row *row = table->rows; row < table->rows + table->count; row++) {
        for (size_t arm = 0; arm < comparison->arms.count; arm++) {
            add_names(&grid, arm ? "" : row->phase, comparison->arms.items[arm].short_name, widths,
                      style);
            for (enum column column = 0; column < COLUMN_COUNT; column++)
                grid_add(&grid, compare_cell(comparison, row, arm, column).text);
        }
    }

    char *title = compare_table_title(comparison, table);
    style_section(out, style, title);
    grid_write(&grid, style, out);
    free(title);
}

// The user has named the figures, and so gets each with its ratio.
static bool shows_ratios(const struct comparison *comparison) {
    return comparison->plan->only.count > 0;
}

// A curve has a table of its own, with a row for each arm.
static bool shows_overview(const struct comparison *comparison) {
    return !shows_ratios(comparison) && (comparison->curve.columns.count == 0 ||
                                         choice_has_merit(&comparison->choice, MERIT_QUALITY));
}

// Under load nearly every figure changes with every value, so the curve's table says it best. The
// table and the sentence say what matters of benches that have only prefill and decode.
static bool lists_changes(const struct comparison *comparison, const struct arm *arm) {
    const struct sweep_curve *curve = &comparison->curve;
    bool is_load_curve = comparison->has_load && curve->columns.count && curve->lines.count == 1;
    bool is_of_models = arm->sweep && arm->runs.count && arm->runs.items->is_bench &&
                        comparison_table(comparison, "tokens_per_s").count <= 3; // with the total
    return shows_ratios(comparison) || !(is_load_curve || is_of_models);
}

static void write_tables(const struct comparison *comparison, struct style style,
                         struct text *out) {
    for (size_t i = 0; shows_ratios(comparison) && i < comparison->tables.count; i++)
        write_table(comparison, &comparison->tables.items[i], style, out);
    notes_write(NULL, compare_legend(comparison, shows_ratios(comparison)), style, out);
}

// `above` is the heading that stands just above, or NULL. It is not repeated.
static void write_findings(const struct comparison *comparison, const char *above,
                           struct style style, struct text *out) {
    for (size_t i = 0; i < comparison->arms.count; i++) {
        const struct arm *arm = &comparison->arms.items[i];
        char *title = compare_pair_title(arm);
        struct notes findings = compare_findings(comparison, arm, lists_changes(comparison, arm));
        notes_write(string_equal(title, above) ? NULL : title, findings, style, out);
        if (findings.count)
            above = NULL;
        free(title);
    }
}

// The answer comes last, where the eye is when the output ends.
void compare_text(const struct comparison *comparison, struct style style, struct text *out) {
    notes_write(NULL, compare_setup(comparison), style, out);
    if (shows_ratios(comparison))
        write_tables(comparison, style, out);
    notes_write(NULL, compare_warnings(comparison), style, out);
    write_findings(comparison, NULL, style, out);
    compare_write_curve(comparison, style, out);

    if (shows_overview(comparison))
        compare_write_overview(comparison, style, out);
    if (!shows_ratios(comparison)) {
        notes_write(NULL, compare_legend(comparison, false), style, out);
        compare_write_pick(comparison, style, out);
    }
    notes_write(NULL, compare_gate_notes(comparison), style, out);
}

void compare_markdown(const struct comparison *comparison, struct style style, struct text *out) {
    char *title = compare_title(comparison);
    style.dialect = DIALECT_MARKDOWN;
    style_section(out, style, title);

    notes_write(NULL, compare_gate_notes(comparison), style, out);
    if (!shows_ratios(comparison))
        compare_write_pick(comparison, style, out);
    if (shows_overview(comparison))
        compare_write_overview(comparison, style, out);
    compare_write_curve(comparison, style, out);

    write_findings(comparison, shows_ratios(comparison) ? title : NULL, style, out);
    notes_write("Warnings", compare_warnings(comparison), style, out);
    write_tables(comparison, style, out);
    notes_write("What was run", compare_setup(comparison), style, out);
    free(title);
}
