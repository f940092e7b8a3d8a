// --fail-if-worse: whether any arm has become worse than its baseline.
#include <stdlib.h>

#include "compare/comparison.h"

// Each reason is kept once.
struct reasons {
    struct strings list;
    struct string_index seen;
};

struct findings {
    const struct comparison *comparison;
    struct reasons failures, obstacles; // an obstacle keeps the gate from deciding
    struct reasons largest_risk;        // the largest loss that the noise leaves open
    double risk_pct;
};

PRINTF_LIKE(3, 4)
static void add_reason(struct reasons *reasons, const char *name, const char *format, ...) {
    struct text reason = {0};
    text_addf(&reason, "%s: ", name);

    va_list arguments;
    va_start(arguments, format);
    text_addv(&reason, format, arguments);
    va_end(arguments);

    if (string_index_add(&reasons->seen, reason.data))
        strings_add(&reasons->list, reason.data);
    free(reason.data);
}

static void clear_reasons(struct reasons *reasons) {
    strings_free(&reasons->list);
    string_index_free(&reasons->seen);
    *reasons = (struct reasons){0};
}

static void add_loss(struct reasons *reasons, const struct row *row, const struct arm *arm,
                     double pct) {
    add_reason(reasons, arm->short_name, "%s%% %s in %s", show_number(pct).text,
               metric_change(row->metric, row->metric->better == LESS_IS_BETTER).text, row->phase);
}

static bool is_of_tasks(const struct row *row) {
    return metric_has_topic(row->metric, "accuracy") && string_equal(row->phase, PHASE_TASKS);
}

static void judge_ratio(struct findings *findings, const struct row *row, const struct arm *arm) {
    const struct arm_figure *figure = &row->arms[arm->index];
    bool is_more_better = row->metric->better == MORE_IS_BETTER;
    double pct = 100 * (is_more_better ? 1 - figure->ratio.value : figure->ratio.value - 1);
    double worst_pct = 100 * (is_more_better ? 1 - figure->ratio.low : figure->ratio.high - 1);
    bool is_of_sets = metric_has_topic(row->metric, "accuracy") && !is_of_tasks(row);

    if (figure->verdict == VERDICT_WORSE && pct > findings->comparison->plan->limit_pct) {
        add_loss(&findings->failures, row, arm, pct);
    } else if (is_of_sets && pct > findings->comparison->plan->limit_pct) {
        add_reason(&findings->obstacles, arm->short_name,
                   "it has %s%% %s, but the sets are too small to tell that from chance",
                   show_number(pct).text, metric_change(row->metric, false).text);
    } else if (worst_pct > findings->risk_pct) {
        clear_reasons(&findings->largest_risk);
        add_loss(&findings->largest_risk, row, arm, worst_pct);
        findings->risk_pct = worst_pct;
    }
}

// A figure that some runs do not have may be missing just where it was worst.
static void check_complete(struct reasons *obstacles, const struct row *row,
                           const struct arm *arm) {
    const char *topic = row->metric->compare.topic;
    size_t runs = row->arms[arm->index].runs;
    if (runs == 0)
        add_reason(obstacles, arm->short_name, "it has no %s for %s", topic, row->phase);
    else if (runs < arm->runs.count)
        add_reason(obstacles, arm->short_name, "it has no %s for %s in %zu of its %zu runs", topic,
                   row->phase, arm->runs.count - runs, arm->runs.count);
}

// False if the figure has no interval.
static bool judge_figure(struct findings *findings, const struct row *row, const struct arm *arm) {
    const struct arm_figure *ours = &row->arms[arm->index],
                            *theirs = &row->arms[arm->baseline->index];
    bool is_whole = ours->runs == arm->runs.count && theirs->runs == arm->baseline->runs.count;
    // Whether a short phase gets a reading of memory is chance. The total always has one.
    bool is_chance =
        !is_whole && metric_has_topic(row->metric, "memory") && row->role != ROLE_TOTAL;
    if (ours->runs + theirs->runs == 0 || (is_chance && !verdict_is_clear(ours->verdict)))
        return false;
    // One run's tasks are enough, and a bench need not have any.
    if (is_of_tasks(row) && isnan(ours->ratio.low))
        return false;

    struct reasons *obstacles = &findings->obstacles;
    if (!is_chance && !is_of_tasks(row)) {
        check_complete(obstacles, row, arm);
        check_complete(obstacles, row, arm->baseline);
    }

    const char *name = arm->short_name, *topic = row->metric->compare.topic;
    if (ours->verdict == VERDICT_TOO_FEW)
        add_reason(obstacles, name, "there are too few runs to tell");
    if (ours->verdict == VERDICT_OTHER_SCOPE)
        add_reason(obstacles, name, "it has another %s scope than the baseline", topic);
    if (ours->verdict == VERDICT_OTHER_WORK)
        add_reason(obstacles, name, "it did other work than the baseline, so its %s has no ratio",
                   topic);

    if (!isnan(ours->ratio.low))
        judge_ratio(findings, row, arm);
    return !isnan(ours->ratio.low);
}

