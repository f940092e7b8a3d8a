// The charts of speed against energy on a comparison's page, or run by run where there is no
// energy.
#include <stdlib.h>

#include "compare/formats/formats.h"
#include "draw/plot.h"

enum { MOST_CHARTS = 12, HEIGHT_PX = 220 };

struct chart {
    const struct comparison *comparison;
    const struct row *speed, *energy; // without energy, the runs go across
};

struct point {
    double x, y;
};

// Joules from other rails cannot share the axis.
static bool shows_arm(const struct chart *chart, size_t arm) {
    return chart->speed->arms[arm].runs &&
           (!chart->energy || row_shares_axis(chart->comparison, chart->energy, arm));
}

static struct point point_of(const struct chart *chart, size_t arm, size_t run) {
    size_t round = chart->comparison->arms.items[arm].runs.items[run].round;
    struct point point = {(double)(round ? round : run + 1),
                          value_in_run(&chart->speed->arms[arm], run)};
    if (chart->energy)
        point.x = value_in_run(&chart->energy->arms[arm], run);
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

    struct axis runs = {0.5, most.x + 0.5, ceil(most.x / 8)};
    return (struct plot){.x = chart->energy ? axis_around(0, most.x * 1.05, 4) : runs,
                         .y = axis_around(0, most.y * 1.05, 5),
                         .height_px = HEIGHT_PX};
}

// Colours repeat from the seventh arm on, so the arms are then numbered too.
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

static void draw_arm(const struct chart *chart, const struct plot *plot, size_t arm,
                     struct text *out) {
    struct point last = {NAN, NAN};
    for (size_t run = 0; run < chart->comparison->arms.items[arm].runs.count; run++) {
        struct point point = point_of(chart, arm, run);
        if (isnan(point.x + point.y))
            continue;

        if (!chart->energy && point.x == last.x + 1)
            plot_line(plot, last.x, last.y, point.x, point.y, arm, out);
        draw_dot(chart, plot, arm, point, chart->energy ? 2.5 : 3.5, out);
        last = point;
    }

    if (chart->energy) {
        last = (struct point){chart->energy->arms[arm].median, chart->speed->arms[arm].median};
        draw_dot(chart, plot, arm, last, 7, out);
    }
    if (has_numbers(chart->comparison) && !isnan(last.x))
        markup_addf(out, "<text x=\"%.2f%%\" y=\"%.2f%%\" dx=\"9\" dy=\"4\">%zu</text>",
                    axis_pct(&plot->x, last.x), 100 - axis_pct(&plot->y, last.y), arm + 1);
}

static void draw_chart(const struct chart *chart, struct text *out) {
    const struct comparison *comparison = chart->comparison;
    const char *unit = metric_is(chart->speed->metric, "tokens_per_s") ? "token" : "request";
    struct text across = {0}, up = {0};
    text_addf(&up, "%s: %ss per second", chart->speed->phase, unit);
    if (chart->energy)
        text_addf(&across, "joules per %s", unit);
    else
        text_add(&across, comparison->arms.items[0].sweep ? "round" : "run");
    if (chart->energy && comparison->first_scoped->scope_label)
        text_add_item(&across, ", ", comparison->first_scoped->scope_label);

    struct plot plot = fit_plot(chart);
    plot.x_title = across.data;
    plot.y_title = up.data;
    plot_begin(&plot, out);
    for (size_t arm = 0; arm < comparison->arms.count; arm++)
        if (shows_arm(chart, arm))
            draw_arm(chart, &plot, arm, out);
    plot_end(NULL, out);

    free(across.data);
    free(up.data);
}

struct charts {
    struct chart items[MOST_CHARTS];
    size_t count;
};

// A speed without energy is drawn only if it has repeats.
static void add_charts(const struct comparison *comparison, const char *speed_key,
                       const char *energy_key, bool with_energy, struct charts *charts) {
    struct metric_rows speeds = comparison_table(comparison, speed_key);
    struct metric_rows energies = comparison_table(comparison, energy_key);
    struct string_index phases = {0};
    for (size_t i = 0; i < energies.count; i++)
        string_index_add(&phases, energies.rows[i].phase);

    for (size_t i = 0; i < speeds.count && charts->count < MOST_CHARTS; i++) {
        struct chart chart = {comparison, &speeds.rows[i]};
        size_t place = string_index_find(&phases, chart.speed->phase);
        bool has_repeats = false;
        for (size_t arm = 0; arm < comparison->arms.count; arm++) {
            has_repeats |= chart.speed->arms[arm].runs > 1;
            if (place < energies.count && row_shares_axis(comparison, &energies.rows[place], arm))
                chart.energy = &energies.rows[place];
        }

        if (chart.energy ? with_energy : has_repeats && !with_energy)
            charts->items[charts->count++] = chart;
    }
    string_index_free(&phases);
}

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

static void write_section(const struct comparison *comparison, bool with_energy, struct text *out) {
    struct charts charts = {0};
    add_charts(comparison, "tokens_per_s", "j_per_token", with_energy, &charts);
    add_charts(comparison, "requests_per_s", "j_per_request", with_energy, &charts);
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
                    comparison->first_scoped->measured);
}

void compare_write_plots(const struct comparison *comparison, struct text *out) {
    write_section(comparison, true, out);
    write_section(comparison, false, out);
}
