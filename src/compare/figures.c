// Picks the figures of a run that are compared, from the tables of figures.
#include "analysis/figures.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "analysis/checks/caveats.h"
#include "compare/run.h"

// A summary has these for each set of prompts, and so not among the soak's own figures.
static const struct figure ACCURACY_FIGURES[] = {
    {"accuracy_pct", FIGURE_FIELD(struct accuracy, right.pct), UNIT_PERCENT, "Right answers",
     MORE_IS_BETTER,
     .compare = {.topic = "accuracy", .more = "more right answers", .less = "fewer right answers"}},
    {"action_accuracy_pct", FIGURE_FIELD(struct accuracy, action.pct), UNIT_PERCENT,
     "Answers with the right action", MORE_IS_BETTER,
     .compare = {.topic = "accuracy", .more = "more right actions", .less = "fewer right actions"}},
    {0}};

static const struct figure *const TABLES[] = {PHASE_FIGURES, SOAK_FIGURES, ACCURACY_FIGURES};

// A topic that is not listed comes last.
static const char *const TOPICS[] = {"speed", "latency", "energy", "cost", "time", "memory"};

const char *metric_key(const struct figure *metric) {
    return metric->compare.key ? metric->compare.key : metric->key;
}

bool metric_is(const struct figure *metric, const char *key) {
    return string_equal(metric_key(metric), key);
}

bool metric_has_topic(const struct figure *metric, const char *topic) {
    return string_equal(metric->compare.topic, topic);
}

struct shown metric_change(const struct figure *metric, bool has_risen) {
    const char *own = has_risen ? metric->compare.more : metric->compare.less;
    struct shown shown;
    if (own)
        snprintf(shown.text, sizeof shown.text, "%s", own);
    else
        snprintf(shown.text, sizeof shown.text, "%s %s", has_risen ? "more" : "less",
                 metric->label);
    return shown;
}

size_t metric_rank(const struct figure *metric) {
    enum { MOST_FIGURES = 1000 };
    size_t topic = 0;
    while (topic < COUNT_OF(TOPICS) && !metric_has_topic(metric, TOPICS[topic]))
        topic++;

    size_t rank = topic * MOST_FIGURES;
    for (size_t i = 0; i < COUNT_OF(TABLES); i++)
        for (const struct figure *figure = TABLES[i]; figure->key; figure++, rank++)
            if (figure->better != NOT_COMPARED && metric_is(figure, metric_key(metric)))
                return rank;
    return rank;
}

// `figure` holds what the figures of one phase share.
static void add(struct compared_run *run, struct run_figure figure, const struct figure *metric,
                enum basis basis, double value) {
    if (!isfinite(value))
        return;

    for (enum warning_kind caveat = 0; caveat < CAVEAT_COUNT; caveat++)
        if (caveat_is_of_energy(caveat) && !metric->is_energy)
            figure.caveats &= ~CAVEAT_BIT(caveat);
    if (metric_has_topic(metric, "memory") || metric_has_topic(metric, "accuracy"))
        figure.caveats = 0;

    figure.phase = string_copy(figure.phase);
    figure.metric = metric;
    figure.basis = basis;
    figure.value = value;
    ARRAY_PUSH(&run->figures, figure);
}

static unsigned caveats_of(const struct summary *summary, const struct phase *phase) {
    unsigned caveats = 0;
    for (enum warning_kind caveat = 0; caveat < CAVEAT_COUNT; caveat++)
        if (caveat_applies(summary, phase, caveat))
            caveats |= CAVEAT_BIT(caveat);
    return caveats;
}

static bool is_per_token(const struct figure *metric) {
    return metric->is_counted || strstr(metric->key, "token");
}

// A phase that counts tokens is compared by the token, and any other as a whole. But a soak lasts
// as long as it was told to, so its time and joules say nothing. False if the figure is not
// compared.
static bool find_basis(const struct summary *summary, const struct phase *phase,
                       const struct figure *metric, enum basis *basis) {
    bool is_total = phase->role == ROLE_TOTAL;
    bool has_tokens = phase->figures.tokens_per_s > 0 && !(summary->soak && is_total);
    *basis = BASIS_NONE;
    if (metric_has_topic(metric, "memory"))
        return true;

    if (is_per_token(metric)) {
        *basis = is_total && summary->phases.count ? BASIS_ALL_TOKENS : BASIS_OWN_TOKENS;
        return has_tokens;
    }
    if (has_tokens || ((summary->soak || summary->bench) && phase->role != ROLE_LOAD))
        return false;

    // A benchmark warms up with its own cases, and fills their contexts.
    if (is_total || phase->role == ROLE_WARMUP || phase->role == ROLE_OVERHEAD)
        *basis = BASIS_ALL_TOKENS;
    return !metric->is_energy || (is_total && summary->scope_did_work);
}

