// An axis whose ticks fall on round numbers.
#pragma once

#include <stddef.h>

#include "base/units.h"

enum { AXIS_MOST_VALUES = 16 };

struct axis {
    double low, high;
    double step;  // ticks are at its multiples
    bool is_time; // in seconds
    bool is_log;
    double values[AXIS_MOST_VALUES]; // if there are any, the ticks are at these instead
    size_t value_count;
};

// Widened to whole steps, of which there are about `steps`. Any numbers give a usable axis.
struct axis axis_around(double low, double high, int steps);
// Not widened. Its steps are those of a clock.
struct axis axis_of_time(double from_s, double to_s, int steps);
// With ticks at as many of the values as have room. At least two differ, and a log axis needs them
// above 0.
struct axis axis_of_values(const double *values, size_t count, bool is_log);

// False past the last tick.
bool axis_tick(const struct axis *axis, size_t index, double *value);
// With as many decimals as the step needs.
struct shown axis_label(const struct axis *axis, double value);
// 0 at the low end, 100 at the high end.
double axis_pct(const struct axis *axis, double value);
