// When a slow sensor's steps fell. One that is read about as often as it moves shows only that it
// moved between two readings, but its timer keeps a rhythm, and the readings together give that.
#pragma once

#include "analysis/energy/cadence.h"

struct rhythm {
    int64_t anchor_ns;                                 // when one of its steps fell
    double step_ns;                                    // 0 until it has been looked for
    double anchor_uncertainty_ns, step_uncertainty_ns; // their standard deviations
};

// Timers drift, so each stretch of readings has a rhythm of its own, found when first needed.
struct step_grid {
    const struct series *series;
    struct cadence cadence;
    struct rhythm *rhythms; // NULL where the readings tell the steps well enough, or not at all
    double latest_step_ns;
};

void step_grid_open(struct step_grid *grid, const struct series *series, struct cadence cadence);
struct step_time {
    int64_t likely_ns;
    int64_t shift_ns; // a standard deviation of the error that it shares with its neighbours
};

// The step that best fits the `bracket_ns` before reading `row`. Needs a grid with rhythms.
struct step_time step_grid_time(struct step_grid *grid, size_t row, int64_t bracket_ns);
void step_grid_close(struct step_grid *grid);
