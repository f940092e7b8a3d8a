// A sweep runs every combination of its lists once in each round, and then compares them.
#pragma once

#include "bench/plan.h"
#include "compare/comparison.h"
#include "compare/ledger.h"

struct model_run {
    const char *model;
    bool is_first;         // of its model, so it measures the quality
    const char *reference; // the folder of the first run that succeeded, or NULL
    // The lengths of that run's two tests, which every later run has too; 0 for none.
    double prefill_tokens, decode_tokens;
};

// Makes a sweep a bench of several models. Its one list is then `model`, and its command is only
// shown.
struct sweep_models {
    const struct strings *typed;
    struct bench_plan *bench;
    void (*spell_run)(const void *context, const struct model_run *run, struct strings *command);
    const void *context;
};

struct sweep_plan {
    struct strings command; // from `run` or `soak` on, with its placeholders; borrowed
    double rounds, seed;
    const char *folder, *format;
    bool resumes, is_quiet;
    const struct sweep_models *models; // or NULL
    struct compare_plan comparison;    // without its folders
    // These know the table of options: see cli/command_line.h.
    void (*mask_line)(const struct strings *words, struct strings *found, struct strings *masked);
    void (*redact_line)(struct strings *words, const json_t *lists);

    json_t *lists; // the values by name, byte for byte
    size_t arm_count;
    // In these, secrets are masked.
    json_t *shown_lists, *arms;
    struct strings shown_command;
};

// `pairs` holds a name, then its values as typed. Free the plan whatever this returns.
bool sweep_set_lists(struct sweep_plan *plan, const struct strings *pairs, struct error *error);
// In place of that. No model may be named twice.
void sweep_set_models(struct sweep_plan *plan, const struct sweep_models *models);
// Among which a model's time is shared.
double models_rounds(const struct bench_plan *bench);
// Sets the rest of the plan.
void sweep_make_arms(struct sweep_plan *plan);
// Refuses a comparison that could not be made at the end.
bool sweep_check_comparison(const struct sweep_plan *plan, struct error *error);
// Adds the command with the arm's values put in.
void sweep_arm_command(const struct sweep_plan *plan, size_t arm, struct strings *command);
// The arm of each run, round after round. The caller frees it.
size_t *sweep_order(size_t arm_count, size_t rounds, uint64_t seed);
// Makes the runs, then saves and prints their comparison. Returns the exit code.
int sweep_run(const struct sweep_plan *plan);
void sweep_plan_free(struct sweep_plan *plan);

// The rest is for the files of this folder.

// A sweep under way. Nothing in its folder is ever deleted but our own scratch files.
struct sweep {
    const struct sweep_plan *plan;
    struct ledger ledger;
    size_t resumed_attempts; // those of the ledger that an earlier command made
    // An empty file that is locked. The run inherits it as its input, so that no sweep resumes
    // beside a run that outlived the last one.
    int lock_fd;
    int log_fd; // the stderr of the current run; the file has no name, since it may hold a key
};

// Sets the plan's shown lists and command.
void secrets_mask_plan(struct sweep_plan *plan);

// Takes the folder, new or to resume. Under sudo, the caller of these three has borrowed the user's
// identity. Close the folder whatever this returns.
bool folder_open(struct sweep *sweep, struct error *error);
// Moves whatever lies in the place of this run to interrupted/.
bool folder_make_room(struct sweep *sweep, const char *run_folder, struct error *error);
void folder_close(struct sweep *sweep);

// Renames the arms of an order, so that the first round is as the models were typed.
void models_put_first_as_typed(const struct sweep_plan *plan, size_t *order);
void models_spell_run(const struct sweep *sweep, size_t arm, struct strings *command);
// The name of the reference model's arm, or NULL. The caller frees it.
char *models_baseline(const struct sweep *sweep);
// These two are false for any other sweep.
bool models_is_first_run(const struct sweep *sweep, const struct attempt *attempt);
bool models_has_given_up(const struct sweep *sweep, size_t arm);

// False when it could not go on, or was interrupted. Failed runs are only counted.
bool rounds_run(struct sweep *sweep, struct error *error);

// For the ledger's last attempt, which has run for `elapsed_s`. A terminal gets one line that
// changes, and a log gets a line at 0 s.
void progress_show(const struct sweep *sweep, double elapsed_s);
void progress_clear(void);
