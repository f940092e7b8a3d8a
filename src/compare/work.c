#include "compare/work.h"

#include <math.h>
#include <stdlib.h>

// A figure for the whole of some work grows with its tokens. A figure for each token changes far
// less, so it holds until one side has twice as many.
static const double TOKEN_SHARE = 0.05, RATE_TOKEN_SHARE = 1, FAILED_POINTS = 1;

enum { MOST_LISTED = 8 };

static bool counts_tokens(const struct row *row, size_t arm) {
    return row->metric == METRIC_SPEED && !isnan(row->arms[arm].tokens);
}

// More repetitions of the same length, or the same tokens in more spans, leave a rate as it is.
static bool lengths_differ(const struct arm_figure *ours, const struct arm_figure *theirs,
                           double share) {
    return differ_by(ours->tokens, theirs->tokens, share) &&
           differ_by(ours->span_tokens, theirs->span_tokens, share);
}

// A total that is judged by the token may have other names for its parts. One that is judged as a
// whole, as a benchmark's is, must hold the same cases.
static bool must_have_same_cases(const struct comparison *comparison, size_t arm) {
    size_t baseline = comparison->arms.items[arm].baseline;
    bool we_count = false, they_count = false, is_whole = false;
    for (size_t i = 0; i < comparison->all_rows.count; i++) {
        const struct row *row = &comparison->all_rows.items[i];
        we_count |= counts_tokens(row, arm);
        they_count |= counts_tokens(row, baseline);
        is_whole |= row->role == ROLE_TOTAL && row->metric == METRIC_TIME && row->arms[arm].runs;
    }
    return we_count && they_count && is_whole;
}

static bool counts_differ(const struct row *row, size_t arm, size_t baseline, bool same_cases) {
    if (counts_tokens(row, arm) != counts_tokens(row, baseline))
        return same_cases && row->role != ROLE_TOTAL;
    return counts_tokens(row, arm) &&
           differ_by(row->arms[arm].tokens, row->arms[baseline].tokens, TOKEN_SHARE);
}

// A slower soak may end before it has asked every prompt, so its own need only be among the
// other's.
static bool prompts_differ(const struct compared_run *a, const struct compared_run *b) {
    const struct prompt_digests *fewer = &a->prompts, *more = &b->prompts;
    if (fewer->count > more->count) {
        fewer = &b->prompts;
        more = &a->prompts;
    }

    size_t found = 0;
    for (size_t i = 0; i < more->count && found < fewer->count; i++)
        found += more->items[i] == fewer->items[found];
    return found < fewer->count || differ_by(fewer->planned, more->planned, 0);
}

static double median_of(const struct arm *arm, size_t condition) {
    return arm_condition(arm, condition).median;
}

static void compare_soaks(struct arm *arm, const struct arm *baseline) {
    struct work_difference *work = &arm->work;
    work->in_prompts = prompts_differ(arm->runs.items, baseline->runs.items);
    work->in_answers = differ_by(median_of(arm, CONDITION(answer_tokens)),
                                 median_of(baseline, CONDITION(answer_tokens)), TOKEN_SHARE);
    work->in_failures = fabs(median_of(arm, CONDITION(failed_pct)) -
                             median_of(baseline, CONDITION(failed_pct))) >= FAILED_POINTS;
    work->in_scored = differ_by(median_of(arm, CONDITION(scored_answers)),
                                median_of(baseline, CONDITION(scored_answers)), 0);
}

void work_compare(struct comparison *comparison) {
    for (size_t i = 0; i < comparison->arms.count; i++) {
        struct arm *arm = &comparison->arms.items[i];
        const struct arm *baseline = &comparison->arms.items[arm->baseline];
        if (arm == baseline || arm->runs.count == 0 || baseline->runs.count == 0)
            continue;

        bool same_cases = must_have_same_cases(comparison, i);
        for (size_t j = 0; j < comparison->all_rows.count; j++)
            arm->work.in_tokens |=
                counts_differ(&comparison->all_rows.items[j], i, arm->baseline, same_cases);
        if (arm_is_soak(arm) && arm_is_soak(baseline))
            compare_soaks(arm, baseline);
    }
}

