// The summary for a terminal: a table, a line each for energy, memory and the model, then warnings.
#include <stdlib.h>

#include "base/unicode.h"
#include "os/terminal.h"
#include "report/bench.h"
#include "report/cells.h"
#include "report/facts.h"
#include "report/report.h"
#include "report/soak.h"

enum { LONGEST_COMMAND = 300 };

static void describe_command(const struct summary *summary, struct text *line) {
    char *words = shell_words(&summary->recording->command), *command = unicode_printable(words);
    size_t fits = os_text_fit(command, LONGEST_COMMAND);
    text_addf(line, "%.*s%s", (int)fits, command, command[fits] ? " ..." : "");
    if (summary_command_exit_code(summary) > 0)
        text_addf(line, " (exit code %.0f)", summary->recording->exit_code);

    free(command);
    free(words);
}

static void write_text(const struct summary *summary, struct style style, struct text *out) {
    if (summary->bench) {
        bench_write_text(summary, style, out);
        return;
    }

    static const struct fact heading[] = {
        {"Command", describe_command}, {"Labels", describe_labels}, {0}};
    struct notes above = {0}, results = {0}, warnings = {0};
    facts_add(summary, heading, &above);
    facts_add(summary, RESULT_FACTS, &results);
    facts_add_warnings(summary, style, &warnings);

    notes_write(NULL, above, style, out);
    style_section(out, style, NULL);
    soak_write_text(summary, style, out);
    table_write(summary, style, out);
    notes_write(NULL, results, style, out);
    notes_write(NULL, warnings, style, out);
}

const struct report_format format_text = {"text", write_text};
