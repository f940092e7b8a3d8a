// PenguinBurner's voltage/frequency curve, and how long the GPU stayed at each point.
#include <math.h>
#include <stdlib.h>

#include "analysis/readings.h"
#include "base/string_index.h"
#include "draw/grid.h"
#include "draw/plot.h"
#include "report/html/html.h"

enum { MOST_DOTS = 300, MOST_LISTED = 8, LARGEST_RADIUS_PX = 16 };

struct vf_point {
    double mv, mhz, seconds;
};

struct vf_points {
    ARRAY_OF(struct vf_point);
};

static int longest_first(const void *a, const void *b) {
    const struct vf_point *first = a, *second = b;
    double order = second->seconds - first->seconds;
    if (order == 0)
        order = first->mv != second->mv ? first->mv - second->mv : first->mhz - second->mhz;
    return (order > 0) - (order < 0);
}

// A reading stands for the time until the next, but not for a gap.
static void collect_stays(const struct summary *summary, struct vf_points *stays) {
    struct series mv = readings_of_source(summary, "penguinburner", ".voltage_mv");
    struct series mhz = readings_of_source(summary, "penguinburner", ".clock_mhz");
    struct string_index seen = {0};
    for (size_t row = 0; row + 1 < mv.count && mhz.count; row++) {
        struct vf_point point = {series_at(&mv, row), series_at(&mhz, row)};
        int64_t length_ns =
            window_overlap_ns(summary->window, (struct window){mv.t_ns[row], mv.t_ns[row + 1]});
        if (length_ns == 0 || !(point.mv > 0 && point.mhz > 0))
            continue;

        char *key = string_format("%.0f %.0f", round(point.mv), round(point.mhz));
        size_t index = string_index_number(&seen, key);
        if (index == stays->count)
            ARRAY_PUSH(stays, point);
        stays->items[index].seconds +=
            seconds_of(min_ns(length_ns, max_ns(3 * mv.period_ns, SECOND)));
        free(key);
    }

    if (stays->count)
        qsort(stays->items, stays->count, sizeof *stays->items, longest_first);
    string_index_free(&seen);
}

// The snapshot also lists the memory's points.
static void collect_curve(const struct recording *recording, struct vf_points *curve) {
    const json_t *snapshot = json_object_get(recording->snapshots, "curve-before");
    if (!snapshot)
        snapshot = json_object_get(recording->snapshots, "curve-after");

    size_t index;
    json_t *json;
    json_array_foreach (json_object_get(snapshot, "points"), index, json) {
        struct vf_point point = {json_number_at(json, "voltage_uv") / 1e3,
                                 json_number_at(json, "freq_khz") / 1e3};
        if (json_number_at(json, "type") == 0 && json_number_at(json, "voltage_based") == 1 &&
            point.mv > 0 && point.mhz > 0)
            ARRAY_PUSH(curve, point);
    }
}

static void widen(const struct vf_points *points, struct vf_point *low, struct vf_point *high) {
    for (size_t i = 0; i < points->count; i++) {
        *low = (struct vf_point){fmin(low->mv, points->items[i].mv),
                                 fmin(low->mhz, points->items[i].mhz)};
        *high = (struct vf_point){fmax(high->mv, points->items[i].mv),
                                  fmax(high->mhz, points->items[i].mhz)};
    }
}

static void write_plot(const struct vf_points *stays, const struct vf_points *curve,
                       struct text *out) {
    struct vf_point low = {INFINITY, INFINITY}, high = {0};
    widen(stays, &low, &high);
    widen(curve, &low, &high);

    struct plot plot = {axis_around(low.mv - 5, high.mv + 5, 5),
                        axis_around(low.mhz, high.mhz * 1.05, 7), "Voltage, mV", "Clock, MHz", 260};
    struct strings legend = {0};
    strings_add(&legend, "where it ran; the area is the time");
    if (curve->count)
        strings_add(&legend, "the curve that was set");

    plot_begin(&plot, out);
    for (size_t i = 1; i < curve->count; i++)
        plot_line(&plot, curve->items[i - 1].mv, curve->items[i - 1].mhz, curve->items[i].mv,
                  curve->items[i].mhz, 1, out);

    for (size_t i = 0; i < stays->count && i < MOST_DOTS; i++) {
        const struct vf_point *stay = &stays->items[i];
        char *tip = string_format("%.0f MHz at %.0f mV for %s", stay->mhz, stay->mv,
                                  show_seconds(stay->seconds).text);
        plot_dot(&plot, stay->mv, stay->mhz,
                 fmax(1, LARGEST_RADIUS_PX * sqrt(stay->seconds / stays->items[0].seconds)), 0, tip,
                 out);
        free(tip);
    }

    plot_end(&legend, out);
    strings_free(&legend);
}

static void write_list(const struct vf_points *stays, struct text *out) {
    double all_s = 0;
    for (size_t i = 0; i < stays->count; i++)
        all_s += stays->items[i].seconds;

    static const struct grid_column columns[] = {{"voltage"}, {"clock"}, {"time"}, {"share"}};
    struct grid grid = {columns, COUNT_OF(columns)};
    for (size_t i = 0; i < stays->count && i < MOST_LISTED; i++) {
        grid_addf(&grid, "%.0f mV", stays->items[i].mv);
        grid_addf(&grid, "%.0f MHz", stays->items[i].mhz);
        grid_add(&grid, show_seconds(stays->items[i].seconds).text);
        grid_addf(&grid, "%.1f%%", 100 * stays->items[i].seconds / all_s);
    }

    text_add(out, "<div>");
    grid_write(&grid, STYLE_HTML, out);
    if (stays->count > MOST_LISTED)
        markup_addf(out, "<p><small>These are the %d most used of %zu points.</small></p>",
                    MOST_LISTED, stays->count);
    text_add(out, "</div>\n");
}

void html_write_vf_curve(const struct summary *summary, struct text *out) {
    struct vf_points stays = {0}, curve = {0};
    collect_stays(summary, &stays);
    collect_curve(summary->recording, &curve);
    if (stays.count) {
        text_add(out, "<h2>Voltage and frequency</h2>\n<div class=\"pair\">\n");
        write_plot(&stays, &curve, out);
        write_list(&stays, out);
        text_add(out, "</div>\n");
    }

    free(stays.items);
    free(curve.items);
}
