// Whether an arm did the same work as its baseline. Where it did not, a ratio would present the
// amount of work as a difference in speed or energy.
#include <stdlib.h>

#include "compare/comparison.h"

// A figure for the whole of some work grows with its tokens. A figure for each token changes far
// less, so it holds until one side has twice as many.
static const double TOKEN_SHARE = 0.05, RATE_TOKEN_SHARE = 1, FAILED_POINTS = 1;

enum { MOST_LISTED = 8 };

static bool counts_tokens(const struct row *row, const struct arm *arm) {
    return !isnan(row->arms[arm->index].tokens) && metric_is(row->metric, "tokens_per_s");
}

// More repetitions of the same length, or the same tokens in more spans, leave a rate as it is.
static bool lengths_differ(const struct row *row, const struct arm *arm, double share) {
    const struct arm_figure *ours = &row->arms[arm->index],
                            *theirs = &row->arms[arm->baseline->index];
    return differ_by(ours->tokens, theirs->tokens, share) &&
           differ_by(ours->span_tokens, theirs->span_tokens, share);
}

// A total that is judged by the token may have other names for its parts. One that is judged as a
// whole, as a benchmark's is, must hold the same cases.
static bool needs_same_cases(const struct rows *rows, const struct arm *arm) {
    bool we_count = false, they_count = false, is_whole = false;
    for (size_t i = 0; i < rows->count; i++) {
        const struct row *row = &rows->items[i];
        we_count |= counts_tokens(row, arm);
        they_count |= counts_tokens(row, arm->baseline);
        if (row->role == ROLE_TOTAL && row->arms[arm->index].runs)
            is_whole |= metric_is(row->metric, "duration_s");
    }
    return we_count && they_count && is_whole;
}

static bool counts_differ(const struct row *row, const struct arm *arm, bool same_cases) {
    if (counts_tokens(row, arm) != counts_tokens(row, arm->baseline))
        return same_cases && row->role != ROLE_TOTAL;
    return counts_tokens(row, arm) &&
           differ_by(row->arms[arm->index].tokens, row->arms[arm->baseline->index].tokens,
                     TOKEN_SHARE);
}

// A slower soak may end before it has asked every prompt, so its own need only be among the
// other's.
static bool prompts_differ(const struct prompt_hashes *a, const struct prompt_hashes *b) {
    const struct prompt_hashes *fewer = a->count < b->count ? a : b, *more = fewer == a ? b : a;
    size_t found = 0;
    for (size_t i = 0; i < more->count && found < fewer->count; i++)
        found += more->items[i] == fewer->items[found];
    return found < fewer->count || differ_by(a->planned, b->planned, 0);
}

static bool load_differs(const struct arm *arm, const char *option) {
    char *ours = arm_list_fact(arm, FACTS_LOAD, option);
    char *theirs = arm_list_fact(arm->baseline, FACTS_LOAD, option);
    bool differs = !string_equal(ours, theirs);
    free(ours);
    free(theirs);
    return differs;
}

bool arm_sets_load(const struct arm *arm, const char *name, const char *option) {
    char *load = arm_list_fact(arm, FACTS_LOAD, option);
    bool is_set = string_equal(load, json_text_at(arm->values, name));
    free(load);
    return is_set;
}

// The arms of one sweep differ only by its lists. Elsewhere a list or a label has to give the
// option's value on both sides.
bool load_differs_by_design(const struct arm *arm, const char *option) {
    bool is_named = arm->sweep && arm->sweep == arm->baseline->sweep;
    const char *name;
    json_t *value;
    json_object_foreach (arm->values, name, value)
        is_named |= arm_sets_load(arm, name, option) && arm_sets_load(arm->baseline, name, option);
    return is_named && load_differs(arm, option);
}

static void compare_soaks(struct arm *arm) {
    static const char *const length_options[] = {"--prompt-tokens", "--output-tokens", "--turns"};
    const struct range *ours = arm->conditions, *theirs = arm->baseline->conditions;
    arm->differs.prompts =
        prompts_differ(&arm->runs.items->prompts, &arm->baseline->runs.items->prompts);
    for (size_t i = 0; i < COUNT_OF(length_options); i++) {
        if (load_differs_by_design(arm, length_options[i]))
            arm->differs.lengths_by_design = true;
        else if (!string_equal(length_options[i], "--output-tokens"))
            arm->differs.prompts |= load_differs(arm, length_options[i]);
    }

    arm->differs.answers = !load_differs_by_design(arm, "--output-tokens") &&
                           differ_by(ours[CONDITION_ANSWER_TOKENS].median,
                                     theirs[CONDITION_ANSWER_TOKENS].median, TOKEN_SHARE);
    arm->differs.failures = fabs(ours[CONDITION_FAILED_PCT].median -
                                 theirs[CONDITION_FAILED_PCT].median) >= FAILED_POINTS;
    arm->differs.scored = differ_by(ours[CONDITION_SCORED_ANSWERS].median,
                                    theirs[CONDITION_SCORED_ANSWERS].median, 0);
}

