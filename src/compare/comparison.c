#include "compare/comparison.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/unicode.h"
#include "compare/fairness.h"
#include "compare/gate.h"
#include "compare/rows.h"
#include "compare/warnings.h"
#include "compare/work.h"

// Runs can agree to the last digit by chance, and an interval of no width would claim too much.
static const double FINEST_RESOLUTION = 0.005;

void arm_add_run(struct arm *arm, struct compared_run run) {
    struct compared_runs *runs = run.left_out ? &arm->left_out : &arm->runs;
    ARRAY_PUSH(runs, run);
    arm->counts_shared_pages_twice |= run.conditions.counts_shared_pages_twice;

    // A resumed sweep may have made an earlier round later.
    for (size_t i = runs->count - 1; i > 0 && runs->items[i - 1].round > run.round; i--) {
        runs->items[i] = runs->items[i - 1];
        runs->items[i - 1] = run;
    }
}

struct extent arm_condition(const struct arm *arm, size_t offset) {
    struct numbers values = {0};
    for (size_t i = 0; i < arm->runs.count; i++) {
        double value;
        memcpy(&value, (const char *)&arm->runs.items[i].conditions + offset, sizeof value);
        if (isfinite(value))
            ARRAY_PUSH(&values, value);
    }
    struct extent extent = {.median = numbers_median(&values)};
    extent.min = numbers_quantile(&values, 0);
    extent.max = numbers_quantile(&values, 1);
    free(values.items);
    return extent;
}

// That of most of its runs; of two as common, the one that comes first.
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

// The caller frees it.
static char *abridge_name(const struct arm *arm) {
    struct text name = {0};
    const char *rest = arm->name, *key;
    json_t *value;
    json_object_foreach (arm->values, key, value) {
        const char *whole = json_is_string(value) ? json_string_value(value) : "";
        const char *found = strstr(rest, whole);
        if (!found)
            continue;
        char *abridged = abridge(whole);
        text_addf(&name, "%.*s%s", (int)(found - rest), rest, abridged);
        rest = found + strlen(whole);
        free(abridged);
    }
    text_add(&name, rest);
    return text_take(&name);
}

static void shorten_names(struct comparison *comparison) {
    struct string_index names = {0};
    for (size_t i = 0; i < comparison->arms.count; i++) {
        char *name = abridge_name(&comparison->arms.items[i]);
        comparison->arms.items[i].short_name = string_index_add(&names, name)
                                                   ? string_copy(name)
                                                   : string_format("%s (%zu)", name, i + 1);
        free(name);
    }
    string_index_free(&names);
}

static void collect(const struct arm *arm, const struct arm_figure *figure,
                    struct numbers *values) {
    for (size_t i = 0; i < arm->runs.count; i++)
        if (figure->by_run[i])
            ARRAY_PUSH(values, figure->by_run[i]->value);
}

static void collect_pairs(const struct comparison *comparison, const struct row *row, size_t index,
                          struct numbers *ours, struct numbers *theirs) {
    const struct arm *arm = &comparison->arms.items[index],
                     *baseline = &comparison->arms.items[arm->baseline];
    for (size_t i = 0, j = 0; i < arm->runs.count && j < baseline->runs.count;) {
        size_t our_round = arm->runs.items[i].round, their_round = baseline->runs.items[j].round;
        const struct run_figure *our = row->arms[index].by_run[i],
                                *their = row->arms[arm->baseline].by_run[j];
        if (our_round == their_round && our && their) {
            ARRAY_PUSH(ours, our->value);
            ARRAY_PUSH(theirs, their->value);
        }
        i += our_round <= their_round;
        j += their_round <= our_round;
    }
}

// The design decides on pairing, never the figures: picking the narrower interval would cheat.
static enum verdict estimate(const struct comparison *comparison, struct row *row, size_t index) {
    const struct arm *arm = &comparison->arms.items[index],
                     *baseline = &comparison->arms.items[arm->baseline];
    struct arm_figure *own = &row->arms[index];
    struct numbers ours = {0}, theirs = {0};
    if (arm->sweep && arm->sweep == baseline->sweep)
        collect_pairs(comparison, row, index, &ours, &theirs);
    bool is_paired = ours.count >= 2;
    if (!is_paired) {
        ours.count = theirs.count = 0;
        collect(arm, own, &ours);
        collect(baseline, &row->arms[arm->baseline], &theirs);
    }

    bool has_ratio = numbers_mean(&theirs) > 0;
    if (has_ratio && METRICS[row->metric].is_share)
        own->ratio = ratio_estimate_linear(&ours, &theirs, is_paired);
    else if (has_ratio)
        own->ratio = ratio_estimate(&ours, &theirs, is_paired);
    free(ours.items);
    free(theirs.items);