static bool holds_alike(enum basis basis, const struct work_difference *work) {
    switch (basis) {
    case BASIS_ALL_TOKENS:
        return !work->in_tokens;
    case BASIS_PROMPTS:
        return !work->in_prompts;
    case BASIS_REQUESTS:
        return !work->in_prompts && !work->in_answers && !work->in_failures;
    case BASIS_SCORED:
        return !work->in_prompts && !work->in_scored;
    default:
        return true;
    }
}

bool work_is_alike(const struct comparison *comparison, const struct row *row, size_t arm) {
    const struct arm *own = &comparison->arms.items[arm];
    const struct arm_figure *ours = &row->arms[arm], *theirs = &row->arms[own->baseline];
    if (ours->basis == BASIS_OWN_TOKENS && lengths_differ(ours, theirs, RATE_TOKEN_SHARE))
        return false;
    return holds_alike(ours->basis, &own->work) && holds_alike(theirs->basis, &own->work);
}

static void add_count(struct text *seen, double tokens) {
    if (isnan(tokens))
        text_add(seen, "none");
    else
        text_addf(seen, "%.*f", tokens < 100 && tokens != floor(tokens), tokens);
}

static void add_counts(struct text *seen, const char *name, double ours, double theirs) {
    text_addf(seen, "%s%s: ", seen->length ? "; " : "", name);
    add_count(seen, ours);
    text_add(seen, " against ");
    add_count(seen, theirs);
}

// The phases in which both sides have a figure that is compared.
struct compared_phases {
    struct string_index names;
    bool has_whole; // a figure that holds every phase, also those that --only leaves out
};

static struct compared_phases find_compared(const struct comparison *comparison, size_t arm) {
    struct compared_phases compared = {0};
    for (size_t i = 0; i < comparison->rows.count; i++) {
        const struct row *row = &comparison->rows.items[i];
        if (!row->arms[arm].runs || !row->arms[comparison->arms.items[arm].baseline].runs)
            continue;
        string_index_add(&compared.names, row->phase);
        compared.has_whole |= row->role == ROLE_TOTAL || row->arms[arm].basis == BASIS_ALL_TOKENS;
    }
    return compared;
}

static bool is_answer(enum phase_role role) {
    return role == ROLE_OUTPUT || role == ROLE_REQUEST;
}

static bool compares_answers(const struct comparison *comparison) {
    for (size_t i = 0; i < comparison->rows.count; i++)
        if (is_answer(comparison->rows.items[i].role))
            return true;
    return false;
}

void work_list_tokens(const struct comparison *comparison, size_t arm, struct text *seen) {
    const struct arm *own = &comparison->arms.items[arm],
                     *baseline = &comparison->arms.items[own->baseline];
    bool lists_answers = own->work.in_answers && compares_answers(comparison);
    if (lists_answers)
        add_counts(seen, "answer", median_of(own, CONDITION(answer_tokens)),
                   median_of(baseline, CONDITION(answer_tokens)));

    struct compared_phases compared = find_compared(comparison, arm);
    bool same_cases = must_have_same_cases(comparison, arm);
    size_t count = 0;
    for (size_t i = 0; i < comparison->all_rows.count; i++) {
        const struct row *row = &comparison->all_rows.items[i];
        const struct arm_figure *ours = &row->arms[arm], *theirs = &row->arms[own->baseline];
        if (!counts_differ(row, arm, own->baseline, same_cases) ||
            (lists_answers && is_answer(row->role)))
            continue;

        bool is_compared = string_index_find(&compared.names, row->phase) < compared.names.count;
        bool matters =
            compared.has_whole || (is_compared && lengths_differ(ours, theirs, TOKEN_SHARE));
        if (matters && ++count <= MOST_LISTED)
            add_counts(seen, row->phase, ours->tokens, theirs->tokens);
    }
    if (count > MOST_LISTED)
        text_addf(seen, "; and %zu more phases", count - MOST_LISTED);
    string_index_free(&compared.names);
}
