// A watch's page: the totals, the days, and the last hours.
#include <math.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "draw/page.h"
#include "draw/plot.h"
#include "report/watch/watch.h"

enum { CHART_HEIGHT_PX = 150, MOST_CHARTED_DAYS = 92, MOST_DATE_LABELS = 4, MOST_LEVELS = 150 };
// The path's own units, across and down.
enum { PATH_SIZE = 2000 };

static const struct chart {
    const char *title;
    size_t offset;
    bool starts_at_zero;
} CHARTS[] = {
    {"Power, W", offsetof(struct watch_point, power_w), true},
    {"Tokens/s", offsetof(struct watch_point, tokens_per_s), true},
    {"Temperature, °C", offsetof(struct watch_point, gauges[TALLY_TEMPERATURE_C])},
};

static double value_of(const struct watch_point *point, const struct chart *chart) {
    double value;
    memcpy(&value, (const char *)point + chart->offset, sizeof value);
    return value;
}

// A value over a stretch of time, which is given as ages.
struct level {
    double from_s, to_s, value;
};

struct levels {
    ARRAY_OF(struct level);
};

static bool goes_on(const struct level *before, const struct level *next) {
    return before->to_s - next->from_s < (next->from_s - next->to_s) / 2;
}

// More levels than a chart has room for would paint it over, so neighbours are averaged.
static struct levels levels_of(const struct watch_points *points, const struct chart *chart) {
    struct levels levels = {0};
    for (size_t i = 0; i < points->count; i++) {
        const struct watch_point *point = &points->items[i];
        struct level next = {point->age_s + point->duration_s, point->age_s,
                             value_of(point, chart)};
        struct level *last = levels.count ? ARRAY_LAST(&levels) : NULL;
        if (isnan(next.value))
            continue;

        if (last && goes_on(last, &next) && i % (points->count / MOST_LEVELS + 1) != 0) {
            last->to_s = next.to_s;
            last->value +=
                (next.value - last->value) * point->duration_s / (last->from_s - last->to_s);
        } else {
            ARRAY_PUSH(&levels, next);
        }
    }
    return levels;
}

// It breaks where nothing was watched.
static void write_line(const struct plot *plot, const struct levels *levels, int colour,
                       struct text *out) {
    markup_addf(out,
                "<svg viewBox=\"0 0 %d %d\" preserveAspectRatio=\"none\" overflow=\"visible\">"
                "<path class=\"trace c%d\" d=\"",
                PATH_SIZE, PATH_SIZE, colour);

    for (size_t i = 0; i < levels->count; i++) {
        const struct level *level = &levels->items[i];
        double y = (100 - axis_pct(&plot->y, level->value)) * PATH_SIZE / 100;
        if (i > 0 && goes_on(level - 1, level))
            text_addf(out, "V%.0f", y);
        else
            text_addf(out, "M%.0f %.0f", axis_pct(&plot->x, -level->from_s) * PATH_SIZE / 100, y);
        text_addf(out, "H%.0f", axis_pct(&plot->x, -level->to_s) * PATH_SIZE / 100);
    }
    text_add(out, "\"/></svg>");
}

static void write_chart(const struct watch_points *points, const struct chart *chart,
                        struct text *out) {
    struct levels levels = levels_of(points, chart);
    double low = NAN, high = NAN;
    for (size_t i = 0; i < levels.count; i++) {
        low = fmin(low, levels.items[i].value);
        high = fmax(high, levels.items[i].value);
    }
    if (levels.count == 0)
        return;

    const struct plot plot = {
        axis_of_time(-(points->items->age_s + points->items->duration_s), 0, 4),
        chart->starts_at_zero ? axis_around(0, fmax(high, 1), 3)
                              : axis_around(low - 1, high + 1, 3),
        "before the last reading", chart->title, CHART_HEIGHT_PX};
    plot_begin(&plot, out);
    write_line(&plot, &levels, (int)(chart - CHARTS), out);
    plot_end(NULL, out);
    free(levels.items);
}

void watch_write_charts(const char *title, const struct watch_points *points, struct text *out) {
    struct text charts = {0};
    for (size_t i = 0; i < COUNT_OF(CHARTS); i++)
        write_chart(points, &CHARTS[i], &charts);

    if (charts.length) {
        markup_addf(out, "<h2>%s</h2>\n", title);
        text_addf(out, "<div class=\"charts\">%s</div>\n", charts.data);
    }
    free(charts.data);
}

// A day's energy in kWh, as it is stacked.
enum { PART_COUNT = 4 };
static const char *const PART_NAMES[PART_COUNT] = {"busy", "idle", "no model loaded", "all"};

static double part_kwh(const struct watch_figures *day, size_t part) {
    const double joules[PART_COUNT] = {day->busy_j, day->idle_j, day->unloaded_j,
                                       day->energy_j -
                                           fmax(0, day->busy_j + day->idle_j + day->unloaded_j)};
    return joules[part] > 1e-3 ? joules[part] / 3.6e6 : 0;
}

