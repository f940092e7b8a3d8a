// The summary for a terminal: a table, a line each for energy, memory and the model, then warnings.
#include <stdlib.h>

#include "base/unicode.h"
#include "draw/grid.h"
#include "os/terminal.h"
#include "report/cells.h"
#include "report/facts.h"
#include "report/report.h"
#include "report/soak.h"

enum { LABEL_WIDTH = 9, LONGEST_COMMAND = 300 };

static void write_table(const struct summary *summary, struct style style, struct text *out) {
    static const enum column shown[] = {COLUMN_TIME,          COLUMN_SPEED, COLUMN_SPREAD,
                                        COLUMN_J_PER_TOKEN,   COLUMN_POWER, COLUMN_TEMPERATURE,
                                        COLUMN_MEMORY,        COLUMN_READ,  COLUMN_GPU_MEMORY,
                                        COLUMN_READ_PER_TOKEN};
    struct grid_column columns[1 + COUNT_OF(shown)] = {{"phase", true}};
    struct grid grid = {columns, 1, .last_row_is_total = true};
    bool is_used[COUNT_OF(shown)];
    for (size_t i = 0; i < COUNT_OF(shown); i++)
        if ((is_used[i] = column_is_used(summary, shown[i])))
            columns[grid.column_count++] =
                (struct grid_column){column_heading(shown[i]), shown[i] == COLUMN_SPREAD};
    const struct phase *phase;
    for (size_t row = 0; (phase = table_row(summary, row)); row++) {
        grid_add(&grid, phase->name);
        for (size_t i = 0; i < COUNT_OF(shown); i++) {
            struct cell cell = table_cell(summary, phase, shown[i]);
            if (is_used[i])
                strings_add_owned(&grid.cells, string_format("%s%s", cell.mark, cell.figure.text));
        }
    }
    grid_write(&grid, style, out);
}

static void write_fact(const struct summary *summary, const struct fact *fact, struct style style,
                       struct text *out) {
    char *text = fact_text(fact, summary);
    if (text)
        style_paragraph(out, style, BOLD, fact->label, LABEL_WIDTH, text);
    free(text);
}

static void write_heading(const struct summary *summary, struct style style, struct text *out) {
    const struct recording *recording = summary->recording;
    char *words = shell_words(&recording->command), *command = unicode_printable(words);
    size_t fits = os_text_fit(command, LONGEST_COMMAND);
    struct text line = {0};
    text_addf(&line, "%.*s%s", (int)fits, command, command[fits] ? " ..." : "");
    if (summary_command_exit_code(summary) > 0)
        text_addf(&line, " (exit code %.0f)", recording->exit_code);
    if (line.length)
        style_paragraph(out, style, BOLD, "Command", LABEL_WIDTH, line.data);
    write_fact(summary, &FACT_LABELS, style, out);
    text_add(out, "\n");
    free(line.data);
    free(command);
    free(words);
}

static void write_facts(const struct summary *summary, struct style style, struct text *out) {
    text_add(out, "\n");
    for (const struct fact *fact = RESULT_FACTS; fact->label; fact++)
        write_fact(summary, fact, style, out);
}

static void write_warnings(const struct warnings *warnings, struct style style, struct text *out) {
    struct text body = {0};
    const struct warning *warning;
    text_add(out, warnings->count ? "\n" : "");
    for (size_t next = 0; (warning = warnings_next(warnings, &next, &body));) {
        const char *mark = WARNINGS[warning->kind].mark;
        char *line = string_format("[%s%s%s] %s", mark, *mark ? " " : "",
                                   WARNINGS[warning->kind].code, body.data);
        style_paragraph(out, style, YELLOW, "Warning", LABEL_WIDTH, line);
        free(line);
    }
    free(body.data);
}

static void write_text(const struct summary *summary, struct style style, struct text *out) {
    write_heading(summary, style, out);
    soak_write_text(summary, style, out);
    write_table(summary, style, out);
    write_facts(summary, style, out);
    write_warnings(&summary->warnings, style, out);
}

const struct report_format format_text = {"text", write_text};
