// The top of a bench's page: its answer, and its curves for depth and for users.
#include "report/bench.h"

#include <math.h>
#include <stdlib.h>

#include "base/stats.h"
#include "draw/plot.h"
#include "report/html/html.h"

static const char BENCH_CSS[] = {
#include "bench.css.inc"
};

enum { HEIGHT_PX = 170 };

static void write_headline(const struct headline *headline, struct text *out) {
    markup_addf(out,
                "<div class=\"card\"><h3>%s <span class=\"dim\">%s</span> <span "
                "class=\"dim\">%s</span></h3>",
                headline->label, headline->test, headline->margin.text);
    if (*headline->figure.text) {
        text_add(out, "<p><b>");
        page_add_figure(out, headline->figure.text);
        markup_addf(out, "</b> %s</p>", headline->unit);
    } else {
        text_add(out, "<p class=\"dim\">" NOT_MEASURED "</p>");
    }

    if (headline->energy.length) {
        text_add(out, "<p class=\"energy\">");
        page_add_figure(out, headline->energy.data);
        text_add(out, "</p>");
    }
    markup_addf(out, "<small>%s</small></div>\n", headline->detail.data);
}

// Empties the notes.
static void write_notes(struct notes *notes, struct text *out) {
    notes_write(NULL, *notes, STYLE_HTML, out);
    *notes = (struct notes){0};
}

static struct plot fit_plot(const struct bench_curve *curve, const struct figure *figure,
                            double scale) {
    struct numbers xs = {0};
    double top = 0;
    for (size_t i = 0; i < curve->points->count; i++) {
        ARRAY_PUSH(&xs, bench_curve_x(curve, &curve->points->items[i]));
        top = fmax(top, scale * figure_value(figure, &curve->points->items[i]));
    }

    // The users double from test to test. The depths start at 0, which a log scale lacks.
    struct plot plot = {axis_of_values(xs.items, xs.count, curve->is_of_users),
                        axis_around(0, 1.15 * top, 5), curve->across, .height_px = HEIGHT_PX};
    free(xs.items);
    return plot;
}

// One line of a chart.
struct plotted {
    const char *key;
    double scale; // from the figure's unit to that of the axis
    size_t colour;
};

static void draw_line(const struct summary *summary, const struct bench_curve *curve,
                      const struct plot *plot, struct plotted plotted, struct text *out) {
    const struct figure *figure = figure_find(BENCH_POINT_FIGURES, plotted.key);
    double last_x = NAN, last_y = NAN;
    for (size_t i = 0; i < curve->points->count; i++) {
        const struct bench_point *point = &curve->points->items[i];
        double x = bench_curve_x(curve, point), y = plotted.scale * figure_value(figure, point);
        if (isnan(y))
            continue;

        if (!isnan(last_y))
            plot_line(plot, last_x, last_y, x, y, plotted.colour, out);
        if (figure[1].is_margin && figure_value(figure + 1, point) > 0)
            plot_error_bar(plot, x, y - figure_value(figure + 1, point),
                           y + figure_value(figure + 1, point), plotted.colour, out);
        if (x == curve->knee && string_equal(plotted.key, "tokens_per_s"))
            plot_marker(plot, x, y, plotted.colour, "knee", out);

        char *tip = string_format("%s: %s", point->phase->name,
                                  bench_cell(summary, point, plotted.key).text);
        plot_dot(plot, x, y, 3.5, plotted.colour, tip, out);
        free(tip);
        last_x = x;
        last_y = y;
    }
}

static void draw_chart(const struct summary *summary, const struct bench_curve *curve,
                       const char *title, struct plotted plotted, struct text *out) {
    const struct figure *figure = figure_find(BENCH_POINT_FIGURES, plotted.key);
    size_t known = 0;
    for (size_t i = 0; i < curve->points->count; i++)
        known += isnan(figure_value(figure, &curve->points->items[i])) ? 0 : 1;
    if (known < 2)
        return;

    struct plot plot = fit_plot(curve, figure, plotted.scale);
    plot.y_title = title;
    plot_begin(&plot, out);
    draw_line(summary, curve, &plot, plotted, out);

    bool has_shares = curve->is_of_users && string_equal(plotted.key, "tokens_per_s");
    if (has_shares)
        draw_line(summary, curve, &plot, (struct plotted){"user_tokens_per_s", 1, 1}, out);
    text_add(out, "</svg>\n<p class=\"legend\">");
    if (has_shares) {
        plot_write_key(plotted.colour, "all users", out);
        plot_write_key(1, "each user", out);
    }
    text_add(out, "</p></figure>\n");
}

static void write_curve(const struct summary *summary, const struct bench_curve *curve,
                        struct text *out) {
    markup_addf(out, "<section class=\"curve\"><h2>%s</h2>\n<div class=\"charts\">\n",
                curve->title);
    draw_chart(summary, curve, "Tokens per second",
               (struct plotted){"tokens_per_s", 1, curve->colour}, out);
    draw_chart(summary, curve, "Seconds to the first token",
               (struct plotted){"ttft_ms", 1e-3, curve->colour}, out);

    char *title = string_format("Joules per token%s%s", summary->scope_label ? ", " : "",
                                summary->scope_label ? summary->scope_label : "");
    draw_chart(summary, curve, title, (struct plotted){"j_per_token", 1, curve->colour}, out);
    free(title);
    text_add(out, "</div>\n");

    bench_write_tests(summary, curve, STYLE_HTML, out);
    text_add(out, "</section>\n");
}

void html_begin_bench(const struct summary *summary, struct notes warnings, struct text *out) {
    struct answer answer = answer_make(summary);
    page_begin_styled(out, answer.model, BENCH_CSS);
    markup_addf(out, "<header class=\"bench\">\n<h1>%s</h1>\n<p class=\"lead\">%s</p>\n",
                answer.model, answer.weights);
    write_notes(&answer.setup, out);

    text_add(out, "<div class=\"cards\">\n");
    for (size_t i = 0; i < HEADLINE_COUNT; i++)
        write_headline(&answer.headlines[i], out);
    text_add(out, "</div>\n");

    if (answer.verdict.count) {
        markup_addf(out, "<div class=\"verdict %s\">\n",
                    answer.verdict.items->tone == TONE_WARNING ? "c1" : "c0");
        write_notes(&answer.verdict, out);
        text_add(out, "</div>\n");
    }

    write_notes(&answer.details, out);
    text_add(out, "</header>\n");
    notes_write_warnings(warnings, out);

    for (size_t i = 0; i < answer.curve_count; i++)
        write_curve(summary, &answer.curves[i], out);
    answer_free(&answer);
}
