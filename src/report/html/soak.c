// A soak's section of the page: latency against temperature, accuracy by set, then its tables.
#include <math.h>
#include <stdlib.h>

#include "draw/escape.h"
#include "draw/plot.h"
#include "engines/requests.h"
#include "report/html/html.h"
#include "report/soak.h"

enum { MOST_DOTS = 600 };

struct dot {
    double celsius, latency_ms;
    int64_t sent_ns;
};

struct dots {
    ARRAY_OF(struct dot);
};

static void collect_dots(const struct summary *summary, struct dots *dots) {
    const struct requests *requests = &summary->recording->requests;
    for (size_t i = summary->soak->whole.first; i < requests->count; i++) {
        const struct request *request = &requests->items[i];
        struct window window = request_window(request);
        double celsius = gauge_range(&summary->soak->gauges.temperature, window).mean;
        if (request_is_timed(request) && isfinite(celsius))
            ARRAY_PUSH(dots, (struct dot){celsius, (double)(window.to_ns - window.from_ns) / MS,
                                          window.from_ns});
    }
}

// Every nth request would be the same few prompts in each pass, so the pick wanders.
static bool is_picked(size_t index, size_t count) {
    const double golden_ratio = 1.618033988749895;
    return fmod((double)index * golden_ratio, 1) * (double)count < MOST_DOTS;
}

static void write_dots(const struct soak *soak, const struct dots *dots, struct text *out) {
    struct dot low = dots->items[0], high = low;
    for (const struct dot *dot = dots->items; dot < dots->items + dots->count; dot++) {
        low.celsius = fmin(low.celsius, dot->celsius);
        high.celsius = fmax(high.celsius, dot->celsius);
        high.latency_ms = fmax(high.latency_ms, dot->latency_ms);
    }

    char *x_title = string_format("%s, °C", soak->gauges.temperature.channel->name);
    struct plot plot = {axis_around(low.celsius - 0.5, high.celsius + 0.5, 5),
                        axis_around(0, high.latency_ms, 5), x_title, "Latency, ms", 220};
    bool has_changed = soak->sustained.trend >= TREND_FELL, has_slowest = false;
    size_t shown = 0;

    plot_begin(&plot, out);
    for (size_t i = 0; i < dots->count; i++) {
        const struct dot *dot = &dots->items[i];
        bool is_slowest = !has_slowest && dot->latency_ms == high.latency_ms;
        if (!is_slowest && !is_picked(i, dots->count))
            continue;
        plot_dot(&plot, dot->celsius, dot->latency_ms, 2,
                 has_changed && dot->sent_ns >= soak->sustained.after.from_ns, NULL, out);
        has_slowest |= is_slowest;
        shown++;
    }

    struct strings legend = {0};
    strings_add_split(
        &legend, has_changed ? "an earlier request,one at the sustained speed" : "a request", ",");
    plot_end(&legend, out);
    if (shown < dots->count)
        markup_addf(out, "<small>%zu of %zu requests, spread evenly, with the slowest.</small>\n",
                    shown, dots->count);

    strings_free(&legend);
    free(x_title);
}

static void write_latency(const struct summary *summary, struct text *out) {
    struct dots dots = {0};
    if (!summary->soak->is_load) // under load, the latency tells more about the queue
        collect_dots(summary, &dots);
    if (dots.count > 1) {
        text_add(out, "<div>");
        write_dots(summary->soak, &dots, out);
        text_add(out, "</div>\n");
    }
    free(dots.items);
}

static void write_score(const char *set, const char *match, const struct score *score,
                        size_t colour, struct text *out) {
    if (!score->scored)
        return;

    markup_addf(out, "<span>%s <span class=\"dim\">%s</span></span>", set, match);
    markup_addf(out,
                "<svg height=\"16\"><rect class=\"track\" width=\"100%%\" "
                "height=\"16\"/><rect class=\"solid c%zu\" width=\"%.1f%%\" height=\"16\"/>"
                "<rect class=\"whisker\" x=\"%.1f%%\" width=\"%.1f%%\" y=\"7\" height=\"2\"/></svg>"
                "<span class=\"number\">%.1f%%</span><span class=\"number dim\">of %zu</span>\n",
                colour, score->pct, score->low_pct, score->high_pct - score->low_pct, score->pct,
                score->scored);
}

static void write_accuracy(const struct soak *soak, struct text *out) {
    if (soak->sets.count == 0)
        return;
    text_add(out, "<figure><figcaption><b>Accuracy</b></figcaption>\n<div class=\"bars\">\n");
    for (size_t i = 0; i < soak->sets.count && i < HTML_MOST_ROWS; i++) {
        const struct accuracy *set = &soak->sets.items[i];
        write_score(set->set, set->match, &set->right, 0, out);
        write_score(set->set, "action", &set->action, 1, out);
    }
    text_add(out, "</div>\n<p><small>A line is the 95% interval.</small></p></figure>\n");
}

void html_write_soak(const struct summary *summary, struct text *out) {
    if (!summary->soak || summary->soak->whole.count == 0)
        return;
    text_add(out, "<h2>Requests</h2>\n<div class=\"pair\">\n");
    write_latency(summary, out);
    write_accuracy(summary->soak, out);
    text_add(out, "</div>\n<div class=\"details\">\n");
    soak_write_text(summary, STYLE_HTML, out);
    text_add(out, "</div>\n");
}
