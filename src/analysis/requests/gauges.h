// One temperature, one clock and one fan for a soak's tables, out of all that the machine has.
#pragma once

#include "analysis/requests/soak.h"

// Those of the GPU or NPU if it was busy during `work`, else the CPU's.
void gauges_choose(const struct recording *recording, struct window work,
                   struct soak_gauges *gauges);

struct gauge_range {
    double min, mean, max;
};

// A window between two readings takes the one before it. NaN without any.
struct gauge_range gauge_range(const struct series *series, struct window window);
// The mean of the fastest clock, which is where the work ran.
double gauges_clock_mhz(const struct soak_gauges *gauges, struct window window);
