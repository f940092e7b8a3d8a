// GitHub's Markdown, for an issue or a model card.
#include <stdlib.h>

#include "report/bench.h"
#include "report/cells.h"
#include "report/report.h"
#include "report/setup.h"
#include "report/soak.h"

static void write_run(const struct summary *summary, struct style style, struct text *out) {
    char *title = setup_title(summary);
    style_section(out, style, title);
    soak_write_text(summary, style, out);
    table_write(summary, style, out);

    struct notes notes = {0};
    facts_add(summary, RESULT_FACTS, &notes);
    facts_add_warnings(summary, style, &notes);
    facts_add(summary, (const struct fact[]){{"Labels", describe_labels}, {0}}, &notes);
    facts_add(summary, setup_machine_facts(summary), &notes);
    facts_add(summary, CONDITION_FACTS, &notes);
    notes_write(NULL, notes, style, out);
    free(title);
}

static void write_markdown(const struct summary *summary, struct style style, struct text *out) {
    style = STYLE_MARKDOWN;
    if (summary->bench)
        bench_write_text(summary, style, out);
    else
        write_run(summary, style, out);

    char *command = setup_repeat_command(summary);
    if (command) {
        style_section(out, style, NULL);
        markdown_add_code(out, "sh", command);
    }
    free(command);
}

const struct report_format format_markdown = {"md", write_markdown, .is_for_posting = true};
