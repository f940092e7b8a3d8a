// Draws a chart of one quantity against another, as SVG.
#include "draw/plot.h"

#include <math.h>

#include "draw/escape.h"

void plot_write_x_labels(const struct axis *x, struct text *out) {
    double value;
    for (size_t i = 0; axis_tick(x, i, &value); i++)
        markup_addf(out, "<text class=\"tick x\" x=\"%.2f%%\" y=\"100%%\" dy=\"16\">%s</text>",
                    axis_pct(x, value), axis_label(x, value).text);
}

void plot_write_y_axis(const struct axis *y, struct text *out) {
    double value;
    for (size_t i = 0; axis_tick(y, i, &value); i++) {
        double down_pct = 100 - axis_pct(y, value);
        markup_addf(out,
                    "<line class=\"grid\" x2=\"100%%\" y1=\"%.2f%%\" y2=\"%.2f%%\"/>"
                    "<text class=\"tick y\" x=\"-6\" y=\"%.2f%%\" dy=\"4\">%s</text>",
                    down_pct, down_pct, down_pct, axis_label(y, value).text);
    }
}

void plot_write_key(size_t colour, const char *name, struct text *out) {
    markup_addf(out, "<span class=\"key\"><i class=\"c%zu\"></i>%s</span> ", colour % COLOUR_COUNT,
                name);
}

void plot_begin(const struct plot *plot, struct text *out) {
    markup_addf(out,
                "<figure class=\"plot\"><figcaption><b>%s</b></figcaption>\n"
                "<svg height=\"%d\" role=\"img\" aria-label=\"%s against %s\">",
                plot->y_title, plot->height_px, plot->y_title, plot->x_title);
    plot_write_y_axis(&plot->y, out);
    plot_write_x_labels(&plot->x, out);
    markup_addf(out, "<text class=\"tick x\" x=\"50%%\" y=\"100%%\" dy=\"34\">%s</text>\n",
                plot->x_title);
}

void plot_dot(const struct plot *plot, double x, double y, double radius_px, size_t colour,
              const char *tip, struct text *out) {
    markup_addf(out, "<circle class=\"dot c%zu\" cx=\"%.2f%%\" cy=\"%.2f%%\" r=\"%.1f\">",
                colour % COLOUR_COUNT, axis_pct(&plot->x, x), 100 - axis_pct(&plot->y, y),
                radius_px);
    if (tip)
        markup_addf(out, "<title>%s</title>", tip);
    text_add(out, "</circle>");
}

void plot_line(const struct plot *plot, double x1, double y1, double x2, double y2, size_t colour,
               struct text *out) {
    markup_addf(out,
                "<line class=\"trace c%zu\" x1=\"%.2f%%\" y1=\"%.2f%%\" x2=\"%.2f%%\" "
                "y2=\"%.2f%%\"/>",
                colour % COLOUR_COUNT, axis_pct(&plot->x, x1), 100 - axis_pct(&plot->y, y1),
                axis_pct(&plot->x, x2), 100 - axis_pct(&plot->y, y2));
}

void plot_error_bar(const struct plot *plot, double x, double low, double high, size_t colour,
                    struct text *out) {
    text_add(out, "<g class=\"error-bar\">");
    plot_line(plot, x, fmax(low, plot->y.low), x, fmin(high, plot->y.high), colour, out);
    text_add(out, "</g>");
}

void plot_marker(const struct plot *plot, double x, double y, size_t colour, const char *label,
                 struct text *out) {
    double x_pct = axis_pct(&plot->x, x);
    markup_addf(out,
                "<g class=\"marker c%zu\"><line x1=\"%.2f%%\" x2=\"%.2f%%\" y2=\"100%%\"/>"
                "<circle cx=\"%.2f%%\" cy=\"%.2f%%\" r=\"8\"/>"
                "<text class=\"label\" x=\"%.2f%%\" dy=\"-4\">%s</text></g>",
                colour % COLOUR_COUNT, x_pct, x_pct, x_pct, 100 - axis_pct(&plot->y, y), x_pct,
                label);
}

void plot_end(const struct strings *legend, struct text *out) {
    text_add(out, "</svg>\n<p class=\"legend\">");
    for (size_t i = 0; legend && i < legend->count; i++)
        plot_write_key(i, legend->items[i], out);
    text_add(out, "</p></figure>\n");
}
