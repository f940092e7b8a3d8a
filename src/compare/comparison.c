// Makes a comparison step by step, and sums up the runs of each arm.
#include "compare/comparison.h"

#include <stdlib.h>
#include <string.h>

#include "base/unicode.h"

void arm_add_run(struct arm *arm, struct compared_run run) {
    struct compared_runs *runs = run.left_out ? &arm->left_out : &arm->runs;
    ARRAY_PUSH(runs, run);
    arm->counts_shared_pages_twice |= run.counts_shared_pages_twice;

    // A resumed sweep may have made an earlier round later.
    for (size_t i = runs->count - 1; i > 0 && runs->items[i - 1].round > run.round; i--) {
        runs->items[i] = runs->items[i - 1];
        runs->items[i - 1] = run;
    }
}

char *arm_list_fact(const struct arm *arm, enum facts facts, const char *key) {
    struct strings values = {0};
    for (size_t i = 0; i < arm->runs.count; i++) {
        const char *value = json_text_at(arm->runs.items[i].facts[facts], key);
        strings_add_once(&values, value ? value : "none");
    }

    strings_sort_natural(&values);
    char *list = strings_join(&values, " or ");
    strings_free(&values);
    return list;
}

static void sum_up_conditions(struct arm *arm) {
    struct numbers values = {0};
    for (enum condition condition = 0; condition < CONDITION_COUNT; condition++) {
        values.count = 0;
        for (size_t i = 0; i < arm->runs.count; i++)
            if (isfinite(arm->runs.items[i].conditions[condition]))
                ARRAY_PUSH(&values, arm->runs.items[i].conditions[condition]);
        arm->conditions[condition] = numbers_range(&values);
    }
    free(values.items);
}

// An arm takes the scope of most of its runs. Of two that are as common, it takes the first.
static void choose_scope(struct arm *arm) {
    struct string_index scopes = {0};
    size_t *counts = alloc_zeroed(arm->runs.count, sizeof *counts), most = 0;
    for (size_t i = 0; i < arm->runs.count; i++)
        if (arm->runs.items[i].scope)
            counts[string_index_number(&scopes, arm->runs.items[i].scope)]++;

    for (size_t i = 0; i < arm->runs.count; i++) {
        const struct compared_run *run = &arm->runs.items[i];
        size_t alike = run->scope ? counts[string_index_find(&scopes, run->scope)] : 0;
        if (alike > most) {
            most = alike;
            arm->rails = &run->rails;
            arm->scope = run->scope;
            arm->measured = run->measured;
            arm->scope_label = run->scope_label;
        }
    }
    free(counts);
    string_index_free(&scopes);
}

// Agreements with different references cannot share a column, so the first one found counts. A
// reference alone is compared with nothing.
static void choose_agreements(struct comparison *comparison) {
    struct arm *arms = comparison->arms.items;
    const char *id = NULL;
    for (size_t i = 0; i < comparison->arms.count; i++)
        for (size_t j = 0; !id && j < arms[i].runs.count; j++)
            if (*arms[i].runs.items[j].reference_id && !arms[i].runs.items[j].is_reference)
                id = arms[i].runs.items[j].reference_id;

    for (size_t i = 0; i < comparison->arms.count; i++) {
        for (size_t j = 0; j < arms[i].runs.count; j++) {
            const struct compared_run *run = &arms[i].runs.items[j];
            if (run->quality_gap)
                arms[i].quality_gap = run->quality_gap;
            if (!arms[i].agreement && string_equal(run->reference_id, id)) {
                arms[i].agreement = &run->agreement;
                arms[i].is_reference = run->is_reference;
            }
        }
    }
}

// A bench's model is known by its file's name. NULL for any other arm; the caller frees it.
static char *name_model(const struct arm *arm) {
    const char *model = json_text_at(arm->values, "model");
    bool is_bench = string_equal(arm->command.count ? arm->command.items[0] : NULL, "bench") ||
                    (arm->runs.count && arm->runs.items->is_bench);
    if (!is_bench || !model || json_object_size(arm->values) > 1 ||
        !string_starts(arm->name, "model="))
        return NULL;

    // Redaction numbers the files that differ only in their folders, as in "m.gguf (2)".
    const char *file = path_basename(model), *extension = strstr(file, ".gguf");
    if (!extension)
        return abridge(model);
    return string_format("%.*s%s", (int)(extension - file), file, extension + strlen(".gguf"));
}