static void write_bar(const struct axis *y, const struct watch_day *day, double left_pct,
                      double width_pct, bool *has_part, struct text *out) {
    double below_kwh = 0;
    for (size_t part = 0; part < PART_COUNT; part++) {
        double kwh = part_kwh(&day->figures, part);
        if (kwh == 0)
            continue;

        below_kwh += kwh;
        has_part[part] = true;
        markup_addf(out,
                    "<rect class=\"solid c%zu\" x=\"%.2f%%\" y=\"%.2f%%\" width=\"%.2f%%\" "
                    "height=\"%.2f%%\"><title>%s, %s: %s kWh</title></rect>",
                    part, left_pct, 100 - axis_pct(y, below_kwh), width_pct, axis_pct(y, kwh),
                    watch_show_date(day->day).text, PART_NAMES[part],
                    watch_show_kwh(kwh * 3.6e6).text);
    }
}

static void write_day_chart(const struct watch_day *days, size_t count, struct text *out) {
    double highest_kwh = 0;
    for (size_t i = 0; i < count; i++)
        highest_kwh = fmax(highest_kwh, days[i].figures.kwh);
    if (count < 2 || highest_kwh == 0)
        return;

    struct axis y = axis_around(0, highest_kwh, 4);
    text_add(out, "<figure class=\"plot\"><figcaption><b>Energy, kWh</b></figcaption>\n"
                  "<svg height=\"200\" role=\"img\" aria-label=\"Energy of each day\">");
    plot_write_y_axis(&y, out);

    bool has_part[PART_COUNT] = {false};
    double step_pct = 100 / (double)count;
    for (size_t i = 0; i < count; i++) {
        write_bar(&y, &days[i], ((double)i + 0.1) * step_pct, 0.8 * step_pct, has_part, out);
        if (i % ((count + MOST_DATE_LABELS - 1) / MOST_DATE_LABELS) == 0)
            markup_addf(out, "<text class=\"tick x\" x=\"%.2f%%\" y=\"100%%\" dy=\"16\">%s</text>",
                        ((double)i + 0.5) * step_pct,
                        watch_show_date(days[i].day).text + strlen("YYYY-"));
    }

    text_add(out, "</svg>\n<p class=\"legend\">");
    for (size_t part = 0; part < PART_COUNT; part++)
        if (has_part[part])
            plot_write_key(part, PART_NAMES[part], out);
    text_add(out, "</p></figure>\n");
}

void watch_write_days(const struct watch_summary *summary, struct text *out) {
    size_t charted = min_size(summary->days.count, MOST_CHARTED_DAYS);
    text_add(out, "<h2>Days</h2>\n");
    if (charted)
        write_day_chart(summary->days.items + summary->days.count - charted, charted, out);
    watch_write_table(summary, SIZE_MAX, STYLE_HTML, out);
}

static void write_card(const char *title, const char *bound, struct shown figure, const char *unit,
                       const char *remark, struct text *out) {
    if (*figure.text)
        markup_addf(out,
                    "<div class=\"card\"><h3>%s</h3><p><b>%s%s</b> %s</p><small>%s</small></div>\n",
                    title, bound, figure.text, unit, remark);
}

static void write_cards(const struct watch_figures *total, struct text *out) {
    const char *energy_bound = total->may_lack_energy ? "≥" : "";
    char *watched = string_format("in %s", show_seconds(total->duration_s).text);
    text_add(out, "<div class=\"cards\">");
    write_card("Energy", energy_bound, watch_show_kwh(total->energy_j), "kWh", watched, out);
    write_card("Cost", energy_bound, watch_show_cost(total->cost), "", "of that energy", out);
    bool is_millions = total->tokens >= 1e6;
    write_card("Tokens", total->may_lack_tokens ? "≥" : "",
               is_millions ? show_number(total->tokens / 1e6) : watch_show_count(total->tokens),
               is_millions ? "million" : "", "of output", out);
    write_card("Per token", total->may_lack_tokens ? "≤" : "", show_number(total->j_per_token), "J",
               "with the idle time", out);
    write_card("Idle", "", show_number(total->idle_share_pct), "%", "of the energy", out);
    text_add(out, "</div>\n");
    free(watched);
}

void watch_write_html(const struct watch_summary *summary, struct style style, struct text *out) {
    char *title = watch_title(summary);
    style = STYLE_HTML;
    page_begin(out, title);
    markup_addf(out, "<h1>%s</h1>\n<p class=\"lead\">", title);
    if (summary->days.count)
        markup_addf(out, "%s", watch_show_date(summary->days.items->day).text);
    if (summary->days.count > 1)
        markup_addf(out, " to %s", watch_show_date(ARRAY_LAST(&summary->days)->day).text);
    text_add(out, "</p>\n");

    write_cards(&summary->total, out);
    if (summary->minutes.count > 5)
        watch_write_charts("The last 24 hours", &summary->minutes, out);
    else
        watch_write_charts("The last minutes", &summary->seconds, out);
    watch_write_days(summary, out);
    notes_write("What was watched", watch_notes(summary), style, out);
    page_end(out, NULL);
    free(title);
}
