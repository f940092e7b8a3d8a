// A tuning: a search among llama-server's settings, in which each trial is a short bench.
#pragma once

#include "bench/model.h"
#include "session/plan.h"
#include "session/tasks.h"
#include "tune/knobs.h"

// One run of infermeter that a tuning needs.
struct tune_run {
    enum run_kind {
        RUN_REFERENCE, // a bench with `test` that also records the default's predictions
        RUN_TEST,      // a bench with `test` alone
        RUN_ANSWERS,   // a bench that compares its predictions with those in `reference`
        RUN_QUESTION,  // llama-server with `flags` and no model, for what it prints
    } kind;
    const char *folder, *model, *test, *reference;
    int64_t duration_ns;
    const struct strings *flags;
};

// It only borrows what it points to.
struct tune_plan {
    struct session_plan session; // for its folder, its environment and whether it is quiet
    const struct bench_model *model;
    const char *program;         // llama-server
    const struct strings *flags; // the user's, which every trial gets

    enum tune_goal goal;
    int64_t duration_ns;
    double least_agreement_pct, most_kl_divergence;

    // Adds the run's words, from the subcommand on. That takes the names of options.
    void (*spell_run)(const void *context, const struct tune_run *run, struct strings *words);
    const void *context;
};

#define TUNE_DEFAULTS                                                                              \
    .session = {SESSION_DEFAULTS}, .program = "llama-server", .duration_ns = 600 * SECOND,         \
    .least_agreement_pct = 90, .most_kl_divergence = 0.02

// By enum tune_goal, up to a NULL.
extern const char *const TUNE_GOALS[];

// Prints the command to use on stdout, and all else on stderr. Returns the exit code.
int tune_run(const struct tune_plan *plan);

// Whether the folder is a tuning's, which only tune_report can report.
bool tune_is_in(const char *folder);
int tune_report(const struct report_plan *plan);
