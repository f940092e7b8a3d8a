// What a rail's power is taken to be, and how its sensor sees that.
//
// Each span starts near its phase's own watts, wanders from there, and flickers. A counter's update
// is the integral of that power, and a gauge's is its mean over a window.
#pragma once

#include "analysis/energy/kalman.h"
#include "analysis/energy/updates.h"

enum parameter {
    SHIFT, // how many times its shift_ns each update is moved
    // Seconds.
    DELAY,  // from the middle of what an update measures to the update
    WINDOW, // over which a gauge averages
    JITTER, // how far an update strays from its likely time
    // Standard deviations, as shares of the power.
    BETWEEN_SPANS,
    WANDER,  // in one step
    FLICKER, // of one step's mean
    NOISE,   // of one reading
    PARAMETER_COUNT
};

struct rail_model {
    const struct pieces *pieces;
    bool is_gauge;
    double step_s;   // between the updates that were read
    double update_s; // between the sensor's own, which can be much less
    double mean_w, peak_w;
    double spread_w; // how far from the mean a span's power is taken to be, before it is read
    struct group_power {
        double plain_w; // by the plain curve
        double scale_w; // what the shares are of
    } * groups;
    double parameters[PARAMETER_COUNT];
};

struct update_range {
    const struct update *first;
    size_t count;
};

// The time that this update tells of. `previous` may be NULL.
struct window power_model_window(const struct rail_model *rail, const struct update *update,
                                 const struct update *previous);

// Appends one reading for each update, with no memory of any that came before. A piece inside
// `tallied` is tallied under its index: its joules, less those that mean_w would give.
void power_model_add(const struct rail_model *rail, struct update_range updates,
                     struct window tallied, struct model *model);
