#include "compare/formats/plots.h"

#include <math.h>
#include <stdlib.h>

#include "draw/escape.h"
#include "draw/plot.h"

enum { MOST_PLOTS = 12, HEIGHT_PX = 220 };

struct chart {
    const struct comparison *comparison;
    const struct row *speed, *energy; // without energy, runs go across
    const struct arm *scoped;         // the first with energy; every chart has its rails
};

struct point {
    double x, y;
};

// Joules from other rails cannot share the axis.
static bool shows_arm(const struct chart *chart, size_t arm) {
    return chart->speed->arms[arm].runs &&
           (!chart->energy ||
            (chart->energy->arms[arm].runs &&
             string_equal(chart->comparison->arms.items[arm].measured, chart->scoped->measured)));
}

static double value_of(const struct row *row, size_t arm, size_t run) {
    const struct run_figure *figure = row->arms[arm].by_run[run];
    return figure ? figure->value : NAN;
}

static struct point point_of(const struct chart *chart, size_t arm, size_t run) {
    size_t round = chart->comparison->arms.items[arm].runs.items[run].round;
    struct point point = {(double)(round ? round : run + 1), value_of(chart->speed, arm, run)};
    if (chart->energy)
        point.x = value_of(chart->energy, arm, run);
    return point;
}

// Both figures start at zero, so that a small difference looks small.
static struct plot fit_plot(const struct chart *chart) {
    struct point most = {0, 0};
    for (size_t i = 0; i < chart->comparison->arms.count; i++) {
        const struct arm *arm = &chart->comparison->arms.items[i];
        for (size_t run = 0; shows_arm(chart, i) && run < arm->runs.count; run++) {
            struct point point = point_of(chart, i, run);
            most = (struct point){fmax(most.x, point.x), fmax(most.y, point.y)};
        }
    }
    return (struct plot){.x = chart->energy
                                  ? axis_around(0, most.x * 1.05, 4)
                                  : (struct axis){0.5, most.x + 0.5, ceil(most.x / 8), false},
                         .y = axis_around(0, most.y * 1.05, 5),
                         .height_px = HEIGHT_PX};
}

// Colours repeat from the seventh arm on, so numbers join them.
static bool has_numbers(const struct comparison *comparison) {
    return comparison->arms.count > COLOUR_COUNT;
}

void compare_write_key(const struct comparison *comparison, size_t arm, struct text *out) {
    const char *name = comparison->arms.items[arm].short_name;
    char *numbered = string_format("%zu: %s", arm + 1, name);
    plot_write_key(arm, has_numbers(comparison) ? numbered : name, out);
    free(numbered);
}

static void draw_dot(const struct chart *chart, const struct plot *plot, size_t arm,
                     struct point point, double radius_px, struct text *out) {
    char *tip = string_format("%s: %s%s%s", chart->comparison->arms.items[arm].short_name,
                              show_number(point.y).text, chart->energy ? " at " : "",
                              chart->energy ? show_number(point.x).text : "");
    plot_dot(plot, point.x, point.y, radius_px, arm, tip, out);
    free(tip);
}

static void draw_arm(const struct chart *chart, const struct plot *plot, size_t index,
                     struct text *out) {
    const struct arm *arm = &chart->comparison->arms.items[index];
    struct point last = {NAN, NAN};
    for (size_t run = 0; run < arm->runs.count; run++) {
        struct point point = point_of(chart, index, run);
        if (isnan(point.x + point.y))
            continue;
        if (!chart->energy && point.x == last.x + 1)
            plot_line(plot, last.x, last.y, point.x, point.y, index, out);
        draw_dot(chart, plot, index, point, chart->energy ? 2.5 : 3.5, out);
        last = point;
    }
    if (chart->energy) {
        last = (struct point){chart->energy->arms[index].median, chart->speed->arms[index].median};
        draw_dot(chart, plot, index, last, 7, out);
    }
    if (has_numbers(chart->comparison) && !isnan(last.x))
        markup_addf(out, "<text x=\"%.2f%%\" y=\"%.2f%%\" dx=\"9\" dy=\"4\">%zu</text>",
                    axis_pct(&plot->x, last.x), 100 - axis_pct(&plot->y, last.y), index + 1);
}

