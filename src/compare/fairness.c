// Names what else differs between an arm and its baseline, and so may be what the ratios measure.
#include <stdlib.h>
#include <string.h>

#include "compare/comparison.h"

// These are the least differences worth naming.
static const double CACHED_POINTS = 25, ANSWER_POINTS = 1, START_C = 5, CLOCK_SHARE = 0.1;

// Each check adds "this against that" to `seen` if the two sides differ.
struct pair {
    const struct comparison *comparison;
    const struct arm *arm, *baseline;
    struct text seen;
};

PRINTF_LIKE(2, 3) static void add_difference(struct pair *pair, const char *format, ...) {
    text_add(&pair->seen, pair->seen.length ? "; " : "");

    va_list arguments;
    va_start(arguments, format);
    text_addv(&pair->seen, format, arguments);
    va_end(arguments);
}

static bool compares_topic(const struct comparison *comparison, const char *topic) {
    for (size_t i = 0; i < comparison->tables.count; i++)
        if (metric_has_topic(comparison->tables.items[i].metric, topic))
            return true;
    return false;
}

static bool compares_energy(const struct comparison *comparison) {
    return compares_topic(comparison, "energy") || compares_topic(comparison, "cost");
}

static void check_scope(struct pair *pair) {
    const char *ours = pair->arm->scope, *theirs = pair->baseline->scope;
    bool differs = (ours || theirs) && !string_equal(pair->arm->measured, pair->baseline->measured);
    if (string_equal(ours, theirs) && pair->arm->scope_label && pair->baseline->scope_label) {
        ours = pair->arm->scope_label;
        theirs = pair->baseline->scope_label;
    }
    if (differs && compares_energy(pair->comparison))
        add_difference(pair, "%s against %s", ours ? ours : "none", theirs ? theirs : "none");
}

static void check_memory_scope(struct pair *pair) {
    bool ours = pair->arm->counts_shared_pages_twice;
    if (ours != pair->baseline->counts_shared_pages_twice &&
        compares_topic(pair->comparison, "memory"))
        add_difference(pair, "%s", (ours ? pair->arm : pair->baseline)->short_name);
}

static void add_percentages(struct text *seen, struct range pct) {
    if (round(pct.min) < round(pct.max))
        text_addf(seen, "%.0f to ", pct.min);
    text_addf(seen, "%.0f%%", pct.max);
}

// One cold run is enough, and the first run of a sweep often is one.
static void check_cache(struct pair *pair) {
    struct range ours = pair->arm->conditions[CONDITION_CACHED_PCT];
    struct range theirs = pair->baseline->conditions[CONDITION_CACHED_PCT];
    if (fmax(fabs(ours.min - theirs.min), fabs(ours.median - theirs.median)) >= CACHED_POINTS) {
        add_percentages(&pair->seen, ours);
        text_add(&pair->seen, " against ");
        add_percentages(&pair->seen, theirs);
    }
}

static void compare_medians(struct pair *pair, enum condition condition, double least, int decimals,
                            const char *unit) {
    double ours = pair->arm->conditions[condition].median;
    double theirs = pair->baseline->conditions[condition].median;
    if (fabs(ours - theirs) >= least)
        add_difference(pair, "%.*f%s against %.*f%s", decimals, ours, unit, decimals, theirs, unit);
}

static void check_temperature(struct pair *pair) {
    compare_medians(pair, CONDITION_START_C, START_C, 0, " °C");
}

static void check_accuracy(struct pair *pair) {
    compare_medians(pair, CONDITION_RIGHT_PCT, ANSWER_POINTS, 1, "%");
}

static void check_failures(struct pair *pair) {
    compare_medians(pair, CONDITION_FAILED_PCT, ANSWER_POINTS, 1, "%");
}

static void compare_facts(struct pair *pair, enum facts facts) {
    json_t *all = json_object(), *value;
    for (size_t i = 0; i < pair->baseline->runs.count; i++)
        json_object_update(all, pair->baseline->runs.items[i].facts[facts]);
    for (size_t i = 0; i < pair->arm->runs.count; i++)
        json_object_update(all, pair->arm->runs.items[i].facts[facts]);

    const char *key;
    json_object_foreach (all, key, value) {
        char *ours = arm_list_fact(pair->arm, facts, key);
        char *theirs = arm_list_fact(pair->baseline, facts, key);
        bool is_intended = facts == FACTS_LOAD && load_differs_by_design(pair->arm, key);
        bool is_unknown =
            facts == FACTS_ENGINE && (string_equal(ours, "none") || string_equal(theirs, "none"));
        if (!is_intended && !is_unknown && !string_equal(ours, theirs))
            add_difference(pair, "%s: %s against %s", key, ours, theirs);
        free(ours);
        free(theirs);
    }
    json_decref(all);
}

