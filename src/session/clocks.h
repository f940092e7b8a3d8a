// --lock-clocks, as a run goes through it. Each step does nothing without the option.
#pragma once

#include "cli/command.h"
#include "control/guardian.h"

struct clocks {
    const struct arguments *arguments;
    struct guardian guardian;
    char *holder;
    char *inherited; // a sentence about a lock that is not ours, or NULL
};

// Before root is given up. It also points out a leftover journal, with or without the option.
bool clocks_prepare(const struct arguments *arguments, struct clocks *clocks, struct error *error);
// These two put what they did into `run`, for run.json.
bool clocks_lock(struct clocks *clocks, json_t *run, struct error *error);
bool clocks_restore(struct clocks *clocks, json_t *run, struct error *error);
// Also restores, for a run that never started.
void clocks_free(struct clocks *clocks);

// Prints the writes, and returns the exit code.
int clocks_dry_run(const struct arguments *arguments);
