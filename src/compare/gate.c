#include "compare/gate.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct findings {
    struct strings failures, blind_spots;
    struct string_index said; // the blind spots
    char *doubt;              // the largest loss that noise leaves open
    double doubt_pct;
};

PRINTF_LIKE(3, 4)
static void add_blind_spot(struct findings *findings, const char *name, const char *format, ...) {
    struct text spot = {0};
    va_list arguments;
    text_addf(&spot, "%s: ", name);
    va_start(arguments, format);
    text_addv(&spot, format, arguments);
    va_end(arguments);

    if (string_index_add(&findings->said, spot.data))
        strings_add(&findings->blind_spots, spot.data);
    free(spot.data);
}

static double loss_pct(const struct row *row, double ratio) {
    return 100 * (METRICS[row->metric].is_more_better ? 1 - ratio : ratio - 1);
}

// The caller frees it.
static char *describe_loss(const struct row *row, double pct) {
    const struct metric *metric = &METRICS[row->metric];
    return string_format("%s%% %s in %s", show_number(pct).text,
                         metric->is_more_better ? metric->less : metric->more, row->phase);
}

static void judge_ratio(const struct gate *gate, const struct arm *arm, const struct row *row,
                        const struct arm_figure *figure, struct findings *findings) {
    const struct ratio bound = figure->ratio;
    double pct = loss_pct(row, bound.value),
           worst_pct = fmax(loss_pct(row, bound.low), loss_pct(row, bound.high));
    bool has_failed = figure->verdict == VERDICT_WORSE && pct > gate->limit_pct;
    char *loss = describe_loss(row, has_failed ? pct : worst_pct);

    if (has_failed) {
        strings_add_owned(&findings->failures, string_format("%s: %s", arm->short_name, loss));
    } else if (worst_pct > findings->doubt_pct) {
        free(findings->doubt);
        findings->doubt = string_format("%s: %s", arm->short_name, loss);
        findings->doubt_pct = worst_pct;
    }
    free(loss);
}

// A figure that some runs lack may be missing just where it was worst.
static void check_complete(const struct arm *arm, const struct row *row,
                           const struct arm_figure *figure, struct findings *findings) {
    const char *topic = METRICS[row->metric].topic;
    if (figure->runs == 0)
        add_blind_spot(findings, arm->short_name, "no %s for %s", topic, row->phase);
    else if (figure->runs < arm->runs.count)
        add_blind_spot(findings, arm->short_name, "no %s for %s in %zu of its %zu runs", topic,
                       row->phase, arm->runs.count - figure->runs, arm->runs.count);
}

// False if the figure has no interval.
static bool judge_figure(const struct comparison *comparison, const struct row *row, size_t index,
                         struct findings *findings) {
    const struct arm *arm = &comparison->arms.items[index];
    const struct arm_figure *figure = &row->arms[index], *theirs = &row->arms[arm->baseline];
    bool is_whole = figure->runs == arm->runs.count &&
                    theirs->runs == comparison->arms.items[arm->baseline].runs.count;
    // Whether a short phase gets a reading of memory is chance; the total always has one.
    bool is_chance = !is_whole && metric_is_memory(row->metric) && row->role != ROLE_TOTAL;
    if (figure->runs + theirs->runs == 0 || (is_chance && !verdict_is_clear(figure->verdict)))
        return false;

    if (!is_chance) {
        check_complete(arm, row, figure, findings);
        check_complete(&comparison->arms.items[arm->baseline], row, theirs, findings);
    }
    if (figure->verdict == VERDICT_TOO_FEW)
        add_blind_spot(findings, arm->short_name, "too few runs to tell");
    else if (figure->verdict == VERDICT_OTHER_SCOPE)
        add_blind_spot(findings, arm->short_name, "another %s scope than the baseline's",
                       METRICS[row->metric].topic);
    else if (figure->verdict == VERDICT_OTHER_WORK)
        add_blind_spot(findings, arm->short_name,
                       "other work than the baseline's, so its %s has no ratio",
                       METRICS[row->metric].topic);

    if (!isnan(figure->ratio.low))
        judge_ratio(&comparison->gate, arm, row, figure, findings);
    return !isnan(figure->ratio.low);
}

