// One row a phase, then the total. Every recording gives the same columns before those of its rails
// and labels, so the files of many runs can be stacked.
#include <stdlib.h>

#include "report/cells.h"
#include "report/facts.h"
#include "report/report.h"

static void add_text(struct text *out, const char *string) {
    text_add(out, ",");
    csv_add_text(out, string);
}

static void add_number(struct text *out, double value) {
    text_add(out, ",");
    csv_add_number(out, value);
}

static void add_owned(struct text *out, char *string) {
    add_text(out, string);
    free(string);
}

static void write_header(const struct summary *summary, struct text *out) {
    text_add(out, "phase");
    for (const struct figure *figure = PHASE_FIGURES; figure->key; figure++)
        add_text(out, figure->key);
    text_add(out, ",energy_scope,energy_scope_label,caveats,run_warnings,exit_code");

    for (size_t i = 0; i < summary->rails.count; i++)
        add_owned(out, string_format("rail_%s_j", summary->rails.items[i].name));

    const char *name;
    json_t *value;
    json_object_foreach (json_object_get(summary->recording->run, "labels"), name, value)
        add_owned(out, string_format("label_%s", name));
    text_add(out, "\n");
}

static void write_row(const struct summary *summary, const struct phase *phase,
                      const struct strings *codes, struct text *out) {
    csv_add_text(out, phase->name);
    for (const struct figure *figure = PHASE_FIGURES; figure->key; figure++)
        add_number(out, figure_value(figure, &phase->figures));

    add_owned(out, scope_rails(summary));
    add_text(out, summary->scope_label);
    add_text(out, caveats_of(summary, phase, true).text);
    add_owned(out, strings_join(codes, " "));
    add_number(out, summary->recording->exit_code);
    for (size_t i = 0; i < summary->rails.count; i++)
        add_number(out, phase->figures.rail_j[i]);

    const char *name;
    json_t *value;
    json_object_foreach (json_object_get(summary->recording->run, "labels"), name, value)
        add_text(out, json_string_value(value));
    text_add(out, "\n");
}

static void write_csv(const struct summary *summary, struct style style, struct text *out) {
    (void)style;
    struct strings codes = warnings_codes(&summary->warnings);
    write_header(summary, out);
    for (size_t i = 0; i < summary->phases.count; i++)
        write_row(summary, &summary->phases.items[i], &codes, out);
    write_row(summary, &summary->total, &codes, out);
    strings_free(&codes);
}

const struct report_format format_csv = {"csv", write_csv};
