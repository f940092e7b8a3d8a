#include "compare/run.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "compare/conditions.h"

static struct shown show_ms(double ms) {
    return show_seconds(ms / 1e3);
}

static struct shown show_pct(double pct) {
    struct shown shown = {""};
    if (!isnan(pct))
        snprintf(shown.text, sizeof shown.text, "%.1f%%", pct);
    return shown;
}

const struct metric METRICS[] = {
    [METRIC_SPEED] = {"tokens_per_s", "speed", "Speed in tokens per second", show_number, true,
                      "faster", "slower"},
    [METRIC_REQUEST_RATE] = {"requests_per_s", "speed", "Speed in requests per second", show_number,
                             true, "more requests/s", "fewer requests/s"},
    [METRIC_MEDIAN_LATENCY] = {"latency_p50_ms", "latency", "Median latency", show_ms, false,
                               "higher latency", "lower latency"},
    [METRIC_TAIL_LATENCY] = {"latency_p95_ms", "latency", "Latency at the 95th percentile", show_ms,
                             false, "higher p95", "lower p95"},
    [METRIC_FIRST_TOKEN] = {"ttft_p50_ms", "latency", "Median time to the first token (TTFT)",
                            show_ms, false, "higher TTFT", "lower TTFT"},
    [METRIC_TOKEN_ENERGY] = {"j_per_token", "energy", "Energy in joules per token", show_number,
                             false, "more J/token", "less J/token"},
    [METRIC_REQUEST_ENERGY] = {"j_per_request", "energy", "Energy in joules per request",
                               show_number, false, "more J/request", "less J/request"},
    [METRIC_ENERGY] = {"energy_j", "energy", "Energy", show_joules, false, "more energy",
                       "less energy"},
    [METRIC_TIME] = {"duration_s", "time", "Time", show_seconds, false, "more time", "less time",
                     0.001},
    // The kernel counts resident pages in batches.
    [METRIC_MEMORY] = {"peak_rss_bytes", "memory", "Peak memory", show_bytes, false, "more memory",
                       "less memory", MIB},
    [METRIC_GPU_MEMORY] = {"peak_gpu_memory_bytes", "memory", "Peak GPU memory", show_bytes, false,
                           "more GPU memory", "less GPU memory", 2 * MIB},
    [METRIC_ACCURACY] = {"accuracy_pct", "accuracy", "Exact answers", show_pct, true,
                         "more exact answers", "fewer exact answers", .is_share = true},
    [METRIC_ACTION_ACCURACY] = {"action_accuracy_pct", "accuracy", "Answers with the right action",
                                show_pct, true, "more right actions", "fewer right actions",
                                .is_share = true},
};

bool metric_is_energy(enum metric_id metric) {
    return string_equal(METRICS[metric].topic, "energy");
}

bool metric_is_memory(enum metric_id metric) {
    return string_equal(METRICS[metric].topic, "memory");
}

// What the figures of one phase share.
struct origin {
    struct compared_run *run;
    const char *phase;
    enum phase_role role;
    double tokens, span_tokens;
    unsigned doubts;
};

// Only a share can be compared at zero.
static void add(struct origin origin, enum metric_id metric, enum basis basis, double value) {
    unsigned harmless = 0;
    for (enum warning_kind caveat = 0; caveat < CAVEAT_COUNT; caveat++)
        harmless |= caveat_is_of_energy(caveat) && !metric_is_energy(metric) ? DOUBT(caveat) : 0;
    if (isfinite(value) && (value > 0 || METRICS[metric].is_share))
        ARRAY_PUSH(&origin.run->figures,
                   (struct run_figure){string_copy(origin.phase), metric, value, origin.role, basis,
                                       origin.tokens, origin.span_tokens,
                                       origin.doubts & ~harmless});
}

static unsigned doubts_of(const struct summary *summary, const struct phase *phase) {
    unsigned doubts = 0;
    for (enum warning_kind caveat = 0; caveat < CAVEAT_COUNT; caveat++)
        doubts |= caveat_applies(summary, phase, caveat) ? DOUBT(caveat) : 0;
    return doubts;
}

static void measure_memory(const struct summary *summary, const struct phase *phase,
                           struct compared_run *run) {
    const struct figures *figures = &phase->figures;
    const struct origin origin = {run, phase->name, phase->role, NAN, NAN};
    double high_water_bytes = phase == &summary->total ? figures->rss_high_water_bytes : NAN;
    add(origin, METRIC_MEMORY, BASIS_NONE, fmax(figures->peak_rss_bytes, high_water_bytes));
    add(origin, METRIC_GPU_MEMORY, BASIS_NONE, figures->peak_gpu_memory_bytes);
}

