// How often a sensor really has a new value, learnt from its readings.
#pragma once

#include "base/stats.h"
#include "recording/recording.h"

// The moments at which the load may have changed, in order.
struct edges {
    ARRAY_OF(int64_t);
};

// The index of the first edge at or after `t_ns`, or `count`.
size_t edges_seek(const struct edges *edges, int64_t t_ns);

struct cadence {
    int64_t poll_ns; // how often we read it
    int64_t step_ns; // how often it moves
    bool is_known;   // otherwise it was never seen to repeat, and the step is only an upper bound
    bool is_noisy;   // so that its value changes at every step
};

struct cadence cadence_of(const struct series *series, const struct edges *edges);
// Adds the times between one change of its value and the next.
void cadence_list_gaps(const struct series *series, struct numbers *gaps_ns);
