// The steps of a session that have files of their own. `run` is what becomes run.json.
#pragma once

#include "control/guardian.h"
#include "session/workload.h"

struct rails;
struct recording;

// sensors.c

// Discovers them as `discovery->options` ask: first those that may need root, then the rest.
bool sensors_open(struct discovery *discovery, bool keeps_root, struct error *error);
// Frees them, with the subject and the tree of their options. If one is stuck, it ends the process
// with `exit_code`.
void sensors_close(struct discovery *discovery, int exit_code);
// Records in memory, with one table for each probe in their order, and finds the rails in that.
bool sensors_sample(const struct discovery *discovery, int64_t length_ns, struct recording *sample,
                    struct rails *rails, struct error *error);
// Fails unless some rail in scope answers, and moves if it is a counter.
bool sensors_require_energy(const struct discovery *discovery, const struct strings *scope,
                            struct error *error);

// provenance.c

// The start of run.json. From here on, the writer knows the keys that it must keep out of files.
json_t *provenance_describe(const struct session_plan *plan, const struct workload *workload,
                            const struct discovery *discovery);
// Reads the files to attach, and lists them in `run`.
bool provenance_attach(const struct strings *paths, json_t *run, struct snapshots *files,
                       struct error *error);

// cooldown.c

// Waits as the plan says, and puts what it saw into `run`.
bool cooldown_wait(const struct session_plan *plan, const struct discovery *discovery, json_t *run,
                   struct error *error);

// clocks.c. Each step does nothing unless the plan has a `clock_spec`.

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
