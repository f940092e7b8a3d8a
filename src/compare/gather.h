// From the folders that `compare` is given to its arms.
#pragma once

#include "compare/comparison.h"
#include "redact/redact.h"

struct gathering {
    const struct strings *folders; // recordings, sweeps, or folders of recordings
    const struct settings *changes;
    const char *label;           // groups all runs by its value, or NULL
    struct redaction *redaction; // of each run, or NULL
};

// Sets the comparison's arms. Free the comparison whatever this returns.
bool gather_arms(const struct gathering *gathering, struct comparison *comparison,
                 struct error *error);
