// Whether a rail's readings can be true of the device that it claims to measure.
#pragma once

#include "analysis/energy/curve.h"

// The highest power limit that the recording gives for the channel's rail, or 0.
double plausibility_limit_w(const struct recording *recording, const struct channel *channel);

// Whether power that lasts is more than a device with this limit can draw. False for a limit of 0.
bool plausibility_is_excess(double watts, double limit_w);

// Readings that lay far above the device's limit.
struct excess {
    size_t readings;
    double share; // of all readings
    double highest_w;
    int64_t first_ns;
};

// Writes the series' values to `kept` without those readings, so that its curve has holes there.
struct excess plausibility_drop_excess(const struct series *series, double limit_w, double *kept);

// Why the curve cannot be that of all that its channel claims to cover, or NULL.
const char *plausibility_shortfall(const struct recording *recording, const struct channel *channel,
                                   const struct curve *curve);
