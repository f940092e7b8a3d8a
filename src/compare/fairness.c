#include "compare/fairness.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "compare/work.h"

// The least differences worth naming.
static const double CACHED_POINTS = 25, ANSWER_POINTS = 1, START_C = 5, CLOCK_SHARE = 0.1;

// Each check adds "this against that" to `seen` if the two differ.
struct pair {
    const struct comparison *comparison;
    size_t index;
    const struct arm *arm, *baseline;
};

static bool compares_topic(const struct comparison *comparison, const char *topic) {
    for (size_t i = 0; i < comparison->rows.count; i++)
        if (string_equal(METRICS[comparison->rows.items[i].metric].topic, topic))
            return true;
    return false;
}

static void check_scope(const struct pair *pair, struct text *seen) {
    const char *ours = pair->arm->scope, *theirs = pair->baseline->scope;
    if ((ours || theirs) && !string_equal(pair->arm->measured, pair->baseline->measured) &&
        compares_topic(pair->comparison, "energy"))
        text_addf(seen, "%s against %s", ours ? ours : "none", theirs ? theirs : "none");
}

static void check_memory_scope(const struct pair *pair, struct text *seen) {
    bool ours = pair->arm->counts_shared_pages_twice;
    if (ours != pair->baseline->counts_shared_pages_twice &&
        compares_topic(pair->comparison, "memory"))
        text_add(seen, ours ? pair->arm->short_name : pair->baseline->short_name);
}

static void add_percentages(struct text *seen, struct extent pct) {
    if (round(pct.min) < round(pct.max))
        text_addf(seen, "%.0f to ", pct.min);
    text_addf(seen, "%.0f%%", pct.max);
}

// One cold run is enough: the first of a sweep often is.
static void check_cache(const struct pair *pair, struct text *seen) {
    struct extent ours = arm_condition(pair->arm, CONDITION(cached_pct)),
                  theirs = arm_condition(pair->baseline, CONDITION(cached_pct));
    if (fabs(ours.min - theirs.min) >= CACHED_POINTS ||
        fabs(ours.median - theirs.median) >= CACHED_POINTS) {
        add_percentages(seen, ours);
        text_add(seen, " against ");
        add_percentages(seen, theirs);
    }
}

static void check_temperature(const struct pair *pair, struct text *seen) {
    double ours_c = arm_condition(pair->arm, CONDITION(start_c)).median,
           theirs_c = arm_condition(pair->baseline, CONDITION(start_c)).median;
    if (fabs(ours_c - theirs_c) >= START_C)
        text_addf(seen, "%.0f °C against %.0f °C", ours_c, theirs_c);
}

static json_t *facts_at(const struct compared_run *run, size_t offset) {
    return *(json_t *const *)(const void *)((const char *)&run->conditions + offset);
}

// Every value that the fact has in the arm. The caller frees it.
static char *list_fact(const struct arm *arm, size_t offset, const char *key) {
    struct strings values = {0};
    for (size_t i = 0; i < arm->runs.count; i++) {
        const char *value = json_text_at(facts_at(&arm->runs.items[i], offset), key);
        strings_add_once(&values, value ? value : "none");
    }
    strings_sort_natural(&values);
    char *list = strings_join(&values, " or ");
    strings_free(&values);
    return list;
}

static void compare_facts(const struct pair *pair, size_t offset, struct text *seen) {
    json_t *all = json_object(), *value;
    for (size_t i = 0; i < pair->baseline->runs.count; i++)
        json_object_update(all, facts_at(&pair->baseline->runs.items[i], offset));
    for (size_t i = 0; i < pair->arm->runs.count; i++)
        json_object_update(all, facts_at(&pair->arm->runs.items[i], offset));
    const char *key;
    json_object_foreach (all, key, value) {
        char *ours = list_fact(pair->arm, offset, key),
             *theirs = list_fact(pair->baseline, offset, key);
        if (!string_equal(ours, theirs))
            text_addf(seen, "%s%s: %s against %s", seen->length ? "; " : "", key, ours, theirs);
        free(ours);
        free(theirs);
    }
    json_decref(all);
}

static void compare_top_clocks(const struct pair *pair, size_t offset, const char *device,
                               struct text *seen) {
    double ours_mhz = arm_condition(pair->arm, offset).median,
           theirs_mhz = arm_condition(pair->baseline, offset).median;
    if (differ_by(ours_mhz, theirs_mhz, CLOCK_SHARE))
        text_addf(seen, "%shighest %s clock: %.0f MHz against %.0f MHz", seen->length ? "; " : "",
                  device, ours_mhz, theirs_mhz);
}

