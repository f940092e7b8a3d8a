// comparison.json. Its keys are a promise: add to them, never change them.
#include <stdlib.h>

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

static json_t *quality_to_json(const struct choice *choice, const struct arm *arm) {
    const struct row *accuracy = choice->merits[MERIT_QUALITY];
    struct quality quality = {
        .tasks = {.score = accuracy ? questions_score(accuracy, arm) : score_of(0, 0)},
        .agreement = arm->agreement ? *arm->agreement : agreement_unknown(NULL)};
    if (!quality.tasks.score.scored && !arm->agreement)
        return json_null();

    json_t *json = json_object();
    figure_table_put_json(json, QUALITY_FIGURES, &quality);
    json_object_del(json, "j_per_right_answer"); // each run's is for all of its own tasks
    return json;
}

static json_t *choice_to_json(const struct comparison *comparison) {
    static const char *const merits[] = {"speed", "prefill", "energy", "quality"};
    const struct choice *choice = &comparison->choice;
    json_t *json = json_object(), *leaders = json_object();
    for (enum merit merit = 0; merit < MERIT_COUNT; merit++)
        json_put_text(leaders, merits[merit],
                      choice->leads[merit].arm ? choice->leads[merit].arm->name : NULL);

    char *sentence = compare_pick_sentence(comparison);
    json_put_text(json, "sentence", sentence);
    json_put(json, "leaders", leaders);
    json_put_text(json, "reference", choice->reference ? choice->reference->name : NULL);
    json_put_text(json, "substitute", choice->substitute.arm ? choice->substitute.arm->name : NULL);
    free(sentence);
    return json;
}

static json_t *arm_to_json(const struct choice *choice, const struct arm *arm) {
    json_t *json = json_object();
    json_put_text(json, "name", arm->name);
    json_put_text(json, "baseline", arm->baseline->name);
    json_put(json, "values", arm->values ? json_incref(arm->values) : json_object());
    json_put(json, "command", json_of_strings(&arm->command));
    json_put(json, "energy_scope", arm->rails ? json_of_strings(arm->rails) : json_array());
    json_put_text(json, "energy_scope_label", arm->scope_label);
    json_put(json, "runs", runs_to_json(&arm->runs));
    json_put(json, "left_out", runs_to_json(&arm->left_out));

    json_put_number(json, "size_bytes", arm->conditions[CONDITION_SIZE_BYTES].median);
    json_put(json, "quality", quality_to_json(choice, arm));
    json_put_text(json, "beaten_by", arm->beaten_by ? arm->beaten_by->name : NULL);
    return json;
}

static json_t *figure_to_json(const struct row *row, const struct arm *arm) {
    const struct arm_figure *figure = &row->arms[arm->index];
    json_t *json = json_object(), *by_run = json_array();
    struct strings caveats = {0};
    caveats_list_codes(figure->caveats, &caveats);
    for (size_t i = 0; i < arm->runs.count; i++)
        json_array_append_new(by_run, json_of_number(value_in_run(figure, i)));

    json_put_text(json, "phase", row->phase);
    json_put_text(json, "role", role_name(row->role));
    json_put_text(json, "metric", metric_key(row->metric));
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
    json_put(json, "caveats", json_of_strings(&caveats));
    json_put(json, "by_run", by_run);
    strings_free(&caveats);
    return json;
}

static json_t *unfair_to_json(const struct comparison *comparison) {
    struct warnings all = {0};
    for (size_t i = 0; i < comparison->arms.count; i++) {
        const struct arm *arm = &comparison->arms.items[i];
        for (size_t j = 0; j < arm->unfair.count; j++)
            warn(&all, arm->unfair.items[j].kind, arm->name, "%s %s", arm->unfair.items[j].finding,
                 arm->unfair.items[j].advice);
    }

    json_t *json = warnings_to_json(&all);
    warnings_free(&all);
    return json;
}

static json_t *point_to_json(const struct row *row, const struct curve_point *point) {
    const struct arm_figure *figure = &row->arms[point->arm->index];
    json_t *json = json_object();
    json_put_number(json, "value", point->x);
    json_put_text(json, "arm", point->arm->name);
    json_put_number(json, "median", figure->median);
    json_put_number(json, "mean", figure->mean);
    json_put_number(json, "mean_low", mean_interval(figure).low);
    json_put_number(json, "mean_high", mean_interval(figure).high);
    return json;
}

