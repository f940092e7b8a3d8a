// What a stranger needs to repeat a run: what was run, how, and on what.
#pragma once

#include "session/workload.h"
#include "sources/source.h"

// The start of run.json. From here on, the writer knows the keys that it must keep out of files.
json_t *provenance_describe(const struct arguments *arguments, const struct workload *workload,
                            const struct discovery *discovery);
// Reads the --attach files, and lists them in `run`.
bool provenance_attach(const struct arguments *arguments, json_t *run, struct snapshots *files,
                       struct error *error);
