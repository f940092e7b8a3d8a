// Brings a trace down to what a chart can show, in one pass, keeping its peaks and its gaps.
#pragma once

#include "draw/panels.h"

struct point {
    int64_t t_ns;
    double value;
    bool follows_gap;
};

struct points {
    ARRAY_OF(struct point);
};

// Sets `points` to about two for each of the view's slices at most: its lowest and highest reading.
// Returns whether any reading was left out.
bool downsample_trace(const struct trace *trace, struct window view, size_t slices,
                      struct points *points);
