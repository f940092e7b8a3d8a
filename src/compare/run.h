// One run, reduced to what a comparison needs, so that its recording can be freed.
#pragma once

#include "analysis/figure_table.h"
#include "analysis/summary.h"
#include "redact/redact.h"

// The phase that a soak's figures for whole requests are listed under.
#define PHASE_REQUESTS "requests"

// The same for the accuracy on a bench's tasks.
#define PHASE_TASKS "tasks"

#define CAVEAT_BIT(kind) (1U << (kind))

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
    const char *phase; // owned by the run
    const struct figure *metric;
    double value;
    enum phase_role role;
    enum basis basis;
    double tokens, span_tokens; // of its phase, and of a mean span; a soak's for each request
    unsigned caveats;
};

// What should be the same on both sides, as numbers and as groups of texts.
enum condition {
    CONDITION_CACHED_PCT,
    CONDITION_START_C,
    CONDITION_CPU_MHZ,
    CONDITION_GPU_MHZ,
    CONDITION_RIGHT_PCT,
    CONDITION_FAILED_PCT,
    CONDITION_ANSWER_TOKENS,
    CONDITION_SCORED_ANSWERS,
    CONDITION_PRICE,
    CONDITION_SIZE_BYTES,
    CONDITION_COUNT
};
enum facts { FACTS_MACHINE, FACTS_CLOCKS, FACTS_SOAK, FACTS_LOAD, FACTS_ENGINE, FACTS_COUNT };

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

    double conditions[CONDITION_COUNT];
    json_t *facts[FACTS_COUNT]; // objects of texts; those of the load are keyed by their options
    bool is_soak, is_bench, is_under_load, was_throttled, counts_shared_pages_twice;
    struct prompt_hashes {
        ARRAY_OF(uint64_t); // in rising order
        double planned;     // how many prompts the soak's sets hold
    } prompts;

    struct grades grades, action_grades;
    struct agreement agreement; // which is known only if the id is not empty
    char reference_id[sizeof((struct quality *)0)->reference_id];
    bool is_reference;
    char *quality_gap; // "no accuracy, because ...", or NULL

    struct {
        ARRAY_OF(struct run_figure);
    } figures;
    struct warnings warnings;
};

// Reads the run's folder, or sets `left_out`. `redaction` is NULL to keep every text.
void run_read(struct compared_run *run, const struct settings *changes,
              struct redaction *redaction);
void run_free(struct compared_run *run);

// The steps of run_read.
void run_hash_prompts(struct compared_run *run, const struct recording *recording);
void run_read_conditions(struct compared_run *run, const struct summary *summary);
void run_read_figures(struct compared_run *run, const struct summary *summary);
// Keeps so many of a bench's first tasks, and adds the accuracy on those to its figures.
void run_score_tasks(struct compared_run *run, size_t count);

// The metrics are the compared rows of the tables of figures. Rows with one key are one metric.
const char *metric_key(const struct figure *metric);
bool metric_is(const struct figure *metric, const char *key);
bool metric_has_topic(const struct figure *metric, const char *topic);
// What follows "20%" when the figure has risen or fallen, such as "faster" or "less energy".
struct shown metric_change(const struct figure *metric, bool has_risen);
// Its place in a comparison's order.
size_t metric_rank(const struct figure *metric);
