// The stacked timelines' shapes, which the page and the picture lay out in their own ways.
#pragma once

#include "draw/axis.h"
#include "draw/bands.h"
#include "draw/panels.h"

struct point {
    int64_t t_ns;
    double value;
    bool follows_gap;
};

struct points {
    ARRAY_OF(struct point);
};

struct strip_line {
    const struct trace *trace;
    struct points points;
    bool is_thinned;
};

struct strips {
    struct panels panels;
    struct bands bands;
    struct axis time; // in seconds from the command's start
    double width;     // of the view, in the paths' own units
    double grain;     // what those are rounded to
    size_t slices;
    struct {
        ARRAY_OF(struct strip_line);
    } lines;
};

// `most_slices` is lowered where there are many traces, which bounds the size of their paths.
void strips_make(const struct summary *summary, double width, double grain, size_t most_slices,
                 struct strips *strips);
void strips_free(struct strips *strips);

// Sets `points` to the lowest and highest reading in each of the view's slices. Returns whether any
// reading was left out.
bool downsample_trace(const struct trace *trace, struct window view, size_t slices,
                      struct points *points);

double strips_x(const struct strips *strips, int64_t t_ns);
struct axis strips_y_axis(const struct panel *panel);

// Finishes a <path> that was begun. A reading is drawn at y = y_at_zero + y_per_value * reading.
void strips_add_line(const struct strips *strips, const struct panel *panel, size_t index,
                     double y_at_zero, double y_per_value, struct text *out);
// Adds to the `d` of a path.
void strips_add_boxes(const struct strips *strips, const struct windows *windows, int height,
                      struct text *out);
// Defines #phases, to be used as the lane and as the shading.
void strips_define_phases(const struct strips *strips, int height, struct text *out);

// What a reader must know about the lines, or nothing.
void strips_describe(const struct strips *strips, struct text *line);
