// The page's tables of phases.
#include <stdlib.h>

#include "analysis/readings.h"
#include "report/facts.h"
#include "report/html/html.h"

static bool has_caveat(const struct summary *summary, enum warning_kind caveat) {
    const struct phase *phase;
    for (size_t row = 0; (phase = table_row(summary, row, STYLE_HTML)); row++)
        if (caveat_applies(summary, phase, caveat))
            return true;
    return false;
}

static void write_key(const struct summary *summary, struct text *out) {
    char *scope = scope_name(summary);
    text_add(out, "<p><small>");
    if (summary->phases.count > HTML_MOST_ROWS)
        markup_addf(out, "These are the first %d of %zu phases. ", HTML_MOST_ROWS,
                    summary->phases.count);
    if (table_has_column(summary, "tokens_per_s_stddev"))
        text_add(out, "After a speed, ± is the standard deviation over the phase's spans. ");

    if (table_has_column(summary, "energy_j"))
        markup_addf(out,
                    "Energy and watts are those of %s. After an energy, ± is the error that comes "
                    "from the timing of the readings; the sensor's own error is not included. ",
                    scope);

    for (enum warning_kind caveat = 0; caveat < CAVEAT_COUNT; caveat++)
        if (has_caveat(summary, caveat))
            markup_addf(out, "<b class=\"mark\">%s</b>&nbsp;%s: %s. ", WARNINGS[caveat].mark,
                        WARNINGS[caveat].code, WARNINGS[caveat].meaning);
    text_add(out, "</small></p>\n");
    free(scope);
}

enum { RANGES_A_TABLE = 4 };

struct range_column {
    const struct panel *panel;
    const struct trace *trace;
};

struct range_columns {
    ARRAY_OF(struct range_column);
};

static void choose_ranges(const struct panels *panels, enum quantity quantity,
                          struct range_columns *columns) {
    for (size_t i = 0; i < panels->count; i++) {
        const struct panel *panel = &panels->items[i];
        for (size_t j = 0; panel->quantity == quantity && j < panel->traces.count; j++)
            if (!panel->traces.items[j].rail || panel->traces.items[j].rail->in_scope)
                ARRAY_PUSH(columns, (struct range_column){panel, &panel->traces.items[j]});
    }
}

static void write_range(const struct summary *summary, const struct phase *phase,
                        const struct trace *trace, struct text *out) {
    static const char *const classes[] = {"low", "median", "high"};
    struct range range = readings_range(&trace->series, &phase->windows);
    enum warning_kind caveat = trace->rail ? WARNING_UNRESOLVED : WARNING_THROTTLED;
    bool is_marked = range.count && caveat_applies(summary, phase, caveat);

    double values[] = {range.min, range.median, range.max};
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        markup_addf(out, "<td class=\"%s\">", classes[i]);
        page_add_figure(out, is_marked ? WARNINGS[caveat].mark : "");
        markup_addf(out, "%s</td>", show_number(values[i]).text);
    }
}

static void write_ranges(const struct summary *summary, const struct range_column *columns,
                         size_t count, struct text *out) {
    text_add(out, "<div class=\"wide\"><table class=\"ranges\">\n"
                  "<thead><tr><th rowspan=\"2\">phase</th>");
    for (size_t i = 0; i < count; i++)
        markup_addf(out, "<th colspan=\"3\" class=\"group\"><b>%s, %s</b> %s</th>",
                    columns[i].panel->title, columns[i].panel->unit, columns[i].trace->name);
    text_add(out, "</tr>\n<tr>");
    for (size_t i = 0; i < count; i++)
        text_add(out, "<th class=\"low\">min</th><th>median</th><th>max</th>");
    text_add(out, "</tr></thead>\n<tbody>\n");

    const struct phase *phase;
    for (size_t row = 0; (phase = table_row(summary, row, STYLE_HTML)); row++) {
        markup_addf(out, "<tr class=\"%s\"><th class=\"name\">%s</th>",
                    phase == &summary->total ? "total" : "", phase->name);
        for (size_t i = 0; i < count; i++)
            write_range(summary, phase, columns[i].trace, out);
        text_add(out, "</tr>\n");
    }
    text_add(out, "</tbody></table></div>\n");
}

void html_write_phases(const struct summary *summary, const struct panels *panels,
                       struct text *out) {
    style_section(out, STYLE_HTML, "Phases");
    table_write(summary, STYLE_HTML, out);
    write_key(summary, out);

    struct range_columns columns = {0};
    choose_ranges(panels, QUANTITY_CLOCK, &columns);
    choose_ranges(panels, QUANTITY_VOLTAGE, &columns);
    choose_ranges(panels, QUANTITY_POWER, &columns);

    for (size_t first = 0; first < columns.count; first += RANGES_A_TABLE) {
        size_t left = columns.count - first;
        write_ranges(summary, columns.items + first, left < RANGES_A_TABLE ? left : RANGES_A_TABLE,
                     out);
    }
    free(columns.items);
}
