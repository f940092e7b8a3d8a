// One run, reduced to what a comparison needs, so that its recording can be freed.
#pragma once

#include "analysis/checks/caveats.h"
#include "base/units.h"

enum metric_id {
    METRIC_SPEED,
    METRIC_REQUEST_RATE,
    METRIC_MEDIAN_LATENCY,
    METRIC_TAIL_LATENCY,
    METRIC_FIRST_TOKEN,
    METRIC_TOKEN_ENERGY,
    METRIC_REQUEST_ENERGY,
    METRIC_ENERGY,
    METRIC_TIME,
    METRIC_MEMORY,
    METRIC_GPU_MEMORY,
    METRIC_ACCURACY,
    METRIC_ACTION_ACCURACY,
    METRIC_COUNT
};

struct metric {
    const char *key;   // with its unit, for programs
    const char *topic; // for --only, and in sentences
    const char *title;
    struct shown (*show)(double value);
    bool is_more_better;
    const char *more, *less; // as in "20% faster"
    double step;             // a difference below this is not resolved
    bool is_share;           // so it may be 0
};

extern const struct metric METRICS[METRIC_COUNT];

bool metric_is_energy(enum metric_id metric);
bool metric_is_memory(enum metric_id metric);

// The doubts that stay with a figure wherever it is shown.
#define DOUBT(caveat) (1U << (caveat))

// What must be alike on both sides for a figure to have a ratio.
enum basis {
    BASIS_NONE,
    BASIS_OWN_TOKENS, // roughly the length of its own phase: a figure for each token
    BASIS_ALL_TOKENS, // the tokens of every phase
    BASIS_PROMPTS,    // a soak's prompts
    BASIS_REQUESTS,   // those, the length of the answers, and the share that failed
    BASIS_SCORED,     // the prompts that were scored
};

struct run_figure {
    char *phase;
    enum metric_id metric;
    double value;
    enum phase_role role;
    enum basis basis;
    double tokens, span_tokens; // of its phase, and of a mean span; a soak's for each request
    unsigned doubts;
};

// What was to be the same on both sides.
struct conditions {
    json_t *machine, *clocks, *soak_plan; // objects of texts
    double cached_pct, start_c, cpu_mhz, gpu_mhz;
    double exact_pct, failed_pct, answer_tokens, scored_answers; // of a soak's answers
    bool is_soak, was_throttled;
    bool counts_shared_pages_twice;
};

// A number for the text of each prompt that a soak asked, in rising order.
struct prompt_digests {
    ARRAY_OF(uint64_t);
    double planned; // how many prompts its sets hold
};

struct compared_run {
    char *folder;
    size_t round;   // from 1 in a sweep, else 0
    char *left_out; // why it does not count, or NULL
    bool has_failed, was_interrupted;
    char *start_utc; // or NULL
    struct strings command;
    char *repeat_command; // with infermeter's own options, or NULL
    json_t *labels, *environment;
    struct strings rails;      // in scope
    char *scope, *scope_label; // NULL without energy; NULL for a whole scope
    char *measured;            // the scope with the GPUs that it did not use; ratios need the same
    struct conditions conditions;
    struct prompt_digests prompts;
    struct {
        ARRAY_OF(struct run_figure);
    } figures;
    struct warnings warnings;
};

// Takes what tells runs apart: the start, command, labels, environment and prompts.
void compared_run_identify(const struct recording *recording, struct compared_run *run);
// Takes the rest, or says why the run is left out.
void compared_run_digest(const struct summary *summary, struct compared_run *run);
// Adds to `left_out` why a soak ended early.
void compared_run_explain(const struct recording *recording, struct compared_run *run);
void compared_run_free(struct compared_run *run);
