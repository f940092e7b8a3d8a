// A rail's cumulative energy E(t). Any window's energy is E(end) - E(start), so windows add up by
// construction. The plain curve is straight between its knots; the split then corrects it.
#pragma once

#include "analysis/energy/cadence.h"
#include "analysis/energy/pieces.h"

struct knot {
    int64_t t_ns;
    int64_t slack_ns; // the true time is within this, either way
    double joules;
};

// Time for which the sensor gave nothing usable.
struct hole {
    enum hole_kind {
        HOLE_UNREAD, // readings are missing, but the counter kept the sum
        HOLE_LOST,   // these three are bridged at the power on either side
        HOLE_STALL,
        HOLE_SPIKE,
    } kind;
    struct window window;
    double joules; // what a spike claimed
};

enum { SPLIT_DRAWS = 24 };

// See split.h.
struct split {
    const struct pieces *pieces;        // NULL until the curve is split, and if it drew nothing
    double *until_j;                    // from the command's start to each piece's end
    float *squares_j2;                  // each piece's mean squared deviation
    float (*deviations_j)[SPLIT_DRAWS]; // of each phase, then of the total
};

struct curve {
    struct {
        ARRAY_OF(struct knot);
    } knots;
    struct {
        ARRAY_OF(struct hole);
    } holes; // in order
    struct cadence cadence;
    int64_t window_ns; // over which a gauge averages
    int64_t lag_ns;    // by which the knots were moved back
    bool is_gauge;
    struct split split;
};

void curve_build(const struct series *series, const struct edges *edges, struct curve *curve);
void curve_free(struct curve *curve);

// Empty when there are no readings.
struct window curve_extent(const struct curve *curve);
// NaN when the window is not inside the extent.
double curve_energy_j(const struct curve *curve, struct window window);
double curve_watts(const struct curve *curve, struct window window);
// Over its whole extent.
double curve_mean_watts(const struct curve *curve);
int64_t curve_hole_ns(const struct curve *curve, enum hole_kind kind, struct window window);
// How far from its true time a change of load can show.
int64_t curve_resolution_ns(const struct curve *curve);
// Bounds what the bridged holes in the window can have got wrong.
double curve_hole_error_j(const struct curve *curve, struct window window);
// Moves the knots and the holes back by lag_ns.
void curve_take_out_lag(struct curve *curve);

int64_t window_overlap_ns(struct window a, struct window b);