void work_compare(const struct comparison *comparison, struct arm *arm) {
    const struct rows *rows = &comparison->all_rows;
    if (arm == arm->baseline || arm->runs.count == 0 || arm->baseline->runs.count == 0)
        return;

    bool same_cases = needs_same_cases(rows, arm);
    for (size_t i = 0; i < rows->count; i++)
        arm->differs.tokens |= counts_differ(&rows->items[i], arm, same_cases);
    if (arm->runs.items->is_soak && arm->baseline->runs.items->is_soak)
        compare_soaks(arm);
}

static bool basis_holds(enum basis basis, const struct arm *arm) {
    switch (basis) {
    case BASIS_ALL_TOKENS:
        return !arm->differs.tokens;
    case BASIS_PROMPTS:
        return !arm->differs.prompts;
    case BASIS_REQUESTS:
        return !arm->differs.prompts && !arm->differs.answers && !arm->differs.failures;
    case BASIS_SCORED:
        return !arm->differs.prompts && !arm->differs.scored;
    default:
        return true;
    }
}

bool work_is_alike(const struct row *row, const struct arm *arm) {
    enum basis ours = row->arms[arm->index].basis, theirs = row->arms[arm->baseline->index].basis;
    if (ours == BASIS_OWN_TOKENS && !arm->differs.lengths_by_design &&
        lengths_differ(row, arm, RATE_TOKEN_SHARE))
        return false;
    return basis_holds(ours, arm) && basis_holds(theirs, arm);
}

static void add_count(struct text *list, double tokens) {
    if (isnan(tokens))
        text_add(list, "none");
    else
        text_addf(list, "%.*f", tokens < 100 && tokens != floor(tokens), tokens);
}

static void add_counts(struct text *list, const char *name, double ours, double theirs) {
    text_addf(list, "%s%s: ", list->length ? "; " : "", name);
    add_count(list, ours);
    text_add(list, " against ");
    add_count(list, theirs);
}

static bool is_answer(enum phase_role role) {
    return role == ROLE_OUTPUT || role == ROLE_REQUEST;
}

// The phases in which both sides have a figure that is compared.
struct compared_phases {
    struct string_index names;
    bool has_answers;
    bool has_whole; // a figure that holds every phase, also those that --only leaves out
};

static struct compared_phases find_compared(const struct rows *rows, const struct arm *arm) {
    struct compared_phases compared = {0};
    for (size_t i = 0; i < rows->count; i++) {
        const struct row *row = &rows->items[i];
        compared.has_answers |= is_answer(row->role);
        if (!row->arms[arm->index].runs || !row->arms[arm->baseline->index].runs)
            continue;

        string_index_add(&compared.names, row->phase);
        compared.has_whole |=
            row->role == ROLE_TOTAL || row->arms[arm->index].basis == BASIS_ALL_TOKENS;
    }
    return compared;
}

void work_list_tokens(const struct comparison *comparison, const struct arm *arm,
                      struct text *list) {
    struct compared_phases compared = find_compared(&comparison->rows, arm);
    bool lists_answers = arm->differs.answers && compared.has_answers;
    if (lists_answers)
        add_counts(list, "answer", arm->conditions[CONDITION_ANSWER_TOKENS].median,
                   arm->baseline->conditions[CONDITION_ANSWER_TOKENS].median);

    bool same_cases = needs_same_cases(&comparison->all_rows, arm);
    size_t count = 0;
    for (size_t i = 0; i < comparison->all_rows.count && !arm->differs.lengths_by_design; i++) {
        const struct row *row = &comparison->all_rows.items[i];
        if (!counts_differ(row, arm, same_cases) || (lists_answers && is_answer(row->role)))
            continue;

        bool is_compared = string_index_find(&compared.names, row->phase) < compared.names.count;
        bool matters = compared.has_whole || (is_compared && lengths_differ(row, arm, TOKEN_SHARE));
        if (matters && ++count <= MOST_LISTED)
            add_counts(list, row->phase, row->arms[arm->index].tokens,
                       row->arms[arm->baseline->index].tokens);
    }

    if (count > MOST_LISTED)
        text_addf(list, "; and %zu more phases", count - MOST_LISTED);
    string_index_free(&compared.names);
}