static struct origin origin_of(const struct summary *summary, const struct phase *phase,
                               struct compared_run *run) {
    const struct soak *soak = summary->soak;
    struct origin origin = {run, phase->name, phase->role, .doubts = doubts_of(summary, phase)};
    if (soak) {
        origin.tokens = phase->figures.tokens / (double)(soak->whole.count - soak->whole.failed);
        origin.span_tokens = origin.tokens;
    } else {
        origin.tokens = phase->figures.tokens;
        origin.span_tokens = origin.tokens / fmax(1, (double)phase->spans.count);
    }
    return origin;
}

// A phase that counts tokens is judged by the token, any other as a whole. But a soak lasts as
// long as it was told to, so its time and joules say nothing.
static void measure_phase(const struct summary *summary, const struct phase *phase,
                          struct compared_run *run) {
    const struct figures *figures = &phase->figures;
    bool is_total = phase->role == ROLE_TOTAL;
    struct origin origin = origin_of(summary, phase, run);

    if (figures->tokens_per_s > 0 && !(summary->soak && is_total)) {
        enum basis basis = is_total && summary->phases.count ? BASIS_ALL_TOKENS : BASIS_OWN_TOKENS;
        add(origin, METRIC_SPEED, basis, figures->tokens_per_s);
        add(origin, METRIC_TOKEN_ENERGY, basis, figures->j_per_token);
    } else if (!summary->soak || phase->role == ROLE_LOAD) {
        // A benchmark warms up with its own cases, and fills their contexts.
        bool follows_cases = is_total || phase->role == ROLE_WARMUP || phase->role == ROLE_OVERHEAD;
        enum basis basis = follows_cases ? BASIS_ALL_TOKENS : BASIS_NONE;
        add(origin, METRIC_TIME, basis, figures->duration_s);
        if (is_total && summary->scope_did_work)
            add(origin, METRIC_ENERGY, basis, figures->energy_j);
    }
    measure_memory(summary, phase, run);
}

// The scraps between phases, and a soak's mishaps, are not the same work on both sides.
static bool is_comparable(const struct summary *summary, enum phase_role role) {
    return role != ROLE_OTHER && !(summary->soak && (role == ROLE_WARMUP || role == ROLE_OVERHEAD));
}

static void measure_soak(const struct summary *summary, struct compared_run *run) {
    const struct soak *soak = summary->soak;
    struct origin origin = {run, "requests", ROLE_REQUEST, NAN, NAN};
    add(origin, METRIC_ACCURACY, BASIS_SCORED, soak->accuracy.exact.pct);
    add(origin, METRIC_ACTION_ACCURACY, BASIS_SCORED, soak->accuracy.action.pct);

    origin.doubts = doubts_of(summary, &summary->total);
    add(origin, METRIC_REQUEST_RATE, BASIS_REQUESTS, soak->whole.requests_per_s);
    add(origin, METRIC_MEDIAN_LATENCY, BASIS_REQUESTS, soak->whole.latency_ms.p50);
    add(origin, METRIC_TAIL_LATENCY, BASIS_REQUESTS, soak->whole.latency_ms.p95);
    add(origin, METRIC_FIRST_TOKEN, BASIS_PROMPTS, soak->ttft_ms.p50);
    add(origin, METRIC_REQUEST_ENERGY, BASIS_REQUESTS, soak->whole.j_per_request);
}

// A worker's own phase of this name keeps it.
static const char *sustained_name(const struct summary *summary) {
    for (size_t i = 0; i < summary->phases.count; i++)
        if (string_equal(summary->phases.items[i].name, "sustained"))
            return "soak=sustained";
    return "sustained";
}

static void measure_sustained(const struct summary *summary, struct compared_run *run) {
    const struct soak *soak = summary->soak;
    double tokens = run->conditions.answer_tokens;
    struct origin origin = {run,          sustained_name(summary),
                            ROLE_REQUEST, tokens,
                            tokens,       doubts_of(summary, &summary->total)};
    if (soak->sustained.trend == TREND_UNKNOWN)
        return;

    if (string_equal(soak->sustained.unit, "tokens/s")) {
        origin.doubts |= soak->tokens_are_inferred ? DOUBT(WARNING_INFERRED) : 0;
        add(origin, METRIC_SPEED, BASIS_OWN_TOKENS, soak->sustained.speed);
    } else {
        add(origin, METRIC_REQUEST_RATE, BASIS_REQUESTS, soak->sustained.speed);
    }
}