static void draw_chart(const struct chart *chart, struct text *out) {
    const char *unit = chart->speed->metric == METRIC_SPEED ? "token" : "request";
    const char *scope_label = chart->energy ? chart->scoped->scope_label : NULL;
    struct text across = {0}, up = {0};
    text_addf(&up, "%s: %ss per second", chart->speed->phase, unit);
    if (chart->energy)
        text_addf(&across, "joules per %s%s%s", unit, scope_label ? ", " : "",
                  scope_label ? scope_label : "");
    else
        text_add(&across, chart->comparison->arms.items[0].sweep ? "round" : "run");
    struct plot plot = fit_plot(chart);
    plot.x_title = across.data;
    plot.y_title = up.data;
    plot_begin(&plot, out);
    for (size_t arm = 0; arm < chart->comparison->arms.count; arm++)
        if (shows_arm(chart, arm))
            draw_arm(chart, &plot, arm, out);
    plot_end(NULL, out);
    free(across.data);
    free(up.data);
}

// The rows of one metric, which lie together, by their phases.
struct metric_rows {
    const struct row *first;
    struct string_index phases;
};

static struct metric_rows index_rows(const struct comparison *comparison, enum metric_id metric) {
    struct metric_rows rows = {0};
    for (size_t i = 0; i < comparison->rows.count; i++) {
        const struct row *row = &comparison->rows.items[i];
        if (row->metric != metric)
            continue;
        if (!rows.first)
            rows.first = row;
        string_index_add(&rows.phases, row->phase);
    }
    return rows;
}

// False if there is nothing to draw.
static bool chart_of(const struct comparison *comparison, const struct row *speed,
                     const struct metric_rows *energies, struct chart *chart) {
    size_t place = string_index_find(&energies->phases, speed->phase);
    const struct row *energy = place < energies->phases.count ? energies->first + place : NULL;
    *chart = (struct chart){comparison, speed};
    bool has_repeats = false;
    for (size_t i = 0; i < comparison->arms.count; i++) {
        const struct arm *arm = &comparison->arms.items[i];
        has_repeats |= speed->arms[i].runs > 1;
        chart->scoped = chart->scoped || !arm->scope ? chart->scoped : arm;
        if (arm->scope && energy && energy->arms[i].runs &&
            string_equal(arm->measured, chart->scoped->measured))
            chart->energy = energy;
    }
    return chart->energy || has_repeats;
}

struct charts {
    ARRAY_OF(struct chart);
};

static void write_legend(const struct comparison *comparison, const struct charts *charts,
                         struct text *out) {
    text_add(out, "<p class=\"legend\">");
    for (size_t arm = 0; arm < comparison->arms.count; arm++) {
        bool is_shown = false;
        for (size_t i = 0; i < charts->count; i++)
            is_shown |= shows_arm(&charts->items[i], arm);
        if (is_shown)
            compare_write_key(comparison, arm, out);
    }
    text_add(out, "</p>\n");
}

static void add_charts(const struct comparison *comparison, enum metric_id speed,
                       enum metric_id energy, bool with_energy, struct charts *charts) {
    struct metric_rows energies = index_rows(comparison, energy);
    for (size_t i = 0; i < comparison->rows.count && charts->count < MOST_PLOTS; i++) {
        const struct row *row = &comparison->rows.items[i];
        struct chart chart;
        if (row->metric == speed && chart_of(comparison, row, &energies, &chart) &&
            (chart.energy != NULL) == with_energy)
            ARRAY_PUSH(charts, chart);
    }
    string_index_free(&energies.phases);
}

static void write_section(const struct comparison *comparison, bool with_energy, struct text *out) {
    struct charts charts = {0};
    add_charts(comparison, METRIC_SPEED, METRIC_TOKEN_ENERGY, with_energy, &charts);
    add_charts(comparison, METRIC_REQUEST_RATE, METRIC_REQUEST_ENERGY, with_energy, &charts);
    if (charts.count == 0)
        return;
    text_addf(out, "<h2>%s</h2>\n", with_energy ? "Speed against energy" : "Speed, run by run");
    write_legend(comparison, &charts, out);
    text_add(out, "<div class=\"charts\">\n");
    for (size_t i = 0; i < charts.count; i++)
        draw_chart(&charts.items[i], out);
    text_add(out, "</div>\n");
    if (with_energy)
        markup_addf(out,
                    "<p><small>Up is faster, and left takes less energy. A small dot is a run, "
                    "and a large one their median. Only energy from %s is drawn.</small></p>\n",
                    charts.items->scoped->measured);
    free(charts.items);
}

void compare_write_plots(const struct comparison *comparison, struct text *out) {
    write_section(comparison, true, out);
    write_section(comparison, false, out);
}
