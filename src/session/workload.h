// The command that was given, made ready to start. A soak of a running server has none.
#pragma once

#include "cli/command.h"
#include "engines/live.h"

struct workload {
    char *program_path;
    char *engine_path, *engine_version; // NULL where unknown
    struct strings arguments, added_arguments, environment;
    struct strings model_paths;
    struct live_rules live;
};

// Returns 0, or the exit code for the error. Free the workload either way.
int workload_prepare(const struct arguments *arguments, struct workload *workload,
                     struct error *error);
void workload_free(struct workload *workload);
