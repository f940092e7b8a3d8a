// What a sweep is to run: every combination of its lists, once in each round.
#pragma once

#include <stdint.h>

#include "base/json.h"

struct sweep_list {
    struct strings values;
    struct strings shown; // the same, with secrets masked
};

struct sweep_plan {
    struct strings names;
    struct sweep_list *lists; // one for each name
    size_t arm_count, rounds;
    uint64_t seed;
    struct strings command;       // from `run` or `soak` on, with its placeholders
    struct strings shown_command; // with secrets masked
};

// `pairs` holds a name, then its values as typed. Free the plan whatever this returns.
bool plan_make(const struct strings *pairs, const struct strings *command, double rounds,
               double seed, struct sweep_plan *plan, struct error *error);
// The command with the arm's values put in.
void plan_arm_command(const struct sweep_plan *plan, size_t arm, struct strings *command);
// {NAME: value}, as shown.
json_t *plan_arm_values(const struct sweep_plan *plan, size_t arm);
// "threads=4 batch=512", or "" without lists. The caller frees these two.
char *arm_name_of(json_t *values);
char *plan_arm_name(const struct sweep_plan *plan, size_t arm);
// Within the sweep's folder. Rounds count from 1. The caller frees it.
char *plan_run_folder(const struct sweep_plan *plan, size_t arm, size_t round);
// The arm of each run, round after round. The caller frees it.
size_t *plan_order(size_t arm_count, size_t rounds, uint64_t seed);
void plan_free(struct sweep_plan *plan);
