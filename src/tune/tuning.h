// A tuning under way, for the files of this folder.
#pragma once

#include "analysis/summary.h"
#include "draw/style.h"
#include "session/workload.h"
#include "tune/plan.h"

#define FILE_TUNE "tune.json"

struct tuning {
    const struct tune_plan *plan;
    char *folder;
    int log_fd; // the stderr of the current run; the file has no name, since it may hold a key
    int64_t began_ns, end_ns;
    json_t *record;     // becomes tune.json
    struct error error; // if it has a message, the tuning cannot go on

    struct workload workload;
    struct strings flags; // that all trials share
    struct knob_facts facts;
    struct knobs knobs;

    char *model; // as the trials name it
    char *test;
    int64_t test_ns;
    char *reference;             // the folder with the default's predictions
    double reference_s, trial_s; // the longest that the default took for each; 0 before that
};

// In trials.c. A `context` is the tuning.

// It is 0 after a signal or an error too.
double trials_left_s(void *context);
// Runs the default, which shows whether the model loads at all. It sets the tuning's `model`,
// `reference` and some of its facts, and returns the speed. NaN comes with an error or a stop.
double trials_begin(struct tuning *tuning);
// What llama-server prints for this flag. The caller frees it.
char *trials_ask(struct tuning *tuning, const char *flag);
// As a search_plan's.
double trials_measure(void *context, struct setting setting, enum stage stage);
enum answers trials_check(void *context, struct setting setting);
// Writes tune.json.
void trials_save(struct tuning *tuning);

// In report.c. These read a record as tune.json has it.

extern const char *const VERDICT_NAMES[];
// The result of one trial, in a few words.
void tune_describe_trial(const json_t *record, const json_t *trial, struct text *out);
void tune_write(const json_t *record, struct style style, struct text *out);