static void check_clocks(const struct pair *pair, struct text *seen) {
    compare_facts(pair, CONDITION(clocks), seen);
    compare_top_clocks(pair, CONDITION(cpu_mhz), "CPU", seen);
    compare_top_clocks(pair, CONDITION(gpu_mhz), "GPU", seen);
}

static void check_run_tokens(const struct pair *pair, struct text *seen) {
    if (!arm_is_soak(pair->arm))
        work_list_tokens(pair->comparison, pair->index, seen);
}

static void check_soak_tokens(const struct pair *pair, struct text *seen) {
    if (arm_is_soak(pair->arm))
        work_list_tokens(pair->comparison, pair->index, seen);
}

static void compare_shares(const struct pair *pair, size_t offset, struct text *seen) {
    double ours_pct = arm_condition(pair->arm, offset).median,
           theirs_pct = arm_condition(pair->baseline, offset).median;
    if (fabs(ours_pct - theirs_pct) >= ANSWER_POINTS)
        text_addf(seen, "%.1f%% against %.1f%%", ours_pct, theirs_pct);
}

static void check_accuracy(const struct pair *pair, struct text *seen) {
    compare_shares(pair, CONDITION(exact_pct), seen);
}

static void check_failures(const struct pair *pair, struct text *seen) {
    compare_shares(pair, CONDITION(failed_pct), seen);
}

static void check_machine(const struct pair *pair, struct text *seen) {
    compare_facts(pair, CONDITION(machine), seen);
}

static void check_soak_plan(const struct pair *pair, struct text *seen) {
    compare_facts(pair, CONDITION(soak_plan), seen);
    if (pair->arm->work.in_prompts)
        text_add_item(seen, "; ", "other prompts were asked");
    else if (pair->arm->work.in_scored && compares_topic(pair->comparison, "accuracy"))
        text_addf(seen, "%sscored answers: %.0f against %.0f", seen->length ? "; " : "",
                  arm_condition(pair->arm, CONDITION(scored_answers)).median,
                  arm_condition(pair->baseline, CONDITION(scored_answers)).median);
}

static size_t count_throttled(const struct arm *arm) {
    size_t count = 0;
    for (size_t i = 0; i < arm->runs.count; i++)
        count += arm->runs.items[i].conditions.was_throttled;
    return count;
}

static void check_throttling(const struct pair *pair, struct text *seen) {
    size_t ours = count_throttled(pair->arm), theirs = count_throttled(pair->baseline);
    if ((ours > 0) != (theirs > 0))
        text_addf(seen, "%zu of %zu runs against %zu of %zu", ours, pair->arm->runs.count, theirs,
                  pair->baseline->runs.count);
}

// The latest start or the earliest. NULL if a run has no date.
static const char *outermost_start(const struct arm *arm, bool is_latest) {
    const char *outermost = arm->runs.items[0].start_utc;
    for (size_t i = 1; outermost && i < arm->runs.count; i++) {
        const char *start = arm->runs.items[i].start_utc;
        if (!start || (strcmp(start, outermost) > 0) == is_latest)
            outermost = start;
    }
    return outermost;
}

static bool ran_wholly_before(const struct arm *first, const struct arm *second) {
    const char *last = outermost_start(first, true), *next = outermost_start(second, false);
    return last && next && strcmp(last, next) < 0;
}

static void check_order(const struct pair *pair, struct text *seen) {
    if (pair->arm->runs.count < 2 || pair->baseline->runs.count < 2)
        return;
    if (ran_wholly_before(pair->baseline, pair->arm))
        text_add(seen, "all after the baseline's");
    else if (ran_wholly_before(pair->arm, pair->baseline))
        text_add(seen, "all before the baseline's");
}

