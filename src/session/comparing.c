// Writes a comparison in the chosen format, and turns its outcome into an exit code.
#include "session/comparing.h"

#include <stdlib.h>

#include "compare/formats/formats.h"
#include "os/terminal.h"
#include "os/user.h"
#include "session/output.h"

static const struct {
    const char *name;
    comparison_writer *write;
} FORMATS[] = {{"text", compare_text}, {"json", compare_json}, {"md", compare_markdown},
               {"csv", compare_csv},   {"html", compare_html}, {"svg", compare_svg}};

char *comparison_format_names(void) {
    struct text names = {0};
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++)
        text_add_item(&names, ", ", FORMATS[i].name);
    return text_take(&names);
}

static void explain_gate(const struct comparison *comparison) {
    struct notes notes = compare_gate_notes(comparison);
    struct text lines = {0};
    for (size_t i = 0; i < notes.count; i++)
        text_add_item(&lines, "\n", notes.items[i].text);

    complain(EXIT_FAILED, "--fail-if-worse: %s", lines.data);
    free(lines.data);
    notes_free(&notes);
}

int comparison_deliver(const struct comparison *comparison, const char *format, const char *path) {
    comparison_writer *write = compare_text;
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++)
        if (string_equal(format, FORMATS[i].name))
            write = FORMATS[i].write;

    struct text out = {0};
    write(comparison, path ? STYLE_PLAIN : style_of(OS_STDOUT), &out);
    int exit_code = deliver(&out, path);

    if (comparison->gate.outcome != GATE_PASSED) {
        if (path || write != compare_text) // otherwise it has just been said
            explain_gate(comparison);
        return EXIT_FAILED;
    }
    if (comparison->rows.count == 0)
        return complain(EXIT_FAILED, "no run gave a figure, so there is nothing to compare");
    return exit_code;
}

int task_compare(const struct compare_plan *plan, const char *format, const char *path) {
    struct error error;
    struct comparison comparison = {0};
    bool ok = os_user_drop_root(&error) && comparison_open(plan, &comparison, &error);
    int exit_code = ok ? comparison_deliver(&comparison, format, path)
                       : complain(EXIT_FAILED, "%s", error.message);

    comparison_free(&comparison);
    return exit_code;
}
