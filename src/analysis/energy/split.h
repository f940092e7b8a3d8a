// Splits a rail's energy between the pieces of time, even those shorter than its sensor's step.
// docs/method.md explains the idea.
#pragma once

#include "analysis/energy/curve.h"

// Fills in the curve's `split`, and takes its lag out. The pieces must outlive the curve.
void curve_split(const struct series *series, const struct pieces *pieces, struct curve *curve);

// By how much the truth may differ from the split, in as many equally likely ways.
struct deviations {
    double joules[SPLIT_DRAWS];
};

// Adds those of one phase, or of the whole command for pieces->phases.
void deviations_add(struct deviations *sum, const struct curve *curve, size_t phase);
// The half-width of an interval that holds the truth at least 19 times in 20.
double deviations_error_j(const struct deviations *deviations);
// The same for any window inside the command: that of the piece, or else a rough bound.
double split_window_error_j(const struct curve *curve, struct window window);
