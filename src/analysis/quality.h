// What a bench or a soak knows of the quality of its model's answers. Unknown numbers are NaN.
#pragma once

#include "analysis/agreement.h"
#include "analysis/bench/tasks.h"
#include "analysis/figure_table.h"

struct summary;

struct quality {
    struct tasks tasks;         // a soak has only the score of its sets, and its joules
    struct agreement agreement; // with the reference model
    bool is_reference;          // so it agrees with itself
    const char *reference;      // that model's name, borrowed from the recording; or NULL
    char reference_id[17];      // the same wherever its predictions are the same; or empty
};

extern const struct figure QUALITY_FIGURES[];

// Sets the summary's `quality`, unless nothing of it was measured.
void quality_measure(struct summary *summary);
void quality_free(struct quality *quality);