static void judge_ending(const struct summary *summary, struct compared_run *run) {
    const struct recording *recording = summary->recording;
    bool is_complete = recording_is_complete(recording);
    run->has_failed = is_complete && !recording_has_succeeded(recording);
    if (!is_complete)
        run->left_out = string_copy("its recording is incomplete");
    else if (warnings_have(&summary->warnings, WARNING_TIMED_OUT, "total"))
        run->left_out = string_copy("it timed out");
    else if (warnings_have(&summary->warnings, WARNING_WORK_LEFT_RUNNING, "total"))
        run->left_out = string_copy("its command exited while its work went on in the background");
    else if (run->has_failed && recording->exit_code > 0)
        run->left_out = string_format("it failed with exit code %.0f", recording->exit_code);
    else if (run->has_failed)
        run->left_out = string_copy("its command never started");
    else if (warnings_have(&summary->warnings, WARNING_GAP, "total"))
        run->left_out = string_copy("it was paused, or the machine slept");
}

static void name_scope(const struct summary *summary, struct compared_run *run) {
    for (size_t i = 0; i < summary->rails.count; i++)
        if (summary->rails.items[i].in_scope)
            strings_add(&run->rails, summary->rails.items[i].name);
    strings_sort_natural(&run->rails);
    run->scope = run->rails.count ? strings_join(&run->rails, " + ") : NULL;
    run->scope_label = string_copy(summary->scope_label);

    struct strings measured = {0};
    for (size_t i = 0; run->scope && i < summary->rails.count; i++) {
        const struct rail *rail = &summary->rails.items[i];
        if (rail->in_scope || (rail->was_wanted && rail_is_spare(rail)))
            strings_add(&measured, rail->name);
    }
    strings_sort_natural(&measured);
    run->measured = run->scope ? strings_join(&measured, " + ") : NULL;
    strings_free(&measured);
}

void compared_run_identify(const struct recording *recording, struct compared_run *run) {
    run->start_utc = string_copy(json_text_at(recording->run, "start_utc"));
    strings_add_all(&run->command, &recording->command);
    run->labels = json_incref(json_object_get(recording->run, "labels"));
    run->environment = json_incref(json_object_get(recording->run, "environment"));
    conditions_digest_prompts(recording, &run->prompts);
}

void compared_run_explain(const struct recording *recording, struct compared_run *run) {
    if (!run->has_failed || !recording->requests.stop_reason)
        return;
    char *longer = string_format("%s: %s", run->left_out, recording->requests.stop_reason);
    free(run->left_out);
    run->left_out = longer;
}

void compared_run_digest(const struct summary *summary, struct compared_run *run) {
    judge_ending(summary, run);
    compared_run_explain(summary->recording, run);
    if (run->left_out)
        return;
    name_scope(summary, run);
    conditions_read(summary, &run->conditions);
    for (size_t i = 0; i < summary->phases.count; i++)
        if (is_comparable(summary, summary->phases.items[i].role))
            measure_phase(summary, &summary->phases.items[i], run);
    measure_phase(summary, &summary->total, run);
    if (summary->soak) {
        measure_soak(summary, run);
        measure_sustained(summary, run);
    }
    for (size_t i = 0; i < summary->warnings.count; i++) {
        const struct warning *warning = &summary->warnings.items[i];
        warn(&run->warnings, warning->kind, warning->subject, "%s", warning->message);
    }
}

void compared_run_free(struct compared_run *run) {
    for (size_t i = 0; i < run->figures.count; i++)
        free(run->figures.items[i].phase);
    free(run->figures.items);
    free(run->prompts.items);
    free(run->folder);
    free(run->left_out);
    free(run->start_utc);
    free(run->repeat_command);
    strings_free(&run->rails);
    free(run->scope);
    free(run->measured);
    free(run->scope_label);
    strings_free(&run->command);
    json_decref(run->labels);
    json_decref(run->environment);
    json_decref(run->conditions.machine);
    json_decref(run->conditions.clocks);
    json_decref(run->conditions.soak_plan);
    warnings_free(&run->warnings);
}
