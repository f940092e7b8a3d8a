// The page's tables of phases.
#include <stdlib.h>

#include "analysis/readings.h"
#include "draw/escape.h"
#include "report/facts.h"
#include "report/html/html.h"

void html_write_cell(struct cell cell, struct text *out) {
    for (size_t i = 0; i < CAVEAT_COUNT; i++)
        if (string_equal(cell.mark, WARNINGS[i].mark))
            markup_addf(out, "<abbr class=\"mark\" title=\"%s: %s\">%s</abbr>", WARNINGS[i].code,
                        WARNINGS[i].meaning, cell.mark);
    markup_addf(out, "%s", cell.figure.text);
}

// The total stays when the table is cut.
static const struct phase *shown_row(const struct summary *summary, size_t row) {
    const struct phase *phase = table_row(summary, row);
    return !phase || row < HTML_MOST_ROWS ? phase : row == HTML_MOST_ROWS ? &summary->total : NULL;
}

static void begin_row(const struct summary *summary, const struct phase *phase, struct text *out) {
    markup_addf(out, "<tr class=\"%s\"><th class=\"name\">%s</th>",
                phase == &summary->total ? "total" : "", phase->name);
}

static void write_key(const struct summary *summary, struct text *out) {
    char *scope = scope_name(summary);
    text_add(out, "<p><small>");
    if (summary->phases.count > HTML_MOST_ROWS)
        markup_addf(out, "These are the first %d of %zu phases. ", HTML_MOST_ROWS,
                    summary->phases.count);
    if (column_is_used(summary, COLUMN_SPREAD))
        text_add(out, "After a speed, ± is the standard deviation over its spans. ");
    if (column_is_used(summary, COLUMN_ENERGY))
        markup_addf(out,
                    "Energy and watts are those of %s; ± bounds the error of sampling, not the "
                    "sensor's own. ",
                    scope);
    for (enum warning_kind caveat = 0; caveat < CAVEAT_COUNT; caveat++)
        if (table_has_caveat(summary, caveat))
            markup_addf(out, "<b class=\"mark\">%s</b>&nbsp;%s: %s. ", WARNINGS[caveat].mark,
                        WARNINGS[caveat].code, WARNINGS[caveat].meaning);
    text_add(out, "</small></p>\n");
    free(scope);
}

static void write_figures(const struct summary *summary, struct text *out) {
    bool is_used[COLUMN_COUNT];
    text_add(out, "<h2>Phases</h2>\n<div class=\"wide\"><table>\n<thead><tr><th>phase</th>");
    for (enum column column = 0; column < COLUMN_COUNT; column++)
        if ((is_used[column] = column_is_used(summary, column)))
            markup_addf(out, "<th class=\"%s\">%s</th>", *column_heading(column) ? "" : "margin",
                        column_heading(column));
    text_add(out, "</tr></thead>\n<tbody>\n");
    const struct phase *phase;
    for (size_t row = 0; (phase = shown_row(summary, row)); row++) {
        begin_row(summary, phase, out);
        for (enum column column = 0; column < COLUMN_COUNT; column++) {
            if (!is_used[column])
                continue;
            text_add(out, *column_heading(column) ? "<td>" : "<td class=\"margin\">");
            html_write_cell(table_cell(summary, phase, column), out);
            text_add(out, "</td>");
        }
        text_add(out, "</tr>\n");
    }
    text_add(out, "</tbody></table></div>\n");
    write_key(summary, out);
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
    struct channel_figures range = readings_range(&trace->series, &phase->windows);
    enum warning_kind caveat = trace->rail ? WARNING_UNRESOLVED : WARNING_THROTTLED;
    bool is_marked = range.readings && caveat_applies(summary, phase, caveat);
    double values[] = {range.min, range.median, range.max};
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        markup_addf(out, "<td class=\"%s\">", classes[i]);
        html_write_cell(
            (struct cell){is_marked ? WARNINGS[caveat].mark : "", show_number(values[i])}, out);
        text_add(out, "</td>");
    }
}

static void write_ranges(const struct summary *summary, const struct range_columns *columns,
                         struct text *out) {
    text_add(
        out,
        "<div class=\"wide\"><table class=\"ranges\">\n<thead><tr><th rowspan=\"2\">phase</th>");
    for (size_t i = 0; i < columns->count; i++)
        markup_addf(out, "<th colspan=\"3\" class=\"group\"><b>%s, %s</b> %s</th>",
                    columns->items[i].panel->title, columns->items[i].panel->unit,
                    columns->items[i].trace->name);
    text_add(out, "</tr>\n<tr>");
    for (size_t i = 0; i < columns->count; i++)
        text_add(out, "<th class=\"low\">min</th><th>median</th><th>max</th>");
    text_add(out, "</tr></thead>\n<tbody>\n");
    const struct phase *phase;
    for (size_t row = 0; (phase = shown_row(summary, row)); row++) {
        begin_row(summary, phase, out);
        for (size_t i = 0; i < columns->count; i++)
            write_range(summary, phase, columns->items[i].trace, out);
        text_add(out, "</tr>\n");
    }
    text_add(out, "</tbody></table></div>\n");
}

void html_write_phases(const struct summary *summary, const struct panels *panels,
                       struct text *out) {
    struct range_columns columns = {0};
    write_figures(summary, out);
    choose_ranges(panels, QUANTITY_CLOCK, &columns);
    choose_ranges(panels, QUANTITY_VOLTAGE, &columns);
    choose_ranges(panels, QUANTITY_POWER, &columns);
    for (size_t first = 0; first < columns.count; first += RANGES_A_TABLE) {
        size_t left = columns.count - first;
        write_ranges(summary,
                     &(struct range_columns){columns.items + first,
                                             left < RANGES_A_TABLE ? left : RANGES_A_TABLE},
                     out);
    }
    free(columns.items);
}