static void judge_figures(struct findings *findings, const struct arm *arm) {
    const struct rows *rows = &findings->comparison->rows;
    if (arm->runs.count == 0 || arm->baseline->runs.count == 0)
        return;

    bool has_judged = false;
    for (size_t i = 0; i < rows->count; i++)
        has_judged |= judge_figure(findings, &rows->items[i], arm);
    if (!has_judged && findings->obstacles.list.count == 0)
        add_reason(&findings->obstacles, arm->short_name,
                   "none of its figures can be compared with the baseline's");
}

// An interrupted run is either made again or leaves its sweep unfinished.
static void judge_runs(struct findings *findings, const struct arm *arm) {
    size_t failed = 0, unusable = 0;
    for (size_t i = 0; i < arm->left_out.count; i++) {
        const struct compared_run *run = &arm->left_out.items[i];
        failed += run->has_failed;
        unusable += !run->has_failed && !run->was_interrupted;
    }

    const char *name = arm->short_name;
    if (failed)
        add_reason(arm == arm->baseline ? &findings->obstacles : &findings->failures, name,
                   "%zu of its runs failed", failed);
    if (unusable)
        add_reason(&findings->obstacles, name, "%zu of its runs had to be left out", unusable);
    if (arm->runs.count == 0)
        add_reason(&findings->obstacles, name, "none of its runs can be used");
}

// Runs from before and after a change cannot take turns, and may have another engine. They are what
// a gate is for.
static void judge_fairness(struct findings *findings, const struct arm *arm) {
    for (size_t i = 0; i < arm->unfair.count; i++) {
        const struct unfairness *unfair = &arm->unfair.items[i];
        const char *code = WARNINGS[unfair->kind].code;
        if (unfair->kind != WARNING_NOT_INTERLEAVED && unfair->kind != WARNING_ENGINE &&
            !strings_contain(&findings->comparison->plan->allowed, code))
            add_reason(&findings->obstacles, arm->short_name,
                       "the comparison is unfair. %s To accept that, add --allow-unfair %s",
                       unfair->finding, code);
    }
}

static void judge_arms(struct findings *findings) {
    const struct arm *arms = findings->comparison->arms.items;
    size_t count = findings->comparison->arms.count;
    for (size_t i = 0; i < count; i++) {
        judge_runs(findings, &arms[i]);
        judge_fairness(findings, &arms[i]);
    }

    // A setup that only the first of several sweeps has is the baseline of nothing.
    for (size_t i = 0; i < count; i++) {
        if (arms[i].baseline != &arms[i])
            judge_figures(findings, &arms[i]);
        else if (i + 1 == count || arms[i + 1].baseline != &arms[i])
            add_reason(&findings->obstacles, arms[i].short_name,
                       "there is nothing to compare it with");
    }
}

// What could not be judged does not pass, because a gate that passes by accident guards nothing.
void gate_decide(struct comparison *comparison) {
    struct findings findings = {comparison};
    for (size_t i = 0; i < comparison->warnings.count; i++)
        if (comparison->warnings.items[i].kind == WARNING_UNFINISHED)
            add_reason(&findings.obstacles, comparison->warnings.items[i].subject,
                       "the sweep has not made all its runs");
    judge_arms(&findings);

    struct reasons *by_outcome[] = {[GATE_PASSED] = &findings.largest_risk,
                                    [GATE_FAILED] = &findings.failures,
                                    [GATE_UNDECIDED] = &findings.obstacles};
    if (findings.failures.list.count)
        comparison->gate.outcome = GATE_FAILED;
    else if (findings.obstacles.list.count)
        comparison->gate.outcome = GATE_UNDECIDED;
    strings_add_all(&comparison->gate.reasons, &by_outcome[comparison->gate.outcome]->list);

    for (size_t i = 0; i < COUNT_OF(by_outcome); i++)
        clear_reasons(by_outcome[i]);
}
