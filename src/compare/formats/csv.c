// One row for each figure of each arm, with a column for each of a sweep's lists.
#include <stdlib.h>

#include "compare/formats/formats.h"

static void add_field(const char *string, struct text *out) {
    text_add(out, ",");
    csv_add_text(out, string);
}

// Frees the list.
static void add_codes(struct strings *codes, struct text *out) {
    char *joined = strings_join(codes, " ");
    add_field(joined, out);
    free(joined);
    strings_free(codes);
}

static void write_row(const struct row *row, const struct arm *arm, json_t *lists,
                      struct text *out) {
    const struct arm_figure *figure = &row->arms[arm->index];
    const double numbers[] = {(double)figure->runs, figure->median,    figure->min,
                              figure->max,          figure->stddev,    figure->ratio.value,
                              figure->ratio.low,    figure->ratio.high};

    csv_add_text(out, row->phase);
    add_field(metric_key(row->metric), out);
    add_field(arm->name, out);
    add_field(arm->baseline->name, out);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        text_add(out, ",");
        csv_add_number(out, numbers[i]);
    }

    add_field(verdict_code(figure->verdict), out);
    add_field(arm->scope, out);
    add_field(arm->scope_label, out);

    struct strings caveats = {0}, unfair = {0};
    caveats_list_codes(figure->caveats, &caveats);
    add_codes(&caveats, out);
    for (size_t i = 0; i < arm->unfair.count; i++)
        strings_add(&unfair, WARNINGS[arm->unfair.items[i].kind].code);
    add_codes(&unfair, out);
    text_addf(out, ",%zu", arm->left_out.count);

    const char *name;
    json_t *value;
    json_object_foreach (lists, name, value)
        add_field(json_text_at(arm->values, name), out);
    text_add(out, "\n");
}

void compare_csv(const struct comparison *comparison, struct style style, struct text *out) {
    (void)style;
    json_t *lists = json_object(), *value;
    for (size_t i = 0; i < comparison->arms.count; i++)
        json_object_update(lists, comparison->arms.items[i].values);

    text_add(out, "phase,metric,arm,baseline,runs,median,min,max,stddev,ratio,ratio_low,ratio_high,"
                  "verdict,energy_scope,energy_scope_label,caveats,unfair,runs_left_out");
    const char *name;
    json_object_foreach (lists, name, value) {
        char *heading = string_format("label_%s", name);
        add_field(heading, out);
        free(heading);
    }
    text_add(out, "\n");

    for (size_t i = 0; i < comparison->rows.count; i++)
        for (size_t arm = 0; arm < comparison->arms.count; arm++)
            write_row(&comparison->rows.items[i], &comparison->arms.items[arm], lists, out);
    json_decref(lists);
}
