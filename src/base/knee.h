// The knee of a curve of speed: the value beyond which more users or threads add little.
//
// It is the first point that
//  - is at least a tenth faster than the first point, and has three quarters of the top speed, and
//  - from which the curve, as drawn, nowhere rises a third as steeply as it rose up to it.
// So the first and the last point are never a knee, and a straight line has none.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Points come in rising order of x, and no x comes twice.
struct knee_point {
    double x, mean, stddev; // the speed's mean and standard deviation over the runs
    size_t runs;
};

enum knee_verdict {
    KNEE_UNKNOWN,      // there are fewer than three points
    KNEE_NO_RISE,      // no point is a tenth faster than the first
    KNEE_STILL_RISING, // the speed rises, and does not level off
    KNEE_UNCONFIRMED,  // the means have a knee, but the runs are too few or too noisy to be sure
    KNEE_FOUND,        // the rule holds beyond the noise of the runs
};

struct knee {
    enum knee_verdict verdict;
    size_t index; // for the last two verdicts
};

struct knee knee_find(const struct knee_point *points, size_t count);
// Whether the points are drawn on a log axis, because they lie more evenly on one: 1, 2, 4, 8.
bool knee_axis_is_log(const struct knee_point *points, size_t count);
