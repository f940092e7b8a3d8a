// Finds a sensor's delay, and a gauge's window, by trying one value after another.
#pragma once

#include "analysis/energy/evidence.h"

// A gauge that is read on the spot.
#define SHORTEST_WINDOW_S 1e-3

// What is expected of a sensor's delay, beyond half its window: none, or else one of about `far_s`.
struct delay_prior {
    double near_s, far_s, far_share;
    double lowest_s, highest_s;
    bool may_be_early;
};

struct timing_search {
    struct evidence *evidence;
    struct delay_prior prior;
    double expected_window_s; // as it is declared, or else as the steepest ramp suggests
    bool is_window_declared;
    bool holds_window_end; // while the window is tried at other lengths; or else its middle
};

struct delay_prior delay_prior_of(const struct channel *channel, struct cadence cadence);

// Each keeps the best value in the rail's model, and fills `draws` with SPLIT_DRAWS likely ones.
void timing_scan_all_delays(struct timing_search *search, double stride_s, double *draws);
// Finely near the present delay, and ever more coarsely up to `reach_s` from it.
void timing_scan_near_delays(struct timing_search *search, double reach_s, double *draws);
// The error of timing that neighbouring updates share; see struct step_time.
void timing_scan_shifts(struct timing_search *search, double *draws);
// `spacing_s` is that of the evidence's updates.
void timing_scan_windows(struct timing_search *search, double spacing_s, bool is_close,
                         double *draws);
