// The requests of a load on the page's timeline, in lanes. Each waits, and then streams.
#include <math.h>
#include <stdlib.h>

#include "draw/escape.h"
#include "draw/plot.h"
#include "engines/requests.h"
#include "report/html/html.h"

// These bound the size of the page, whatever the load.
enum { MOST_ROWS = 32, MOST_BARS = 6000, HEIGHT_PX = 128, MOST_ROW_PX = 12 };

enum part { WAITING, STREAMING, FAILED, PARTS };

static const struct {
    const char *name;
    size_t colour;
} LOOKS[PARTS] = {{"waiting for the first token", 1}, {"streaming", 0}, {"failed", 5}};

// One request, or several of one lane that are too short to be drawn apart.
struct bar {
    int64_t from_ns, parts_ns[PARTS];
    size_t requests;
};

struct chart {
    const struct strips *strips;
    struct text paths[PARTS];
    bool has_joined;
};

static void add_request(struct bar *bar, const struct request *request) {
    if (bar->requests++ == 0)
        bar->from_ns = request->sent_ns;

    int64_t first_ns = request->first_token_ns ? request->first_token_ns : request->done_ns;
    bool has_failed = request_has_failed(request);
    bar->parts_ns[has_failed ? FAILED : WAITING] += first_ns - request->sent_ns;
    bar->parts_ns[has_failed ? FAILED : STREAMING] += request->done_ns - first_ns;
}

// Also empties the bar.
static void draw_bar(struct chart *chart, size_t row, struct bar *bar) {
    int64_t at_ns = bar->from_ns;
    for (enum part part = 0; part < PARTS; part++) {
        double from = strips_x(chart->strips, at_ns);
        at_ns += bar->parts_ns[part];
        if (bar->parts_ns[part] > 0)
            text_addf(&chart->paths[part], "M%.0f %zuh%.0f", from, row,
                      strips_x(chart->strips, at_ns) - from);
    }

    chart->has_joined |= bar->requests > 1;
    *bar = (struct bar){0};
}

// Draws every `stride`th lane.
static void draw_lanes(const struct summary *summary, size_t stride, size_t rows,
                       struct chart *chart) {
    const struct requests *requests = &summary->recording->requests;
    int64_t shortest_ns = 0;
    if (requests->count / stride > MOST_BARS)
        shortest_ns =
            (summary->window.to_ns - summary->window.from_ns) / (int64_t)(MOST_BARS / rows);

    struct bar bars[MOST_ROWS] = {0};
    for (size_t i = 0; i < requests->count; i++) {
        const struct request *request = &requests->items[i];
        if (request->lane % stride)
            continue;

        size_t row = request->lane / stride;
        if (bars[row].requests && request->sent_ns - bars[row].from_ns >= shortest_ns)
            draw_bar(chart, row, &bars[row]);
        add_request(&bars[row], request);
    }

    for (size_t row = 0; row < rows; row++)
        draw_bar(chart, row, &bars[row]);
}

void html_write_lanes(const struct summary *summary, const struct strips *strips,
                      struct text *out) {
    size_t lanes = summary->recording->requests.lanes.count;
    if (!summary->soak || !summary->soak->is_load || lanes == 0)
        return;

    size_t stride = (lanes - 1) / MOST_ROWS + 1, rows = (lanes - 1) / stride + 1;
    struct chart chart = {strips};
    draw_lanes(summary, stride, rows, &chart);

    text_add(out, "<figure><figcaption><b>Requests</b> ");
    for (enum part part = 0; part < PARTS; part++)
        if (chart.paths[part].length)
            plot_write_key(LOOKS[part].colour, LOOKS[part].name, out);
    if (stride > 1)
        markup_addf(out, "<small>%zu of %zu lanes are shown.</small> ", rows, lanes);
    if (chart.has_joined)
        text_add(out, "<small>Each bar adds up several requests.</small>");

    double height_px = (double)rows * fmin(MOST_ROW_PX, floor(HEIGHT_PX / (double)rows));
    markup_addf(out,
                "</figcaption>\n<svg class=\"strip\" height=\"%g\" role=\"img\" "
                "aria-label=\"Requests over time, in lanes\"><svg class=\"zoomed\" "
                "viewBox=\"0 -0.5 %g %zu\" preserveAspectRatio=\"none\">",
                height_px, strips->width, rows);

    for (enum part part = 0; part < PARTS; part++) {
        if (chart.paths[part].length)
            text_addf(
                out,
                "<path class=\"c%zu\" stroke=\"currentColor\" stroke-width=\".75\" d=\"%s\"/>\n",
                LOOKS[part].colour, chart.paths[part].data);
        free(chart.paths[part].data);
    }
    text_add(out, "</svg></svg></figure>\n");
}
