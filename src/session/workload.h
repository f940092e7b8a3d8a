// The plan's command, made ready to start: its program, arguments, environment and model files.
#pragma once

#include "engines/live.h"
#include "session/plan.h"

struct workload {
    char *program_path;                 // NULL if the plan has no command
    char *engine_path, *engine_version; // NULL where unknown
    struct strings arguments, added_arguments, environment;
    struct strings set_variables; // those that the plan sets, from its files too
    struct strings model_paths;
    struct live_rules live;
};

// Returns 0, or the exit code for the error. Free the workload either way.
int workload_prepare(const struct session_plan *plan, struct workload *workload,
                     struct error *error);
void workload_free(struct workload *workload);

// Its steps in other files. The first sets `environment` and `set_variables`.
bool environment_make(const struct session_plan *plan, struct workload *workload,
                      struct error *error);
// Runs the plan's check command, if it has one, and judges the result.
bool check_run(const struct session_plan *plan, const struct strings *environment,
               struct error *error);

// Whether an entry of `list`, from `first` on, is about the same variable as `pair`.
bool variable_is_listed(const char *pair, const struct strings *list, size_t first);
