// PenguinBurner's voltage/frequency curve, and how long the GPU stayed at each point.
#include <math.h>
#include <stdlib.h>

#include "draw/escape.h"
#include "draw/plot.h"
#include "report/html/html.h"

enum { MOST_DOTS = 300, MOST_LISTED = 8, LARGEST_RADIUS_PX = 16 };

struct vf_point {
    double mv, mhz, seconds;
};

struct vf_points {
    ARRAY_OF(struct vf_point);
};

// Beside NVML, the daemon's channels have its own name.
static struct series find_series(const struct recording *recording, const char *ending) {
    struct series series;
    for (size_t i = 0; recording_series_at(recording, i, &series); i++)
        if (string_equal(series.table->name, "penguinburner") &&
            string_ends(series.channel->name, ending))
            return series;
    return (struct series){0};
}

static int longest_first(const void *a, const void *b) {
    const struct vf_point *first = a, *second = b;
    double order = second->seconds != first->seconds ? second->seconds - first->seconds
                   : first->mv != second->mv         ? first->mv - second->mv
                                                     : first->mhz - second->mhz;
    return (order > 0) - (order < 0);
}

// A reading stands for the time until the next, but not for a gap.
static void collect_stays(const struct summary *summary, struct vf_points *stays) {
    struct series mv = find_series(summary->recording, ".voltage_mv");
    struct series mhz = find_series(summary->recording, ".clock_mhz");
    json_t *indexes = json_object();
    struct text key = {0};
    for (size_t row = 0; row + 1 < mv.count && mhz.count; row++) {
        int64_t length_ns = min_ns(mv.t_ns[row + 1], summary->window.to_ns) -
                            max_ns(mv.t_ns[row], summary->window.from_ns);
        if (length_ns <= 0 || !(series_at(&mv, row) > 0 && series_at(&mhz, row) > 0))
            continue;
        text_clear(&key);
        text_addf(&key, "%ld %ld", lround(fmin(series_at(&mv, row), 1e9)),
                  lround(fmin(series_at(&mhz, row), 1e9)));
        if (!json_object_get(indexes, key.data)) {
            json_put_number(indexes, key.data, (double)stays->count);
            ARRAY_PUSH(stays, (struct vf_point){series_at(&mv, row), series_at(&mhz, row)});
        }
        stays->items[(size_t)json_number_at(indexes, key.data)].seconds +=
            seconds_of(min_ns(length_ns, max_ns(3 * mv.period_ns, SECOND)));
    }
    if (stays->count)
        qsort(stays->items, stays->count, sizeof *stays->items, longest_first);
    json_decref(indexes);
    free(key.data);
}

// The snapshot also lists the memory's points.
static void collect_curve(const struct recording *recording, struct vf_points *curve) {
    const json_t *snapshot = json_object_get(recording->snapshots, "curve-before");
    size_t index;
    json_t *json;
    json_array_foreach (
        json_object_get(snapshot ? snapshot : json_object_get(recording->snapshots, "curve-after"),
                        "points"),
        index, json) {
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
    text_add(out, "<div class=\"wide\"><table>\n<thead><tr><th>voltage</th><th>clock</th>"
                  "<th>time</th><th>share</th></tr></thead>\n<tbody>\n");
    for (size_t i = 0; i < stays->count && i < MOST_LISTED; i++)
        markup_addf(out, "<tr><td>%.0f mV</td><td>%.0f MHz</td><td>%s</td><td>%.1f%%</td></tr>\n",
                    stays->items[i].mv, stays->items[i].mhz,
                    show_seconds(stays->items[i].seconds).text,
                    100 * stays->items[i].seconds / all_s);
    text_add(out, "</tbody></table>");
    if (stays->count > MOST_LISTED)
        markup_addf(out, "<p><small>The longest %d of %zu points.</small></p>", MOST_LISTED,
                    stays->count);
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