static const struct {
    enum warning_kind kind;
    void (*check)(const struct pair *pair, struct text *seen);
    const char *finding, *advice;
} CHECKS[] = {
    {WARNING_ENERGY_SCOPE, check_scope, "Energy was measured on other rails than the baseline's",
     "So energy has no ratio. Use --scope to choose rails that both sides have."},
    {WARNING_MEMORY_SCOPE, check_memory_scope,
     "One side was recorded by an older infermeter, which counted the memory that processes share "
     "once for each of them",
     "So memory has no ratio. Record that side again."},
    {WARNING_MACHINE, check_machine, "The machine differs from the baseline's",
     "So the ratios compare the machines too."},
    {WARNING_CLOCKS, check_clocks, "The clocks differ from the baseline's",
     "Unless that is what you want to compare, fix them with --lock-clocks."},
    {WARNING_THROTTLED, check_throttling, "Only one side was throttled",
     "Unless that is what you want to compare, cool the machine better or add --cooldown."},
    {WARNING_START_TEMPERATURE, check_temperature,
     "The starting temperature differs from the baseline's",
     "Add --cooldown to start every run at the same temperature."},
    {WARNING_CACHE_STATE, check_cache,
     "The share of the model that was already in memory at the start differs from the baseline's",
     "Add --warm or --evict to start every run in the same state."},
    {WARNING_TOKEN_COUNTS, check_run_tokens, "The number of tokens differs from the baseline's",
     "Figures that depend on it have no ratio. Give both sides the same prompt, and make them "
     "generate the same number of tokens."},
    {WARNING_TOKEN_COUNTS, check_soak_tokens,
     "The average number of tokens in a request differs from the baseline's",
     "Figures that depend on it have no ratio. To get answers of one length from a server, set "
     "--max-tokens so low that every answer reaches it."},
    {WARNING_SOAK_PLAN, check_soak_plan, "The soak differs from the baseline's",
     "Speed depends on the prompts, and on how long the machine had to heat up. Give both sides "
     "the same --data, --seed and --requests."},
    {WARNING_ACCURACY, check_accuracy, "The share of exact answers differs from the baseline's",
     "Weigh any gain in speed against that."},
    {WARNING_FAILED_REQUESTS, check_failures,
     "The share of failed requests differs from the baseline's",
     "So the figures for a whole request have no ratio."},
    {WARNING_NOT_INTERLEAVED, check_order, "The runs did not take turns",
     "So any change in the machine between the two sides counts as a difference. `infermeter "
     "sweep` runs them in turns."},
};

static void check_pair(struct comparison *comparison, size_t index) {
    const struct arm *arm = &comparison->arms.items[index];
    const struct pair pair = {comparison, index, arm, &comparison->arms.items[arm->baseline]};
    struct text seen = {0};
    for (size_t i = 0; i < COUNT_OF(CHECKS) && arm->runs.count && pair.baseline->runs.count; i++) {
        text_clear(&seen);
        CHECKS[i].check(&pair, &seen);
        if (seen.length)
            warn(&comparison->unfair, CHECKS[i].kind, arm->name, "%s (%s). %s", CHECKS[i].finding,
                 seen.data, CHECKS[i].advice);
    }
    free(seen.data);
}

static bool ran_alike(const struct compared_run *a, const struct compared_run *b) {
    bool is_same = a->command.count == b->command.count &&
                   (a->environment == b->environment || json_equal(a->environment, b->environment));
    for (size_t i = 0; is_same && i < a->command.count; i++)
        is_same = string_equal(a->command.items[i], b->command.items[i]);
    return is_same;
}

// An arm's runs are taken for repeats of one another.
static void check_repeats(struct comparison *comparison, const struct arm *arm) {
    bool compares_energy = compares_topic(comparison, "energy");
    for (size_t i = 0; i < arm->runs.count; i++) {
        const struct compared_run *run = &arm->runs.items[i];
        if (!ran_alike(run, arm->runs.items))
            warn(&comparison->unfair, WARNING_MIXED_RUNS, arm->name,
                 "Its runs count as repeats, but %s had another command or environment than %s. "
                 "Give each setting a folder of its own, or group them with --by.",
                 run->folder, arm->runs.items->folder);
        if (compares_energy && run->scope && !string_equal(run->scope, arm->scope))
            warn(&comparison->unfair, WARNING_MIXED_SCOPE, arm->name,
                 "Most of its runs measured the energy of %s, but %s measured %s. Only the energy "
                 "of the former is counted.",
                 arm->scope, run->folder, run->scope);
    }
}

void fairness_check(struct comparison *comparison) {
    for (size_t i = 0; i < comparison->arms.count; i++) {
        struct arm *arm = &comparison->arms.items[i];
        arm->first_unfair = comparison->unfair.count;
        check_repeats(comparison, arm);
        if (arm->baseline != i)
            check_pair(comparison, i);
        arm->unfair_count = comparison->unfair.count - arm->first_unfair;
    }
}

void fairness_list_codes(struct strings *codes) {
    for (size_t i = 0; i < COUNT_OF(CHECKS); i++)
        strings_add_once(codes, WARNINGS[CHECKS[i].kind].code);
    strings_add_split(codes, "mixed_runs mixed_scope", " ");
}