static json_t *name_series(const struct curve_line *line, const struct row *row) {
    json_t *json = json_object();
    json_put_text(json, "line", line->name);
    json_put_text(json, "phase", row->phase);
    json_put_text(json, "metric", metric_key(row->metric));
    return json;
}

static json_t *series_to_json(const struct comparison *comparison, const struct curve_line *line,
                              const struct row *row) {
    json_t *json = name_series(line, row), *points = json_array();
    for (size_t i = 0; i < line->count; i++)
        if (row_shares_axis(comparison, row, line->items[i].arm->index))
            json_array_append_new(points, point_to_json(row, &line->items[i]));
    json_put(json, "points", points);
    return json;
}

static json_t *knee_to_json(const struct comparison *comparison, const struct curve_knee *knee) {
    static const char *const verdicts[] = {[KNEE_UNKNOWN] = "unknown",
                                           [KNEE_NO_RISE] = "no_rise",
                                           [KNEE_STILL_RISING] = "still_rising",
                                           [KNEE_UNCONFIRMED] = "unconfirmed",
                                           [KNEE_FOUND] = "found"};
    json_t *json = name_series(knee->line, knee->row);
    char *sentence = compare_knee_sentence(comparison, knee);
    json_put_text(json, "verdict", verdicts[knee->verdict]);
    json_put_number(json, "value", knee->verdict == KNEE_FOUND ? knee->point->x : NAN);
    json_put_number(json, "candidate", knee->point ? knee->point->x : NAN);
    json_put_text(json, "sentence", sentence);
    free(sentence);
    return json;
}

static json_t *curve_to_json(const struct comparison *comparison) {
    const struct sweep_curve *curve = &comparison->curve;
    json_t *json = json_object(), *series = json_array(), *knees = json_array();
    for (size_t i = 0; i < curve->columns.count; i++)
        for (size_t line = 0; line < curve->lines.count; line++)
            json_array_append_new(series, series_to_json(comparison, &curve->lines.items[line],
                                                         curve->columns.items[i].row));
    for (size_t i = 0; i < curve->knees.count; i++)
        json_array_append_new(knees, knee_to_json(comparison, &curve->knees.items[i]));

    json_put_text(json, "list", curve->list);
    json_put_text(json, "axis", curve->is_log ? "log" : "linear");
    json_put(json, "series", series);
    json_put(json, "knees", knees);
    return json;
}

static json_t *gate_to_json(const struct comparison *comparison) {
    static const char *const outcomes[] = {
        [GATE_PASSED] = "passed", [GATE_FAILED] = "failed", [GATE_UNDECIDED] = "undecided"};
    json_t *json = json_object();
    json_put_number(json, "limit_pct", comparison->plan->limit_pct);
    json_put_text(json, "outcome", outcomes[comparison->gate.outcome]);
    json_put(json, "reasons", json_of_strings(&comparison->gate.reasons));
    return json;
}

void compare_json(const struct comparison *comparison, struct style style, struct text *out) {
    (void)style;
    json_t *json = json_object(), *arms = json_array(), *figures = json_array();
    for (size_t i = 0; i < comparison->arms.count; i++)
        json_array_append_new(arms, arm_to_json(&comparison->choice, &comparison->arms.items[i]));
    for (size_t i = 0; i < comparison->rows.count; i++)
        for (size_t arm = 0; arm < comparison->arms.count; arm++)
            json_array_append_new(
                figures, figure_to_json(&comparison->rows.items[i], &comparison->arms.items[arm]));

    json_put_number(json, "format", COMPARISON_FORMAT);
    json_put_number(json, "confidence_pct", CONFIDENCE_PCT);
    json_put_number(json, "intervals", (double)comparison->interval_count);
    json_put(json, "arms", arms);
    json_put(json, "figures", figures);
    json_put(json, "curve",
             comparison->curve.columns.count ? curve_to_json(comparison) : json_null());
    json_put(json, "choice", comparison->choice.is_made ? choice_to_json(comparison) : json_null());
    json_put(json, "unfair", unfair_to_json(comparison));
    json_put(json, "warnings", warnings_to_json(&comparison->warnings));
    json_put(json, "gate", comparison->plan->has_gate ? gate_to_json(comparison) : json_null());
    json_add_document(out, json);
}
