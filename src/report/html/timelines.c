// The page's stacked timelines. They stretch to any width, and timelines.js reads the cursor's
// values from the paths themselves, so each reading is stored once.
#include <math.h>
#include <stdlib.h>

#include "draw/plot.h"
#include "report/html/html.h"

enum { WIDTH = 800000, SLICES = 2000, MOST_KEYS = 12 };
enum { PANEL_PX = 96, LANE_PX = 22, LIMIT_PX = 8, BLEED_PX = 2 };
// The charts' least width under each of the rules in page.css.
enum { NARROW_PX = 230, WIDE_PX = 880 };

static void begin_zoomed(int height_px, struct text *out) {
    markup_addf(out,
                "<svg class=\"zoomed\" y=\"%d\" height=\"%d\" viewBox=\"0 %d %d %d\" "
                "preserveAspectRatio=\"none\">",
                -BLEED_PX, height_px + 2 * BLEED_PX, -BLEED_PX, WIDTH, height_px + 2 * BLEED_PX);
}

static void write_time_axis(const struct strips *strips, struct text *out) {
    text_add(out, "<svg class=\"strip time\" height=\"1\">");
    plot_write_x_labels(&strips->time, out);
    text_add(out, "</svg>\n");
}

static void write_label(const struct strips *strips, const struct band_label *label,
                        struct text *out) {
    double from = strips_x(strips, label->window.from_ns),
           to = strips_x(strips, label->window.to_ns);
    double share = (to - from) / WIDTH;
    const char *look = share * WIDE_PX >= label->width_px ? "fits-wide" : "";
    markup_addf(out,
                "<text class=\"label %s\" x=\"%.2f%%\" y=\"15\" data-from=\"%g\" data-to=\"%g\" "
                "data-px=\"%g\">%s</text>",
                share * NARROW_PX >= label->width_px ? "fits" : look, 50 * (from + to) / WIDTH,
                from, to, label->width_px, label->name);
}

static void write_lane(const struct strips *strips, struct text *out) {
    const struct bands *bands = &strips->bands;
    text_add(out, "<figure><figcaption><b>Phases</b> ");
    for (size_t i = 0; i < bands->phases.count && i < MOST_KEYS; i++)
        if (bands->phases.items[i].windows.count)
            markup_addf(out, "<span class=\"key\"><i class=\"pale %s\"></i>%s</span> ",
                        bands->phases.items[i].look, bands->phases.items[i].name);

    markup_addf(out,
                "</figcaption>\n<svg class=\"strip\" height=\"%d\" role=\"img\" "
                "aria-label=\"Phases over time\">",
                LANE_PX);
    strips_define_phases(strips, PANEL_PX, out);
    begin_zoomed(LANE_PX - BLEED_PX, out);
    text_add(out, "<use class=\"lane\" href=\"#phases\"/></svg>");

    for (size_t i = 0; i < bands->labels.count; i++)
        write_label(strips, &bands->labels.items[i], out);
    text_add(out, "</svg></figure>\n");
}

static void write_limit(const struct strips *strips, const struct limit *limit, struct text *out) {
    markup_addf(out,
                "<figure><figcaption><b class=\"%s\">%s</b> %s</figcaption>\n"
                "<svg class=\"strip\" height=\"%d\" role=\"img\" aria-label=\"%s\">",
                limit->is_fault ? "mark" : "", limit->is_fault ? "! Throttled" : "Limit",
                limit->words, LIMIT_PX, limit->words);
    begin_zoomed(LIMIT_PX, out);
    markup_addf(out, "<path class=\"limit %s\" d=\"", limit->is_fault ? "c5" : "plain");
    strips_add_boxes(strips, &limit->windows, LIMIT_PX, out);
    text_add(out, "\"/></svg></svg></figure>\n");
}

// The path holds whole multiples of a quantum, which is at most a ten-thousandth of the peak.
static void write_trace(const struct strips *strips, const struct panel *panel, size_t index,
                        const struct axis *y, struct text *out) {
    const struct trace *trace = &panel->traces.items[index];
    double largest = fmax(fabs(trace->low), fabs(trace->high)) / panel->scale;
    double quantum = power_of_ten(floor(log10(fmax(largest, 1e-6))) - 4);
    double px_per_unit = PANEL_PX / (y->high - y->low);
    markup_addf(out, "<path data-quantum=\"%g\" transform=\"matrix(1 0 0 %g 0 %g)\"", quantum,
                -quantum * px_per_unit, y->high * px_per_unit);
    strips_add_line(strips, panel, index, 0, 1 / (panel->scale * quantum), out);
}

static void write_panel(const struct strips *strips, const struct panel *panel, struct text *out) {
    struct axis y = strips_y_axis(panel);
    markup_addf(out, "<figure class=\"panel\"><figcaption><b>%s, %s</b> ", panel->title,
                panel->unit);
    for (size_t i = 0; i < panel->traces.count; i++)
        markup_addf(out, "<span class=\"key\"><i class=\"c%zu\"></i>%s <output></output></span> ",
                    i, panel->traces.items[i].name);

    markup_addf(out,
                "</figcaption>\n<svg class=\"strip\" height=\"%d\" role=\"img\" aria-label=\"%s "
                "over time\">",
                PANEL_PX, panel->title);
    plot_write_y_axis(&y, out);
    begin_zoomed(PANEL_PX, out);
    text_add(out, "<use class=\"shade\" href=\"#phases\"/>\n");

    for (size_t i = panel->traces.count; i-- > 0;)
        write_trace(strips, panel, i, &y, out);
    text_add(out, "</svg></svg></figure>\n");
}

void html_write_timelines(const struct summary *summary, struct strips *strips, struct text *out) {
    strips_make(summary, WIDTH, 1, SLICES, strips);
    text_addf(out,
              "<h2>Timeline</h2>\n<div id=\"timelines\" data-from-s=\"%.9g\" data-to-s=\"%.9g\">\n",
              strips->time.low, strips->time.high);
    write_lane(strips, out);
    html_write_lanes(summary, strips, out);

    if (strips->panels.count > 2)
        write_time_axis(strips, out);
    for (size_t i = 0; i < strips->bands.limits.count; i++)
        write_limit(strips, &strips->bands.limits.items[i], out);

    for (size_t i = 0; i < strips->panels.count; i++)
        write_panel(strips, &strips->panels.items[i], out);
    write_time_axis(strips, out);

    struct text note = {0};
    strips_describe(strips, &note);
    markup_addf(out, "</div>\n<p><small>Time counts from the command's start. %s</small></p>\n",
                note.data);
    free(note.data);
}