// Names that have become equal to one in `taken` get the arm's number.
static void shorten_name(struct arm *arm, struct string_index *taken) {
    struct text name = {0};
    const char *rest = arm->name, *key;
    json_t *value;
    json_object_foreach (arm->values, key, value) {
        const char *whole = json_string_value(value), *found = strstr(rest, whole);
        if (!found)
            continue;

        char *abridged = abridge(whole);
        text_addf(&name, "%.*s%s", (int)(found - rest), rest, abridged);
        rest = found + strlen(whole);
        free(abridged);
    }
    text_add(&name, rest);

    char *model = name_model(arm);
    if (model && *model) {
        text_clear(&name);
        text_add(&name, model);
    }
    free(model);

    if (!string_index_add(taken, name.data))
        text_addf(&name, " (%zu)", arm->index + 1);
    arm->short_name = text_take(&name);
}

bool comparison_judge(struct comparison *comparison, struct error *error) {
    struct arm *arms = comparison->arms.items;
    struct string_index names = {0};
    for (size_t i = 0; i < comparison->arms.count; i++) {
        shorten_name(&arms[i], &names);
        choose_scope(&arms[i]);
        sum_up_conditions(&arms[i]);
        comparison->has_load |= arms[i].runs.count && arms[i].runs.items->is_under_load;
        if (arms[i].scope && !comparison->first_scoped)
            comparison->first_scoped = &arms[i];
    }
    string_index_free(&names);

    choose_agreements(comparison);
    questions_align_tasks(comparison);
    if (!rows_collect(comparison, error))
        return false;

    for (size_t i = 0; i < comparison->arms.count; i++) {
        work_compare(comparison, &arms[i]);
        fairness_check(comparison, &arms[i]);
    }
    ratios_judge(comparison);
    curve_collect(comparison);
    choice_make(comparison);
    warnings_pass_on(comparison);
    if (comparison->plan->has_gate)
        gate_decide(comparison);
    return true;
}

bool comparison_open(const struct compare_plan *plan, struct comparison *comparison,
                     struct error *error) {
    struct redaction redaction = {plan->redact_line};
    *comparison = (struct comparison){plan};

    bool ok = gather_arms(comparison, plan->redact_line ? &redaction : NULL, error) &&
              baseline_choose(comparison, error);
    if (ok && plan->redact_line)
        redact_arms(comparison, &redaction);
    redaction_free(&redaction);

    return ok && comparison_judge(comparison, error);
}

static void free_runs(struct compared_runs *runs) {
    for (size_t i = 0; i < runs->count; i++)
        run_free(&runs->items[i]);
    free(runs->items);
}

static void free_arm(struct arm *arm) {
    for (size_t i = 0; i < arm->unfair.count; i++)
        free(arm->unfair.items[i].finding);
    free(arm->unfair.items);
    free(arm->name);
    free(arm->short_name);
    free(arm->folder);
    strings_free(&arm->command);
    json_decref(arm->values);
    free_runs(&arm->runs);
    free_runs(&arm->left_out);
}

void comparison_free(struct comparison *comparison) {
    for (size_t i = 0; i < comparison->all_rows.count; i++) {
        for (size_t arm = 0; arm < comparison->arms.count; arm++)
            free(comparison->all_rows.items[i].arms[arm].by_run);
        free(comparison->all_rows.items[i].arms);
    }
    for (size_t i = 0; i < comparison->arms.count; i++)
        free_arm(&comparison->arms.items[i]);
    for (size_t i = 0; i < comparison->curve.lines.count; i++) {
        free(comparison->curve.lines.items[i].items);
        free(comparison->curve.lines.items[i].name);
    }

    free(comparison->curve.lines.items);
    free(comparison->curve.columns.items);
    free(comparison->curve.knees.items);
    free(comparison->arms.items);
    free(comparison->all_rows.items);
    free(comparison->rows.items);
    free(comparison->tables.items);
    strings_free(&comparison->gate.reasons);
    warnings_free(&comparison->warnings);
}