static void compare_top_clocks(struct pair *pair, enum condition condition, const char *device) {
    double ours_mhz = pair->arm->conditions[condition].median;
    double theirs_mhz = pair->baseline->conditions[condition].median;
    if (differ_by(ours_mhz, theirs_mhz, CLOCK_SHARE))
        add_difference(pair, "highest %s clock: %.0f MHz against %.0f MHz", device, ours_mhz,
                       theirs_mhz);
}

static void check_clocks(struct pair *pair) {
    compare_facts(pair, FACTS_CLOCKS);
    compare_top_clocks(pair, CONDITION_CPU_MHZ, "CPU");
    compare_top_clocks(pair, CONDITION_GPU_MHZ, "GPU");
}

static void check_run_tokens(struct pair *pair) {
    if (!pair->arm->runs.items->is_soak)
        work_list_tokens(pair->comparison, pair->arm, &pair->seen);
}

static void check_soak_tokens(struct pair *pair) {
    if (pair->arm->runs.items->is_soak)
        work_list_tokens(pair->comparison, pair->arm, &pair->seen);
}

static void check_machine(struct pair *pair) {
    compare_facts(pair, FACTS_MACHINE);
}

static void check_engine(struct pair *pair) {
    compare_facts(pair, FACTS_ENGINE);
}

static void check_load(struct pair *pair) {
    if (pair->arm->runs.items->is_soak && pair->baseline->runs.items->is_soak)
        compare_facts(pair, FACTS_LOAD);
}

static void check_soak_plan(struct pair *pair) {
    compare_facts(pair, FACTS_SOAK);

    double our_price = pair->arm->conditions[CONDITION_PRICE].median;
    double their_price = pair->baseline->conditions[CONDITION_PRICE].median;
    if (differ_by(our_price, their_price, 0) && compares_topic(pair->comparison, "cost"))
        add_difference(pair, "--price: %g against %g", our_price, their_price);

    if (pair->arm->differs.prompts)
        add_difference(pair, "other prompts were asked");
    else if (pair->arm->differs.scored && compares_topic(pair->comparison, "accuracy"))
        add_difference(pair, "scored answers: %.0f against %.0f",
                       pair->arm->conditions[CONDITION_SCORED_ANSWERS].median,
                       pair->baseline->conditions[CONDITION_SCORED_ANSWERS].median);
}

static size_t count_throttled(const struct arm *arm) {
    size_t count = 0;
    for (size_t i = 0; i < arm->runs.count; i++)
        count += arm->runs.items[i].was_throttled;
    return count;
}