static void add_phase(struct compared_run *run, const struct summary *summary,
                      const struct phase *phase) {
    const struct soak *soak = summary->soak;
    struct run_figure shared = {phase->name, .role = phase->role,
                                .caveats = caveats_of(summary, phase)};
    if (soak) {
        shared.tokens = phase->figures.tokens / (double)(soak->whole.count - soak->whole.failed);
        shared.span_tokens = shared.tokens;
    } else if (summary->bench) { // a test's name gives its work, however long it was held
        shared.tokens = shared.span_tokens = NAN;
    } else {
        shared.tokens = phase->figures.tokens;
        shared.span_tokens = shared.tokens / fmax(1, (double)phase->spans.count);
    }

    for (const struct figure *metric = PHASE_FIGURES; metric->key; metric++) {
        enum basis basis;
        double value = figures_shown_value(phase, metric);
        if (metric->better != NOT_COMPARED && value > 0 &&
            find_basis(summary, phase, metric, &basis))
            add(run, shared, metric, basis, value);
    }
}

// The time between phases, and a soak's mishaps, are not the same work on both sides. Under load,
// the soak's own figures stand for its requests.
static bool is_comparable(const struct summary *summary, enum phase_role role) {
    const struct soak *soak = summary->soak;
    if (summary->bench && (role == ROLE_WARMUP || role == ROLE_OVERHEAD))
        return false;
    if (soak && soak->is_load)
        return role == ROLE_LOAD;
    return role != ROLE_OTHER && !(soak && (role == ROLE_WARMUP || role == ROLE_OVERHEAD));
}

static enum basis soak_basis(const struct figure *metric) {
    if (metric_has_topic(metric, "accuracy"))
        return BASIS_SCORED;
    if (string_starts(metric_key(metric), "ttft"))
        return BASIS_PROMPTS;
    return is_per_token(metric) ? BASIS_OWN_TOKENS : BASIS_REQUESTS;
}

static void add_soak_table(struct compared_run *run, struct run_figure shared,
                           const struct soak *soak, const struct figure *table,
                           const void *values) {
    for (const struct figure *metric = table; metric->key; metric++) {
        if (metric->better == NOT_COMPARED)
            continue;

        struct run_figure figure = shared;
        if (soak->tokens_are_inferred && is_per_token(metric))
            figure.caveats |= CAVEAT_BIT(WARNING_INFERRED);
        add(run, figure, metric, soak_basis(metric), figure_value(metric, values));
    }
}

// A worker's own phase of this name keeps it.
static const char *sustained_name(const struct summary *summary) {
    for (size_t i = 0; i < summary->phases.count; i++)
        if (string_equal(summary->phases.items[i].name, "sustained"))
            return "soak=sustained";
    return "sustained";
}

static void add_soak(struct compared_run *run, const struct summary *summary) {
    const struct soak *soak = summary->soak;
    double tokens = run->conditions[CONDITION_ANSWER_TOKENS];
    struct run_figure shared = {PHASE_REQUESTS, .role = ROLE_REQUEST, .tokens = tokens,
                                .span_tokens = tokens,
                                .caveats = caveats_of(summary, &summary->total)};
    add_soak_table(run, shared, soak, SOAK_FIGURES, soak);
    add_soak_table(run, shared, soak, ACCURACY_FIGURES, &soak->accuracy);
    if (soak->sustained.trend == TREND_UNKNOWN || soak->sustained.is_per_answer)
        return;

    bool counts_tokens = string_equal(soak->sustained.unit, "tokens/s");
    const struct figure *speed =
        figure_find(SOAK_FIGURES, counts_tokens ? "tokens_per_s" : "requests_per_s");
    shared.phase = sustained_name(summary);
    if (counts_tokens && soak->tokens_are_inferred)
        shared.caveats |= CAVEAT_BIT(WARNING_INFERRED);
    add(run, shared, speed, soak_basis(speed), soak->sustained.speed);
}

static void add_bench(struct compared_run *run, const struct summary *summary) {
    const struct phase *prefill = summary->bench->prefill.phase;
    if (prefill)
        add(run,
            (struct run_figure){prefill->name, .role = prefill->role, .tokens = NAN,
                                .span_tokens = NAN, .caveats = caveats_of(summary, prefill)},
            figure_find(SOAK_FIGURES, "ttft_ms.p50"), BASIS_NONE, summary->bench->ttft_ms);
}

void run_score_tasks(struct compared_run *run, size_t count) {
    double right = 0;
    run->grades.count = count;
    for (size_t i = 0; i < count; i++)
        right += run->grades.items[i].is_right;

    add(run,
        (struct run_figure){PHASE_TASKS, .role = ROLE_OVERHEAD, .tokens = NAN, .span_tokens = NAN},
        ACCURACY_FIGURES, BASIS_NONE, 100 * right / (double)count);
}

void run_read_figures(struct compared_run *run, const struct summary *summary) {
    for (size_t i = 0; i < summary->phases.count; i++)
        if (is_comparable(summary, summary->phases.items[i].role))
            add_phase(run, summary, &summary->phases.items[i]);
    add_phase(run, summary, &summary->total);

    if (summary->soak)
        add_soak(run, summary);
    if (summary->bench)
        add_bench(run, summary);
}
