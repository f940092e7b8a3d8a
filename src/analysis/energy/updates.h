// A sensor's updates: each new value, with what is known of when it came. Each is one equation.
#pragma once

#include "analysis/energy/curve.h"
#include "analysis/energy/step_grid.h"

struct update {
    int64_t earliest_ns, likely_ns, latest_ns;
    double value;     // a gauge's watts, or the joules on any other sensor's curve
    double stake_w;   // what a wrong time would cost: a counter's power, or a gauge's change
    int64_t shift_ns; // see struct step_time
    bool follows_hole;

    // Far from any edge, one update stands for all since `merged_from_ns`.
    bool is_merged;
    int64_t merged_from_ns;
    double merged_error_w;
};

struct updates {
    ARRAY_OF(struct update);
};

struct selection {
    int64_t delay_ns, near_ns; // those further than `near_ns` from a delayed edge are merged
    int64_t spacing_ns;        // those that follow another sooner are left out
};

// The curve is that of the grid's series, and its lag has not been taken out.
void updates_select(const struct curve *curve, struct step_grid *grid, const struct pieces *pieces,
                    struct selection selection, struct updates *updates);
