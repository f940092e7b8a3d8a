#include "cli/comparing.h"

#include <stdlib.h>

#include "cli/command_line.h"
#include "compare/baseline.h"
#include "compare/fairness.h"
#include "compare/formats/formats.h"
#include "compare/formats/notes.h"
#include "compare/gather.h"
#include "compare/redact_arms.h"
#include "os/terminal.h"
#include "session/analyse.h"

#define FORMAT_NAMES "text, json, md, csv or html"

const struct option_group COMPARISON_OPTIONS = {
    "The comparison:",
    (const struct option_spec[]){
        {"baseline", 0, OPTION_TEXT, AT(compare.baseline), "ARM",
         "a folder or NAME=VALUE that the rest are set against (default: the first)"},
        {"only", 0, OPTION_LIST, AT(compare.only), "WHAT,...",
         "compare only these phases and these kinds of figure: speed, latency, time, energy, "
         "memory, "
         "accuracy. Fewer figures give narrower intervals"},
        {"fail-if-worse", 0, OPTION_TEXT, AT(compare.worst_allowed), "PERCENT",
         "exit 1 unless a fair comparison shows that no figure is worse by more than this, such as "
         "5%"},
        {"allow-unfair", 0, OPTION_LIST, AT(compare.allowed), "CODE,...",
         "let --fail-if-worse pass despite these differences, such as clocks or cache_state"},
        {"format", 'f', OPTION_TEXT, AT(format), "FORMAT", FORMAT_NAMES " (default text)",
         "text json md csv html"},
        {0}}};

static const struct format {
    const char *name;
    void (*write)(const struct comparison *comparison, struct style style, struct text *out);
} FORMATS[] = {{"text", compare_text},
               {"json", compare_json},
               {"md", compare_markdown},
               {"csv", compare_csv},
               {"html", compare_html}};

static const struct format *format_of(const struct compare_arguments *arguments) {
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++)
        if (!arguments->format || string_equal(arguments->format, FORMATS[i].name))
            return &FORMATS[i];
    return NULL;
}

// The sign is required: 0.05 might mean 5%.
static bool parse_gate(const char *typed, struct gate *gate, struct error *error) {
    char *end = NULL;
    gate->is_set = typed;
    gate->limit_pct = typed ? strtod(typed, &end) : 0;
    return !typed ||
           (end > typed && string_equal(end, "%") && gate->limit_pct >= 0 &&
            gate->limit_pct < 1e6) ||
           FAIL(error, "--fail-if-worse takes a percentage with its sign, such as 5%%, not '%s'",
                typed);
}

static void split_at_commas(struct strings *words) {
    char *listed = strings_join(words, ",");
    strings_free(words);
    strings_add_split(words, listed, ",");
    free(listed);
}

static bool check_allowed(const struct strings *allowed, struct error *error) {
    struct strings codes = {0};
    fairness_list_codes(&codes);
    char *list = strings_join(&codes, ", ");
    bool ok = true;
    for (size_t i = 0; ok && i < allowed->count; i++)
        ok =
            strings_contain(&codes, allowed->items[i]) ||
            FAIL(error, "--allow-unfair does not know '%s'. It takes: %s", allowed->items[i], list);
    free(list);
    strings_free(&codes);
    return ok;
}

bool comparing_check_usage(struct compare_arguments *arguments, struct error *error) {
    split_at_commas(&arguments->compare.only);
    split_at_commas(&arguments->compare.allowed);
    if (!check_allowed(&arguments->compare.allowed, error))
        return false;
    if (!format_of(arguments))
        return FAIL(error, "--format takes " FORMAT_NAMES ", not '%s'", arguments->format);
    return parse_gate(arguments->compare.worst_allowed, &(struct gate){0}, error);
}

bool comparing_open(const struct compare_arguments *arguments, const struct strings *folders,
                    struct comparison *comparison, struct error *error) {
    struct redaction redaction = {command_line_redact};
    bool redacts = sharing_redacts(arguments->sharing, arguments->format);
    const struct gathering gathering = {folders, &arguments->settings, arguments->compare.label,
                                        redacts ? &redaction : NULL};
    *comparison = (struct comparison){.only = &arguments->compare.only,
                                      .gate.allowed = &arguments->compare.allowed};
    bool ok = parse_gate(arguments->compare.worst_allowed, &comparison->gate, error) &&
              gather_arms(&gathering, comparison, error) &&
              baseline_choose(comparison, arguments->compare.baseline, error);
    if (ok && redacts)
        redact_arms(&redaction, comparison);
    redaction_free(&redaction);
    return ok && comparison_make(comparison, error);
}

static void tell_of_gate(const struct comparison *comparison) {
    struct notes notes = compare_gate_notes(comparison);
    struct text lines = {0};
    for (size_t i = 0; i < notes.count; i++)
        text_add_item(&lines, "\n", notes.items[i].text);
    complain(EXIT_FAILED, "--fail-if-worse: %s", lines.data);
    free(lines.data);
    notes_free(&notes);
}

int comparing_deliver(const struct compare_arguments *arguments,
                      const struct comparison *comparison, const char *path) {
    const struct format *format = format_of(arguments);
    struct text out = {0};
    format->write(comparison, path ? STYLE_PLAIN : style_of(OS_STDOUT), &out);
    int exit_code = deliver(&out, path);
    if (comparison->gate.outcome != GATE_PASSED) {
        if (path || format->write != compare_text) // or it has just been said
            tell_of_gate(comparison);
        return EXIT_FAILED;
    }
    return comparison->rows.count ? exit_code : complain(EXIT_FAILED, "no run gave a figure");
}
