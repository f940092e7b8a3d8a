// What another person needs to repeat a run: what was run, how, and on what.
#pragma once

#include "session/workload.h"

// The start of run.json. From here on, the writer knows the keys that it must keep out of files.
json_t *provenance_describe(const struct session_plan *plan, const struct workload *workload,
                            const struct discovery *discovery);
// Reads the files to attach, and lists them in `run`.
bool provenance_attach(const struct strings *paths, json_t *run, struct snapshots *files,
                       struct error *error);
