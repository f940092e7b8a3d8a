// What held a device's clock down, in words and seconds.
#pragma once

#include "analysis/summary.h"

// Sets the phase's list. For `total` it also reads the history bits, and warns.
void throttling_measure(struct summary *summary, struct phase *phase,
                        const struct windows *windows);
// Adds the stretches in which one of the total's throttles was seen, joining those that are no
// further apart than `join_ns`. Those of different channels can overlap.
void throttling_locate(const struct summary *summary, const struct throttle *throttle,
                       int64_t join_ns, struct windows *windows);
// For a live view: adds "gpu0: power cap" and the like, for what one reading shows.
void throttling_name_active(const struct channel *channel, double value, struct strings *names);
// Adds an item such as "gpu0: power cap for 2.00 s".
void throttling_describe(const struct throttle *throttle, struct text *line);
