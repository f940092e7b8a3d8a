// Arms of repeated runs, each set against its baseline. Unknown numbers are NaN.
#pragma once

#include <math.h>

#include "base/knee.h"
#include "base/stats.h"
#include "base/string_index.h"
#include "compare/choice.h"
#include "compare/run.h"

// All of a comparison's intervals hold together with this confidence.
enum { CONFIDENCE_PCT = 95 };

// The value of an arm whose runs do not have the label that they are grouped by.
#define NO_LABEL "?"

struct compare_plan {
    struct strings folders;  // recordings, sweeps, or folders of recordings
    struct settings changes; // to the analysis of every run
    const char *label;       // groups all runs by its value, or NULL
    const char *baseline;    // a folder or NAME=value; NULL for the first arm
    struct strings only;     // the topics and phases to keep; empty for all
    bool has_gate;
    double limit_pct;       // the largest loss that passes the gate
    struct strings allowed; // the codes of unfairness that pass the gate
    // As in struct redaction. NULL shows every text.
    void (*redact_line)(struct strings *words, const json_t *lists);
};

struct compared_runs {
    ARRAY_OF(struct compared_run);
};

struct unfairness {
    enum warning_kind kind;
    char *finding;
    const char *advice;
};

struct arm {
    char *name, *short_name; // the short one is for people, with long values abridged
    char *folder;            // as it was given, or NULL
    struct strings command;  // in a sweep, from `run` or `soak` on, with its placeholders
    json_t *values;          // of a sweep's lists or of the label, or NULL
    size_t sweep;            // from 1; the arms of one sweep share their rounds. 0 outside any
    double rounds, seed;     // of its sweep
    struct compared_runs runs, left_out;

    size_t index;
    const struct arm *baseline;                 // itself, for a baseline
    const struct strings *rails;                // or NULL
    const char *scope, *scope_label, *measured; // those of most of its runs
    bool counts_shared_pages_twice;             // in any run
    struct range conditions[CONDITION_COUNT];
    struct {
        bool tokens;                             // of any phase
        bool prompts, answers, failures, scored; // of a soak
        bool lengths_by_design; // the lengths of prompts or answers are what is being compared
    } differs;                  // from its baseline
    struct {
        ARRAY_OF(struct unfairness);
    } unfair;

    const struct agreement *agreement; // with the one reference of the comparison, or NULL
    bool is_reference;
    const char *quality_gap;     // as in one of its runs
    const struct arm *beaten_by; // one that is clearly better, and loses nothing; or NULL
};

enum verdict {
    VERDICT_BASELINE,
    VERDICT_BETTER,
    VERDICT_WORSE,
    VERDICT_UNCLEAR,
    VERDICT_TOO_FEW,
    VERDICT_OTHER_SCOPE,
    VERDICT_OTHER_WORK,
    VERDICT_ZERO_BASELINE,
    VERDICT_NO_BASELINE, // only this arm has the figure
    VERDICT_MISSING,     // this arm does not have it
};

static inline bool verdict_is_clear(enum verdict verdict) {
    return verdict == VERDICT_BETTER || verdict == VERDICT_WORSE;
}

struct ratio {
    double value;     // of the geometric means, or else of the plain ones
    double low, high; // NaN without an interval
    bool is_paired;
    bool is_linear; // of the plain means
    double error;   // the standard error of log(value), or if linear of the value
    size_t degrees;
};

struct arm_figure {
    const struct run_figure **by_run; // for each of the arm's runs; NULL where none counts
    size_t runs;
    double median, min, max, mean, stddev;
    double tokens, span_tokens; // the median counts
    enum basis basis;
    unsigned caveats;
    struct ratio ratio;
    enum verdict verdict;
};

static inline double value_in_run(const struct arm_figure *figure, size_t run) {
    return figure->by_run[run] ? figure->by_run[run]->value : NAN;
}

// One metric in one phase.
struct row {
    const char *phase;
    enum phase_role role;
    const struct figure *metric;
    size_t rank, number;     // its metric's rank, and its place in the order of the runs
    struct arm_figure *arms; // by the arm's index
};

// By metric, then in the order in which the phases ran, with the total last.
struct rows {
    ARRAY_OF(struct row);
};

// The rows of one metric.
struct metric_rows {
    const struct figure *metric;
    const struct row *rows;
    size_t count;
};

struct curve_point {
    double x;
    const struct arm *arm;
};

// The arms that differ only in the curve's number, in its rising order.
struct curve_line {
    ARRAY_OF(struct curve_point);
    char *name; // the rest of their names, which may be empty
};

struct curve_figure {
    const char *key, *heading, *title;
    const char *replaced_by; // the key of a figure that says the same better, or NULL
    bool is_of_total, needs_load, can_have_knee;
};

struct curve_column {
    const struct curve_figure *figure;
    const struct row *row;
};

struct curve_knee {
    const struct curve_line *line;
    const struct row *row;
    enum knee_verdict verdict;
    bool has_other_work;                    // which is why the verdict is unknown
    const struct curve_point *point, *last; // the knee, or NULL; the last with a figure
};

