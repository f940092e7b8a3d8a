// `infermeter sensors --test`: records a known load, and judges each power sensor by it.
#pragma once

#include "session/plan.h"

struct selftest_plan {
    struct source_options sensors;
    struct strings command;   // the load; empty for our own pattern on the CPU
    int64_t duration_ns;      // of that pattern, or the command's limit; 0 for the default
    const char *capture_path; // or NULL
    bool is_json;
};

// Both print their result and return an exit code. The first needs supervisor_open.
int selftest_run(const struct selftest_plan *plan);
// Judges a recording that was made before, such as a capture's.
int selftest_replay(const char *folder, bool is_json);
