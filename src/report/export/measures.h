// A phase's figures as the formats for programs name them.
#pragma once

#include "analysis/summary.h"

struct measure {
    const char *key; // as in summary.json
    size_t offset;   // in struct figures
    // For OpenMetrics, where NULL leaves it out. The name ends with the unit, if it has one.
    const char *metric, *unit, *help;
    bool is_energy; // so it names its scope
};

// Ends with an empty one.
extern const struct measure MEASURES[];

double measure_value(const struct measure *measure, const struct figures *figures);