// The figures against the values of a numeric list. It has no columns if there is no such list.
struct sweep_curve {
    const char *list;
    bool is_log;
    struct {
        ARRAY_OF(struct curve_line);
    } lines;
    struct {
        ARRAY_OF(struct curve_column);
    } columns;
    struct {
        ARRAY_OF(struct curve_knee);
    } knees;
};

struct gate {
    enum { GATE_PASSED, GATE_FAILED, GATE_UNDECIDED } outcome;
    struct strings reasons; // for the outcome; after a pass, what it could not rule out
};

struct comparison {
    const struct compare_plan *plan;
    struct {
        ARRAY_OF(struct arm);
    } arms; // each baseline comes just before the arms that are set against it
    const struct arm *first_scoped; // the first with energy, or NULL; charts show its rails
    bool has_load;                  // the requests of some soak overlap
    struct rows all_rows;
    struct rows rows; // those that the plan keeps; they share their figures with `all_rows`
    struct {
        ARRAY_OF(struct metric_rows);
    } tables;
    size_t interval_count;
    struct warnings warnings; // the runs' own, one of each kind; the subject says whose
    struct sweep_curve curve;
    struct choice choice;
    struct gate gate;
};

// Reads and compares the plan's folders. Free the comparison whatever this returns.
bool comparison_open(const struct compare_plan *plan, struct comparison *comparison,
                     struct error *error);
void comparison_free(struct comparison *comparison);

// The steps of comparison_open, in their order. Each is a file.
bool gather_arms(struct comparison *comparison, struct redaction *redaction, struct error *error);
bool baseline_choose(struct comparison *comparison, struct error *error);
void redact_arms(struct comparison *comparison, struct redaction *redaction);
// It takes the steps below.
bool comparison_judge(struct comparison *comparison, struct error *error);
// Scores every bench on the tasks that all of them answered.
void questions_align_tasks(struct comparison *comparison);
// Fails on a word in `only` that names nothing.
bool rows_collect(struct comparison *comparison, struct error *error);
void work_compare(const struct comparison *comparison, struct arm *arm);
void ratios_judge(struct comparison *comparison);
void fairness_check(const struct comparison *comparison, struct arm *arm);
void curve_collect(struct comparison *comparison);
void warnings_pass_on(struct comparison *comparison);
void gate_decide(struct comparison *comparison);

// It has no rows if the metric is not compared.
struct metric_rows comparison_table(const struct comparison *comparison, const char *key);
// Whether the arm has this figure, and for energy from the rails that the charts show.
bool row_shares_axis(const struct comparison *comparison, const struct row *row, size_t arm);
// Takes over the run, and keeps the runs in the order of their rounds.
void arm_add_run(struct arm *arm, struct compared_run run);
// Every value that a fact has in the arm's runs, as "1 or 8". The caller frees it.
char *arm_list_fact(const struct arm *arm, enum facts facts, const char *key);
// Whether this list or label gives the value of an option of the load.
bool arm_sets_load(const struct arm *arm, const char *name, const char *option);
// Whether an option of the load differs from the baseline's because that is what is compared.
bool load_differs_by_design(const struct arm *arm, const char *option);
// Whether this figure of the arm can be set against the baseline's.
bool work_is_alike(const struct row *row, const struct arm *arm);
// Adds "decode: 64 against 100" for each count of tokens that bears on the compared figures.
void work_list_tokens(const struct comparison *comparison, const struct arm *arm,
                      struct text *list);
// Adds the code of every kind of unfairness.
void fairness_list_codes(struct strings *codes);

// Whether this figure of any two arms can have a ratio.
bool arms_do_alike(const struct comparison *comparison, const struct row *row,
                   const struct arm *arm, const struct arm *other);
// As if `other` were the baseline, with an interval that is wrong with the chance `alpha`, or none.
struct ratio ratio_between(const struct comparison *comparison, const struct row *row,
                           const struct arm *arm, const struct arm *other, double alpha);

// Sums over the questions of two arms, or zero if those or their matchers differ. One that only
// some runs of an arm got right counts in part.
struct paired_answers {
    size_t questions;
    double our_right, their_right;
    double disagreement; // the squared differences
};

// These take a row of accuracy.
struct paired_answers questions_pair(const struct row *row, const struct arm *arm,
                                     const struct arm *other);
struct score questions_score(const struct row *row, const struct arm *arm);

// The standard error of the difference in right answers. It is McNemar's, with one more
// disagreement, so that a few answers that all agree do not pass for certainty.
static inline double paired_answers_error(struct paired_answers pairs) {
    return sqrt(pairs.disagreement + 1);
}

struct mean_interval {
    double low, high;
};

// Of this one figure's mean, so without the widening that the ratios' intervals have.
struct mean_interval mean_interval(const struct arm_figure *figure);

// False if either is unknown.
static inline bool differ_by(double a, double b, double share) {
    return fabs(a - b) > share * fmin(a, b);
}
