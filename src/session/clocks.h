// Locks the clocks for a session. Each step does nothing unless the plan has a `clock_spec`.
#pragma once

#include "control/guardian.h"
#include "session/plan.h"

struct clocks {
    const struct session_plan *plan;
    struct guardian guardian;
    char *holder;
    char *inherited; // a sentence about a lock that is not ours, or NULL
};

// Before root is given up. It also points out a leftover journal, whatever the plan says.
bool clocks_prepare(const struct session_plan *plan, struct clocks *clocks, struct error *error);
// These two put what they did into `run`, for run.json.
bool clocks_lock(struct clocks *clocks, json_t *run, struct error *error);
bool clocks_restore(struct clocks *clocks, json_t *run, struct error *error);
// Also restores, for a run that never started.
void clocks_free(struct clocks *clocks);

// Prints the writes, and returns the exit code.
int clocks_dry_run(const struct session_plan *plan);
