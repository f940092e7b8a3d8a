// Turns the timelines' traces and bands into SVG paths.
#include "draw/strips.h"

#include <math.h>
#include <stdlib.h>

#include "draw/escape.h"
#include "os/parallel.h"

// At up to two points a slice and 13 bytes a point, 0.8 MB.
enum { SLICES_OF_ALL_TRACES = 30000 };

static void thin_line(void *context, size_t index) {
    const struct strips *strips = context;
    struct strip_line *line = &strips->lines.items[index];
    struct trace unpacked = *line->trace;
    double *values = series_detach(&unpacked.series);
    line->is_thinned =
        downsample_trace(&unpacked, strips->panels.view, strips->slices, &line->points);
    free(values);
}

void strips_make(const struct summary *summary, double width, double grain, size_t most_slices,
                 struct strips *strips) {
    *strips = (struct strips){.width = width, .grain = grain, .slices = most_slices};
    panels_make(summary, &strips->panels);
    struct window view = strips->panels.view;
    bands_make(summary, view, &strips->bands);
    strips->time = axis_of_time(seconds_of(view.from_ns - summary->window.from_ns),
                                seconds_of(view.to_ns - summary->window.from_ns), 6);

    for (size_t i = 0; i < strips->panels.count; i++)
        for (size_t j = 0; j < strips->panels.items[i].traces.count; j++)
            ARRAY_PUSH(&strips->lines,
                       (struct strip_line){&strips->panels.items[i].traces.items[j]});

    if (strips->lines.count * most_slices > SLICES_OF_ALL_TRACES)
        strips->slices = SLICES_OF_ALL_TRACES / strips->lines.count;
    parallel_for(strips->lines.count, recording_readings(summary->recording), thin_line, strips);
}

void strips_free(struct strips *strips) {
    for (size_t i = 0; i < strips->lines.count; i++)
        free(strips->lines.items[i].points.items);
    free(strips->lines.items);
    panels_free(&strips->panels);
    bands_free(&strips->bands);
}

static double snap(const struct strips *strips, double units) {
    return round(fmax(-1e6, fmin(units, 1e6)) / strips->grain) * strips->grain + 0.0;
}

double strips_x(const struct strips *strips, int64_t t_ns) {
    struct window view = strips->panels.view;
    double share = seconds_of(t_ns - view.from_ns) / seconds_of(view.to_ns - view.from_ns);
    return snap(strips, strips->width * fmax(0, fmin(share, 1)));
}

struct axis strips_y_axis(const struct panel *panel) {
    double low = panel->starts_at_zero ? 0 : INFINITY;
    double high = panel->quantity == QUANTITY_LOAD ? 100 : -INFINITY;
    for (size_t i = 0; i < panel->traces.count; i++) {
        low = fmin(low, panel->traces.items[i].low / panel->scale);
        high = fmax(high, panel->traces.items[i].high / panel->scale);
    }
    // A reading that hardly moves should look steady, not fill the chart with its noise.
    double slack = panel->starts_at_zero ? 0 : fmax(0, fabs(high) / 12 - (high - low)) / 2;
    return axis_around(low - slack, high + slack, 4);
}

void strips_add_line(const struct strips *strips, const struct panel *panel, size_t index,
                     double y_at_zero, double y_per_value, struct text *out) {
    const struct trace *trace = &panel->traces.items[index];
    const struct strip_line *line = strips->lines.items;
    while (line->trace != trace)
        line++;
    const struct points points = line->points;
    const char *look = line->is_thinned && panel->traces.count > 1 ? " dense" : "";
    text_addf(out, " class=\"trace c%zu%s\" d=\"", index, trace->is_guide ? " guide" : look);

    double last_x = 0, last_y = 0;
    for (size_t i = 0; i < points.count; i++) {
        double x = strips_x(strips, points.items[i].t_ns);
        double y = snap(strips, y_at_zero + y_per_value * points.items[i].value);
        // The line of no length makes a dot of a reading that stands alone.
        if (points.items[i].follows_gap)
            text_addf(out, "M%g %gl0 0", x, y);
        else
            text_addf(out, " %g %g", snap(strips, x - last_x), snap(strips, y - last_y));
        last_x = x;
        last_y = y;
    }
    text_add(out, "\"/>\n");
}

void strips_add_boxes(const struct strips *strips, const struct windows *windows, int height,
                      struct text *out) {
    for (size_t i = 0; i < windows->count; i++) {
        double from = strips_x(strips, windows->items[i].from_ns);
        double to = strips_x(strips, windows->items[i].to_ns);
        text_addf(out, "M%g 0H%gV%dH%gz", from, to, height, from);
    }
}

void strips_define_phases(const struct strips *strips, int height, struct text *out) {
    text_add(out, "<defs><g id=\"phases\">");
    for (size_t i = 0; i < strips->bands.phases.count; i++) {
        const struct band *band = &strips->bands.phases.items[i];
        if (band->windows.count == 0)
            continue;
        markup_addf(out, "<path class=\"band %s\" data-name=\"%s\" d=\"", band->look, band->name);
        strips_add_boxes(strips, &band->windows, height, out);
        text_add(out, "\"/>\n");
    }
    text_add(out, "</g></defs>");
}

void strips_describe(const struct strips *strips, struct text *line) {
    text_clear(line);

    bool is_thinned = false;
    for (size_t i = 0; i < strips->lines.count; i++) {
        const struct rail *rail = strips->lines.items[i].trace->rail;
        if (rail && rail->in_scope && rail->curve.is_gauge && rail->curve.lag_ns >= 50 * MS)
            text_addf(line, "%s%s about %s late",
                      line->length ? ", " : "Power is drawn as read: ", rail->name,
                      show_seconds(seconds_of(rail->curve.lag_ns)).text);
        is_thinned |= strips->lines.items[i].is_thinned;
    }
    text_add(line, line->length ? ". Energy is corrected for that. " : "");

    if (strips->bands.is_sliced)
        text_add(line, "The spans are too many to draw, so each moment shows the phase that took "
                       "most of it. ");

    if (is_thinned)
        text_addf(
            line, "Lines keep the lowest and highest reading of every %s. ",
            show_seconds((strips->time.high - strips->time.low) / (double)strips->slices).text);

    if (strips->panels.left_out)
        text_addf(line, "%zu more channels did not fit; the recording has them.",
                  strips->panels.left_out);
}