static void judge_figures(const struct comparison *comparison, size_t index,
                          struct findings *findings) {
    const struct arm *arm = &comparison->arms.items[index];
    if (arm->runs.count == 0 || comparison->arms.items[arm->baseline].runs.count == 0)
        return;

    bool has_judged = false;
    for (size_t i = 0; i < comparison->rows.count; i++)
        has_judged |= judge_figure(comparison, &comparison->rows.items[i], index, findings);
    if (!has_judged && findings->blind_spots.count == 0)
        add_blind_spot(findings, arm->short_name, "no figure can be set against the baseline's");
}

// An interrupted run is either made again or leaves its sweep unfinished.
static void judge_runs(const struct arm *arm, bool is_baseline, struct findings *findings) {
    size_t failed = 0, unusable = 0;
    for (size_t i = 0; i < arm->left_out.count; i++) {
        const struct compared_run *run = &arm->left_out.items[i];
        failed += run->has_failed;
        unusable += !run->has_failed && !run->was_interrupted;
    }

    if (failed && is_baseline)
        add_blind_spot(findings, arm->short_name, "%zu of its runs failed", failed);
    else if (failed)
        strings_add_owned(&findings->failures,
                          string_format("%s: %zu of its runs failed", arm->short_name, failed));
    if (unusable)
        add_blind_spot(findings, arm->short_name, "%zu of its runs had to be left out", unusable);
    if (arm->runs.count == 0)
        add_blind_spot(findings, arm->short_name, "no run can be used");
}

static void judge_fairness(const struct comparison *comparison, const struct arm *arm,
                           struct findings *findings) {
    const struct strings *allowed = comparison->gate.allowed;
    for (size_t i = 0; i < arm->unfair_count; i++) {
        const struct warning *unfair = &comparison->unfair.items[arm->first_unfair + i];
        // Runs from before and after a change cannot take turns, and they are what a gate is for.
        if (unfair->kind == WARNING_NOT_INTERLEAVED ||
            (allowed && strings_contain(allowed, WARNINGS[unfair->kind].code)))
            continue;

        // The finding, without the advice that follows it.
        const char *end = strstr(unfair->message, "). ");
        size_t length = end ? (size_t)(end + 2 - unfair->message) : strlen(unfair->message);
        add_blind_spot(findings, arm->short_name,
                       "the comparison is unfair. %.*s To accept that, add --allow-unfair %s",
                       (int)length, unfair->message, WARNINGS[unfair->kind].code);
    }
}

// A setup that only the first of several sweeps has is a baseline of nothing.
static void judge_arms(const struct comparison *comparison, struct findings *findings) {
    const struct arm *arms = comparison->arms.items;
    bool *is_paired = alloc_zeroed(comparison->arms.count, sizeof *is_paired);
    for (size_t i = 0; i < comparison->arms.count; i++) {
        judge_runs(&arms[i], arms[i].baseline == i, findings);
        judge_fairness(comparison, &arms[i], findings);
        if (arms[i].baseline != i)
            is_paired[i] = is_paired[arms[i].baseline] = true;
    }

    for (size_t i = 0; i < comparison->arms.count; i++) {
        if (!is_paired[i])
            add_blind_spot(findings, arms[i].short_name, "there is nothing to compare it with");
        else if (arms[i].baseline != i)
            judge_figures(comparison, i, findings);
    }
    free(is_paired);
}

// What could not be judged does not pass: a gate that is green by accident guards nothing.
void gate_decide(struct comparison *comparison) {
    struct gate *gate = &comparison->gate;
    struct findings findings = {0};
    for (size_t i = 0; i < comparison->warnings.count; i++)
        if (comparison->warnings.items[i].kind == WARNING_UNFINISHED)
            add_blind_spot(&findings, comparison->warnings.items[i].subject,
                           "the sweep has not made all its runs");
    judge_arms(comparison, &findings);

    if (findings.failures.count) {
        gate->outcome = GATE_FAILED;
        strings_add_all(&gate->reasons, &findings.failures);
    } else if (findings.blind_spots.count) {
        gate->outcome = GATE_UNDECIDED;
        strings_add_all(&gate->reasons, &findings.blind_spots);
    } else if (findings.doubt) {
        strings_add(&gate->reasons, findings.doubt);
    }

    strings_free(&findings.failures);
    strings_free(&findings.blind_spots);
    string_index_free(&findings.said);
    free(findings.doubt);
}
