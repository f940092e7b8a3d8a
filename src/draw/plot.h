// A chart of one quantity against another. Places are percentages, so it fills any width while its
// text keeps its size.
#pragma once

#include "base/text.h"
#include "draw/axis.h"

// Classes c0 to c5 are colours that colour-blind readers can tell apart. Higher numbers wrap.
enum { COLOUR_COUNT = 6 };

struct plot {
    struct axis x, y; // five steps or fewer across, to fit a phone
    const char *x_title, *y_title;
    int height_px;
};

// Opens a <figure> and its <svg>, with the grid and both axes.
void plot_begin(const struct plot *plot, struct text *out);
// `tip` is shown on hover, and may be NULL.
void plot_dot(const struct plot *plot, double x, double y, double radius_px, size_t colour,
              const char *tip, struct text *out);
void plot_line(const struct plot *plot, double x1, double y1, double x2, double y2, size_t colour,
               struct text *out);
// It is cut off at the ends of the axis.
void plot_error_bar(const struct plot *plot, double x, double low, double high, size_t colour,
                    struct text *out);
// A ring around a point, on a dashed line with the label at its top.
void plot_marker(const struct plot *plot, double x, double y, size_t colour, const char *label,
                 struct text *out);
// The legend, which may be NULL, names colour 0, 1 and so on.
void plot_end(const struct strings *legend, struct text *out);

// The parts, for charts of other shapes. Labels lie outside the <svg> that they are written in.
void plot_write_x_labels(const struct axis *x, struct text *out);
void plot_write_y_axis(const struct axis *y, struct text *out);
void plot_write_key(size_t colour, const char *name, struct text *out);
