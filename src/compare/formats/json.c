// comparison.json. Its keys are a promise: add to them, never change them.
#include <math.h>

#include "compare/formats/cells.h"
#include "compare/formats/formats.h"

enum { COMPARISON_FORMAT = 1 };

static json_t *runs_to_json(const struct compared_runs *runs) {
    json_t *array = json_array();
    for (size_t i = 0; i < runs->count; i++) {
        const struct compared_run *run = &runs->items[i];
        json_t *json = json_object();
        json_put_text(json, "folder", run->folder);
        json_put_number(json, "round", run->round ? (double)run->round : NAN);
        if (run->left_out)
            json_put_text(json, "reason", run->left_out);
        json_array_append_new(array, json);
    }
    return array;
}

static json_t *arm_to_json(const struct comparison *comparison, const struct arm *arm) {
    json_t *json = json_object();
    json_put_text(json, "name", arm->name);
    json_put_text(json, "baseline", comparison->arms.items[arm->baseline].name);
    json_put(json, "values", arm->values ? json_incref(arm->values) : json_object());
    json_put(json, "command", json_of_strings(&arm->command));
    json_put(json, "energy_scope", arm->rails ? json_of_strings(arm->rails) : json_array());
    json_put_text(json, "energy_scope_label", arm->scope_label);
    json_put(json, "runs", runs_to_json(&arm->runs));
    json_put(json, "left_out", runs_to_json(&arm->left_out));
    return json;
}

static json_t *figure_to_json(const struct row *row, const struct arm *arm,
                              const struct arm_figure *figure) {
    json_t *json = json_object(), *by_run = json_array();
    struct strings doubts = {0};
    doubts_list_codes(figure->doubts, &doubts);
    for (size_t i = 0; i < arm->runs.count; i++) {
        const struct run_figure *own = figure->by_run[i];
        json_array_append_new(by_run, json_of_number(own ? own->value : NAN));
    }
    json_put_text(json, "phase", row->phase);
    json_put_text(json, "role", role_name(row->role));
    json_put_text(json, "metric", METRICS[row->metric].key);
    json_put_text(json, "arm", arm->name);
    json_put_number(json, "runs", (double)figure->runs);
    json_put_number(json, "median", figure->median);
    json_put_number(json, "min", figure->min);
    json_put_number(json, "max", figure->max);
    json_put_number(json, "stddev", figure->stddev);
    json_put_number(json, "ratio", figure->ratio.value);
    json_put_number(json, "ratio_low", figure->ratio.low);
    json_put_number(json, "ratio_high", figure->ratio.high);
    json_put(json, "paired", json_boolean(figure->ratio.is_paired));
    json_put_text(json, "verdict", verdict_code(figure->verdict));
    json_put(json, "caveats", json_of_strings(&doubts));
    json_put(json, "by_run", by_run);
    strings_free(&doubts);
    return json;
}

static json_t *gate_to_json(const struct gate *gate) {
    static const char *const outcomes[] = {
        [GATE_PASSED] = "passed", [GATE_FAILED] = "failed", [GATE_UNDECIDED] = "undecided"};
    if (!gate->is_set)
        return json_null();
    json_t *json = json_object();
    json_put_number(json, "limit_pct", gate->limit_pct);
    json_put_text(json, "outcome", outcomes[gate->outcome]);
    json_put(json, "reasons", json_of_strings(&gate->reasons));
    return json;
}

void compare_json(const struct comparison *comparison, struct style style, struct text *out) {
    (void)style;
    json_t *json = json_object(), *arms = json_array(), *figures = json_array();
    for (size_t i = 0; i < comparison->arms.count; i++)
        json_array_append_new(arms, arm_to_json(comparison, &comparison->arms.items[i]));
    for (size_t i = 0; i < comparison->rows.count; i++) {
        const struct row *row = &comparison->rows.items[i];
        for (size_t arm = 0; arm < comparison->arms.count; arm++)
            json_array_append_new(
                figures, figure_to_json(row, &comparison->arms.items[arm], &row->arms[arm]));
    }
    json_put_number(json, "format", COMPARISON_FORMAT);
    json_put_number(json, "confidence_pct", CONFIDENCE_PCT);
    json_put_number(json, "intervals", (double)comparison->interval_count);
    json_put(json, "arms", arms);
    json_put(json, "figures", figures);
    json_put(json, "unfair", warnings_to_json(&comparison->unfair));
    json_put(json, "warnings", warnings_to_json(&comparison->warnings));
    json_put(json, "gate", gate_to_json(&comparison->gate));
    json_add_document(out, json);
}