    if (!has_ratio)
        return VERDICT_ZERO_BASELINE;
    return own->ratio.degrees ? VERDICT_UNCLEAR : VERDICT_TOO_FEW;
}

// Leaves UNCLEAR where there can be an interval.
static enum verdict relate(const struct comparison *comparison, struct row *row, size_t index) {
    const struct arm *arm = &comparison->arms.items[index],
                     *baseline = &comparison->arms.items[arm->baseline];
    if (row->arms[index].runs == 0)
        return VERDICT_MISSING;
    if (arm == baseline)
        return VERDICT_BASELINE;
    if (row->arms[arm->baseline].runs == 0)
        return VERDICT_NO_BASELINE;
    if (metric_is_energy(row->metric) && !string_equal(arm->measured, baseline->measured))
        return VERDICT_OTHER_SCOPE;
    if (row->metric == METRIC_MEMORY &&
        arm->counts_shared_pages_twice != baseline->counts_shared_pages_twice)
        return VERDICT_OTHER_SCOPE;
    if (!work_is_alike(comparison, row, index))
        return VERDICT_OTHER_WORK;
    return estimate(comparison, row, index);
}

// Such an interval says that the runs were too few, and nothing about the figure. With two runs
// the count is to blame sooner than the noise.
static bool is_too_wide(const struct ratio *ratio) {
    return ratio->high > ratio->value * (ratio->degrees == 1 ? 2 : 10);
}

static void judge(const struct comparison *comparison, struct row *row, size_t index) {
    const struct metric *metric = &METRICS[row->metric];
    struct arm_figure *own = &row->arms[index];
    double smaller = fmin(own->median, row->arms[comparison->arms.items[index].baseline].median);
    double resolution = fmax(FINEST_RESOLUTION, metric->step / smaller);

    // Bonferroni's share: it holds however the figures depend on one another.
    double alpha = (100 - CONFIDENCE_PCT) / 100.0 / (double)comparison->interval_count;
    struct ratio by_noise = own->ratio;
    ratio_bound(&by_noise, alpha, 0);
    ratio_bound(&own->ratio, alpha, resolution);

    if (own->ratio.low > 1 || own->ratio.high < 1) {
        own->verdict =
            (own->ratio.low > 1) == metric->is_more_better ? VERDICT_BETTER : VERDICT_WORSE;
    } else if (is_too_wide(&by_noise)) {
        own->verdict = VERDICT_TOO_FEW;
        own->ratio.low = own->ratio.high = NAN;
    }
}

static void judge_rows(struct comparison *comparison) {
    for (size_t i = 0; i < comparison->rows.count; i++) {
        struct row *row = &comparison->rows.items[i];
        for (size_t arm = 0; arm < comparison->arms.count; arm++) {
            row->arms[arm].verdict = relate(comparison, row, arm);
            comparison->interval_count += row->arms[arm].verdict == VERDICT_UNCLEAR;
        }
    }
    for (size_t i = 0; i < comparison->rows.count; i++)
        for (size_t arm = 0; arm < comparison->arms.count; arm++)
            if (comparison->rows.items[i].arms[arm].verdict == VERDICT_UNCLEAR)
                judge(comparison, &comparison->rows.items[i], arm);
}

bool comparison_make(struct comparison *comparison, struct error *error) {
    shorten_names(comparison);
    for (size_t i = 0; i < comparison->arms.count; i++)
        choose_scope(&comparison->arms.items[i]);
    rows_collect(comparison);
    if (!rows_choose(comparison, error))
        return false;

    work_compare(comparison);
    judge_rows(comparison);
    fairness_check(comparison);
    warnings_pass_on(comparison);
    if (comparison->gate.is_set)
        gate_decide(comparison);
    return true;
}

static void free_runs(struct compared_runs *runs) {
    for (size_t i = 0; i < runs->count; i++)
        compared_run_free(&runs->items[i]);
    free(runs->items);
}

void comparison_free(struct comparison *comparison) {
    for (size_t i = 0; i < comparison->arms.count; i++) {
        struct arm *arm = &comparison->arms.items[i];
        free(arm->name);
        free(arm->short_name);
        free(arm->folder);
        strings_free(&arm->command);
        json_decref(arm->values);
        free_runs(&arm->runs);
        free_runs(&arm->left_out);
    }
    for (size_t i = 0; i < comparison->all_rows.count; i++) {
        for (size_t arm = 0; arm < comparison->arms.count; arm++)
            free(comparison->all_rows.items[i].arms[arm].by_run);
        free(comparison->all_rows.items[i].arms);
    }
    free(comparison->all_rows.items);
    free(comparison->arms.items);
    free(comparison->rows.items);
    strings_free(&comparison->gate.reasons);
    warnings_free(&comparison->unfair);
    warnings_free(&comparison->warnings);
}