static void check_throttling(struct pair *pair) {
    size_t ours = count_throttled(pair->arm), theirs = count_throttled(pair->baseline);
    if ((ours > 0) != (theirs > 0))
        add_difference(pair, "%zu of %zu runs against %zu of %zu", ours, pair->arm->runs.count,
                       theirs, pair->baseline->runs.count);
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

static void check_order(struct pair *pair) {
    if (pair->arm->runs.count < 2 || pair->baseline->runs.count < 2)
        return;

    if (ran_wholly_before(pair->baseline, pair->arm))
        add_difference(pair, "all after the baseline's");
    else if (ran_wholly_before(pair->arm, pair->baseline))
        add_difference(pair, "all before the baseline's");
}

static const struct {
    enum warning_kind kind;
    void (*check)(struct pair *pair);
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
    {WARNING_ENGINE, check_engine, "The engine differs from the baseline's",
     "So the figures compare that too."},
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
    {WARNING_OTHER_LOAD, check_load, "The load on the server differs from the baseline's",
     "So the ratios compare the loads too. If that is what you want, vary the option with "
     "`infermeter sweep -L`, or put its value in a --label and compare with --by."},
    {WARNING_TOKEN_COUNTS, check_run_tokens, "The number of tokens differs from the baseline's",
     "Figures that depend on it have no ratio. Give both sides the same prompt, and make them "
     "generate the same number of tokens."},
    {WARNING_TOKEN_COUNTS, check_soak_tokens,
     "The average number of tokens in a request differs from the baseline's",
     "Figures that depend on it have no ratio. To get answers of one length from a server, give "
     "--output-tokens, or set --max-tokens so low that every answer reaches it."},
    {WARNING_SOAK_PLAN, check_soak_plan, "The soak differs from the baseline's",
     "Speed depends on the prompts, and on how long the machine had to heat up. Give both sides "
     "the same --data, --seed and --requests."},
    {WARNING_ACCURACY, check_accuracy, "The share of right answers differs from the baseline's",
     "Weigh any gain in speed against that."},
    {WARNING_FAILED_REQUESTS, check_failures,
     "The share of failed requests differs from the baseline's",
     "So the figures for a whole request have no ratio."},
    {WARNING_NOT_INTERLEAVED, check_order, "The runs did not take turns",
     "So any change in the machine between the two sides counts as a difference. `infermeter "
     "sweep` runs them in turns."},
};

// Takes over the finding.
static void add_unfairness(struct arm *arm, enum warning_kind kind, char *finding,
                           const char *advice) {
    ARRAY_PUSH(&arm->unfair, (struct unfairness){kind, finding, advice});
}

static bool ran_alike(const struct compared_run *a, const struct compared_run *b) {
    bool is_same = a->command.count == b->command.count;
    for (size_t i = 0; is_same && i < a->command.count; i++) {
        // A bench gives its server a new port each time, which changes no result.
        bool is_port = i > 0 && string_equal(a->command.items[i - 1], "--port");
        is_same = is_port || string_equal(a->command.items[i], b->command.items[i]);
    }

    json_t *a_load = a->facts[FACTS_LOAD], *b_load = b->facts[FACTS_LOAD];
    return is_same && (a_load == b_load || json_equal(a_load, b_load)) &&
           (a->environment == b->environment || json_equal(a->environment, b->environment));
}

// The runs of one arm are taken for repeats of each other.
static void check_repeats(const struct comparison *comparison, struct arm *arm) {
    const struct compared_run *runs = arm->runs.items, *odd_command = NULL, *odd_scope = NULL;
    for (size_t i = arm->runs.count; i-- > 0;) {
        if (!ran_alike(&runs[i], runs))
            odd_command = &runs[i];
        if (runs[i].scope && !string_equal(runs[i].scope, arm->scope))
            odd_scope = &runs[i];
    }

    if (odd_command)
        add_unfairness(arm, WARNING_MIXED_RUNS,
                       string_format("Its runs count as repeats, but %s had another command, "
                                     "environment or load than %s.",
                                     odd_command->folder, runs->folder),
                       "Give each setting a folder of its own, or group them with --by.");
    if (odd_scope && compares_energy(comparison))
        add_unfairness(
            arm, WARNING_MIXED_SCOPE,
            string_format("Most of its runs measured the energy of %s, but %s measured %s.",
                          arm->scope, odd_scope->folder, odd_scope->scope),
            "The energy of that run is not counted.");
}

void fairness_check(const struct comparison *comparison, struct arm *arm) {
    check_repeats(comparison, arm);
    if (arm == arm->baseline || arm->runs.count == 0 || arm->baseline->runs.count == 0)
        return;

    for (size_t i = 0; i < COUNT_OF(CHECKS); i++) {
        struct pair pair = {comparison, arm, arm->baseline};
        CHECKS[i].check(&pair);
        if (pair.seen.length)
            add_unfairness(arm, CHECKS[i].kind,
                           string_format("%s (%s).", CHECKS[i].finding, pair.seen.data),
                           CHECKS[i].advice);
        free(pair.seen.data);
    }
}

void fairness_list_codes(struct strings *codes) {
    for (size_t i = 0; i < COUNT_OF(CHECKS); i++)
        strings_add_once(codes, WARNINGS[CHECKS[i].kind].code);
    strings_add(codes, WARNINGS[WARNING_MIXED_RUNS].code);
    strings_add(codes, WARNINGS[WARNING_MIXED_SCOPE].code);
}
