// Arms of repeated runs, each set against its baseline. Unknown numbers are NaN.
#pragma once

#include <math.h>

#include "base/string_index.h"
#include "compare/ratio.h"
#include "compare/run.h"

// All of a comparison's intervals hold together with this confidence.
enum { CONFIDENCE_PCT = 95 };

struct compared_runs {
    ARRAY_OF(struct compared_run);
};

// In what an arm's work differs from its baseline's.
struct work_difference {
    bool in_tokens;                                      // of any phase
    bool in_prompts, in_answers, in_failures, in_scored; // of a soak
};

struct arm {
    char *name;
    char *folder;           // that was given, or NULL
    struct strings command; // in a sweep, from `run` or `soak` on, with its placeholders
    json_t *values;         // of a sweep's lists, or NULL
    size_t sweep;           // from 1; the arms of one sweep share their rounds. 0 outside any
    double rounds, seed;    // of its sweep
    size_t baseline;        // an index; its own for a baseline
    struct compared_runs runs, left_out;
    const struct strings *rails;                // or NULL
    const char *scope, *scope_label, *measured; // that of most of its runs
    bool counts_shared_pages_twice;             // in any run
    char *short_name;                           // for people: long values are abridged
    struct work_difference work;
    size_t first_unfair, unfair_count; // its entries in the comparison's `unfair`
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
    VERDICT_MISSING,     // this arm lacks it
};

static inline bool verdict_is_clear(enum verdict verdict) {
    return verdict == VERDICT_BETTER || verdict == VERDICT_WORSE;
}

struct arm_figure {
    const struct run_figure **by_run; // for each of the arm's runs; NULL where none counts
    size_t runs;
    double median, min, max, stddev;
    double tokens, span_tokens; // the median counts
    enum basis basis;
    unsigned doubts;
    struct ratio ratio;
    enum verdict verdict;
};

struct row {
    const char *phase;
    enum phase_role role;
    enum metric_id metric;
    struct arm_figure *arms; // one for each arm
};

// By metric, then in the order in which the phases ran.
struct rows {
    ARRAY_OF(struct row);
};

struct gate {
    bool is_set;
    double limit_pct;
    const struct strings *allowed; // the codes of unfairness that may pass, or NULL
    enum { GATE_PASSED, GATE_FAILED, GATE_UNDECIDED } outcome;
    struct strings reasons; // for the outcome; after a pass, what it could not rule out
};

struct comparison {
    // Given by the caller.
    struct {
        ARRAY_OF(struct arm);
    } arms;
    const struct strings *only; // topics and phases to keep, or NULL
    struct gate gate;

    struct rows all_rows;
    struct rows rows; // those that `only` keeps; they share their figures with `all_rows`
    size_t interval_count;
    struct warnings unfair;   // the subject is an arm, and the message says how it differs
    struct warnings warnings; // the runs' own, one for each code; the subject says whose
};

// Takes over the run, and keeps the runs in the order of their rounds.
void arm_add_run(struct arm *arm, struct compared_run run);

struct extent {
    double min, median, max;
};

#define CONDITION(member) offsetof(struct conditions, member)

// Of one of the numbers among the conditions of its runs.
struct extent arm_condition(const struct arm *arm, size_t offset);

static inline bool arm_is_soak(const struct arm *arm) {
    return arm->runs.count && arm->runs.items[0].conditions.is_soak;
}

// False if either is unknown.
static inline bool differ_by(double a, double b, double share) {
    return fabs(a - b) > share * fmin(a, b);
}

// Fails only on a word in `only` that names nothing.
bool comparison_make(struct comparison *comparison, struct error *error);
void comparison_free(struct comparison *comparison);
