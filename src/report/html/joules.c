// Where the joules went: a bar for each phase, divided by rail in the power chart's colours.
#include <math.h>
#include <stdlib.h>

#include "draw/plot.h"
#include "report/html/html.h"

static void write_bar(const struct summary *summary, const struct figures *figures, double widest_j,
                      struct text *out) {
    double before_j = 0;
    text_add(out, "<svg height=\"16\">");
    for (size_t i = 0, colour = 0; i < summary->rails.count; i++) {
        if (!summary->rails.items[i].in_scope)
            continue;

        markup_addf(out,
                    "<rect class=\"solid c%zu\" x=\"%.2f%%\" width=\"%.2f%%\" height=\"16\">"
                    "<title>%s: %s</title></rect>",
                    colour++ % COLOUR_COUNT, 100 * before_j / widest_j,
                    100 * figures->rail_j[i] / widest_j, summary->rails.items[i].name,
                    show_joules(figures->rail_j[i]).text);
        before_j += figures->rail_j[i];
    }
    text_add(out, "</svg>");
}

static void write_row(const struct summary *summary, const struct phase *phase, double widest_j,
                      struct text *out) {
    double share_pct = 100 * phase->figures.energy_j / summary->total.figures.energy_j;
    markup_addf(out, "<span>%s</span>", phase->name);
    write_bar(summary, &phase->figures, widest_j, out);
    text_add(out, "<span class=\"number\">");
    page_add_figure(out, table_cell(summary, phase, "energy_j").text);
    text_add(out, "</span><span class=\"number dim\">");
    if (isfinite(share_pct))
        markup_addf(out, "%.0f%%", share_pct);
    text_add(out, "</span>\n");
}

static void write_legend(const struct summary *summary, struct text *out) {
    text_add(out, "<p class=\"legend\">");
    for (size_t i = 0, colour = 0; i < summary->rails.count; i++) {
        if (!summary->rails.items[i].in_scope)
            continue;
        char *key = string_format("%s %s", summary->rails.items[i].name,
                                  show_joules(summary->total.figures.rail_j[i]).text);
        plot_write_key(colour++, key, out);
        free(key);
    }
    markup_addf(out, "<span class=\"dim\">%s</span></p>\n", summary->scope_label);
}

void html_write_joules(const struct summary *summary, struct text *out) {
    size_t count = summary->phases.count < HTML_MOST_ROWS ? summary->phases.count : HTML_MOST_ROWS;
    size_t rails = 0;
    double widest_j = 0;
    for (size_t i = 0; i < count; i++)
        widest_j = fmax(widest_j, summary->phases.items[i].figures.energy_j);

    for (size_t i = 0; i < summary->rails.count; i++)
        rails += summary->rails.items[i].in_scope;
    if (!(widest_j > 0) || count * rails < 2)
        return;

    text_add(out, "<h2>Where the joules went</h2>\n");
    write_legend(summary, out);
    text_add(out, "<div class=\"bars\">\n");
    for (size_t i = 0; i < count; i++)
        if (!isnan(summary->phases.items[i].figures.energy_j))
            write_row(summary, &summary->phases.items[i], widest_j, out);
    text_add(out, "</div>\n");
}
