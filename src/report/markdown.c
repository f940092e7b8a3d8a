// GitHub's Markdown, for an issue or a model card.
#include <stdlib.h>

#include "draw/escape.h"
#include "draw/grid.h"
#include "report/cells.h"
#include "report/report.h"
#include "report/setup.h"
#include "report/soak.h"

// A margin has no heading, and shares the cell of the figure before it.
static void add_row(const struct summary *summary, const struct phase *phase, const bool *is_shown,
                    struct grid *grid) {
    grid_add(grid, phase->name);
    for (enum column column = 0; column < COLUMN_COUNT; column++) {
        if (!is_shown[column])
            continue;
        struct cell cell = table_cell(summary, phase, column), margin = {""};
        if (column + 1 < COLUMN_COUNT && !*column_heading(column + 1))
            margin = table_cell(summary, phase, column + 1);
        strings_add_owned(&grid->cells,
                          string_format("%s%s%s%s", cell.mark, cell.figure.text,
                                        *margin.figure.text ? " " : "", margin.figure.text));
    }
}

static void write_table(const struct summary *summary, struct text *out) {
    struct grid_column columns[1 + COLUMN_COUNT] = {{"phase"}};
    struct grid grid = {columns, 1};
    bool is_shown[COLUMN_COUNT];
    for (enum column column = 0; column < COLUMN_COUNT; column++)
        if ((is_shown[column] = *column_heading(column) && column_is_used(summary, column)))
            columns[grid.column_count++].heading = column_heading(column);
    const struct phase *phase;
    for (size_t row = 0; (phase = table_row(summary, row)); row++)
        add_row(summary, phase, is_shown, &grid);
    grid_write(&grid, STYLE_MARKDOWN, out);
}

static void write_item(const char *label, const char *text, struct text *out) {
    style_paragraph(out, STYLE_MARKDOWN, NULL, label, 0, text);
}

static void write_fact(const struct summary *summary, const struct fact *fact, struct text *out) {
    char *text = fact_text(fact, summary);
    if (text)
        write_item(fact->label, text, out);
    free(text);
}

static void write_warnings(const struct summary *summary, struct text *out) {
    struct text body = {0};
    const struct warning *warning;
    if (summary_command_exit_code(summary) > 0)
        text_addf(out, "- **Failed:** The command exited with %g.\n",
                  summary->recording->exit_code);
    for (size_t next = 0; (warning = warnings_next(&summary->warnings, &next, &body));) {
        const char *mark = WARNINGS[warning->kind].mark;
        char *label =
            string_format("Warning, %s%s%s", mark, *mark ? " " : "", WARNINGS[warning->kind].code);
        write_item(label, body.data, out);
        free(label);
    }
    free(body.data);
}

static void write_markdown(const struct summary *summary, struct style style, struct text *out) {
    (void)style;
    char *title = setup_title(summary), *command = setup_repeat_command(summary);
    text_add(out, "### ");
    markdown_add_text(out, title);
    text_add(out, "\n\n");
    soak_write_text(summary, STYLE_MARKDOWN, out);
    write_table(summary, out);
    for (const struct fact *fact = RESULT_FACTS; fact->label; fact++)
        write_fact(summary, fact, out);
    write_warnings(summary, out);
    write_fact(summary, &FACT_LABELS, out);
    for (const struct fact *fact = MACHINE_FACTS; fact->label; fact++)
        write_fact(summary, fact, out);
    for (const struct fact *fact = CONDITION_FACTS; fact->label; fact++)
        write_fact(summary, fact, out);
    if (command) {
        text_add(out, "\n");
        markdown_add_code(out, "sh", command);
    }
    free(command);
    free(title);
}

const struct report_format format_markdown = {"md", write_markdown, .is_for_posting = true};
