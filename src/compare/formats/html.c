// comparison.html: what was run, the choice, what changed, and folded away every ratio. It needs no
// script.
#include <stdlib.h>

#include "compare/formats/formats.h"
#include "draw/page.h"

static const char CSS[] = {
#include "compare.css.inc"
};

// Takes over the title, which may be NULL, and the notes.
static void write_card(const char *kind, char *title, struct notes notes, struct text *out) {
    if (notes.count) {
        markup_addf(out, "<div class=\"card %s\">", kind);
        if (title)
            markup_addf(out, "<h3>%s</h3>\n", title);
        notes_write(NULL, notes, STYLE_HTML, out);
        text_add(out, "</div>\n");
    }
    free(title);
}

static void write_answer(const struct comparison *comparison, struct text *out) {
    text_add(out, "<div class=\"answer\">\n");
    write_card("gate", NULL, compare_gate_notes(comparison), out);
    for (size_t i = 0; i < comparison->arms.count; i++) {
        const struct arm *arm = &comparison->arms.items[i];
        bool is_page_title = comparison->arms.count <= 2 && i + 1 == comparison->arms.count;
        write_card("findings", is_page_title ? NULL : compare_pair_title(arm),
                   compare_findings(comparison, arm, true), out);
    }
    text_add(out, "</div>\n");
}

static const char *tone_of(enum verdict verdict) {
    if (!verdict_is_clear(verdict))
        return "dim";
    return verdict == VERDICT_BETTER ? "good" : "bad";
}

// The bars of all tables share a scale of log(ratio), which reaches this far to either side.
static double reach_of(const struct comparison *comparison) {
    double reach = 0.1;
    for (size_t i = 0; i < comparison->rows.count; i++)
        for (size_t arm = 0; arm < comparison->arms.count; arm++) {
            double ratio = comparison->rows.items[i].arms[arm].ratio.value;
            if (ratio > 0)
                reach = fmax(reach, 1.5 * fabs(log(ratio)));
        }
    return reach;
}

static double bar_pct(double ratio, double reach) {
    return 50 + 50 * fmax(-1, fmin(1, log(ratio) / reach));
}

static void write_bar(const struct arm_figure *figure, double reach, struct text *out) {
    text_add(out, "<td class=\"whisker\"><svg aria-hidden=\"true\"><line class=\"one\" x1=\"50%\" "
                  "x2=\"50%\" y2=\"100%\"/>");

    if (!isnan(figure->ratio.low))
        markup_addf(out, "<line class=\"%s\" x1=\"%.1f%%\" x2=\"%.1f%%\" y1=\"50%%\" y2=\"50%%\"/>",
                    tone_of(figure->verdict), bar_pct(figure->ratio.low, reach),
                    bar_pct(figure->ratio.high, reach));
    if (!isnan(figure->ratio.value))
        markup_addf(out, "<circle class=\"%s\" cx=\"%.1f%%\" cy=\"50%%\" r=\"3.5\"/>",
                    tone_of(figure->verdict), bar_pct(figure->ratio.value, reach));
    text_add(out, "</svg></td>");
}

static void write_line(const struct comparison *comparison, const struct row *row, size_t arm,
                       double reach, struct text *out) {
    struct shown cells[COLUMN_COUNT];
    for (enum column column = 0; column < COLUMN_COUNT; column++)
        cells[column] = compare_cell(comparison, row, arm, column);

    markup_addf(out, "<tr><th class=\"phase\">%s</th><td class=\"arm\">", arm ? "" : row->phase);
    compare_write_key(comparison, arm, out);
    if (*cells[COLUMN_RUNS].text)
        markup_addf(out, "<small>in %s of its runs</small>", cells[COLUMN_RUNS].text);

    markup_addf(out,
                "</td><td class=\"median\">%s <small>%s</small></td>"
                "<td class=\"ratio\">%s <small>%s</small></td>",
                cells[COLUMN_MEDIAN].text, cells[COLUMN_SPREAD].text, cells[COLUMN_RATIO].text,
                cells[COLUMN_INTERVAL].text);
    write_bar(&row->arms[arm], reach, out);
    markup_addf(out, "<td class=\"outcome %s\">%s</td></tr>\n", tone_of(row->arms[arm].verdict),
                cells[COLUMN_VERDICT].text);
}

static void write_table(const struct comparison *comparison, const struct metric_rows *table,
                        struct text *out) {
    const char *headings[COLUMN_COUNT];
    for (enum column column = 0; column < COLUMN_COUNT; column++)
        headings[column] =
            compare_column_width(comparison, table, column) ? COLUMN_HEADINGS[column] : "";

    char *title = compare_table_title(comparison, table);
    markup_addf(out,
                "<h2>%s</h2>\n<table class=\"ratios\"><thead><tr><th class=\"phase\">phase</th>"
                "<th class=\"arm\"></th><th class=\"median\">median <small>%s</small></th>"
                "<th class=\"ratio\">%s <small>%s</small></th><th class=\"whisker\"></th>"
                "<th class=\"outcome\"></th></tr></thead>\n",
                title, headings[COLUMN_SPREAD], headings[COLUMN_RATIO], headings[COLUMN_INTERVAL]);
    free(title);

    double reach = reach_of(comparison);
    for (size_t i = 0; i < table->count; i++) {
        text_add(out, "<tbody>\n");
        for (size_t arm = 0; arm < comparison->arms.count; arm++)
            write_line(comparison, &table->rows[i], arm, reach, out);
        text_add(out, "</tbody>\n");
    }
    text_add(out, "</table>\n");
}

void compare_html(const struct comparison *comparison, struct style style, struct text *out) {
    (void)style;
    char *title = compare_title(comparison);
    page_begin_styled(out, title, CSS);
    markup_addf(out, "<h1>%s</h1>\n", title);
    free(title);

    compare_write_pick(comparison, STYLE_HTML, out);
    notes_write(NULL, compare_setup(comparison), STYLE_HTML, out);
    if (comparison->curve.columns.count)
        compare_draw_curve(comparison, out);

    text_add(out, "<section class=\"overview\">\n");
    compare_draw_choice(comparison, out);
    compare_write_overview(comparison, STYLE_HTML, out);
    text_add(out, "</section>\n");
    notes_write_warnings(compare_warnings(comparison), out);
    write_answer(comparison, out);

    text_addf(out, "<details%s><summary>Every run and every ratio</summary>\n",
              comparison->plan->only.count ? " open" : "");
    compare_write_plots(comparison, out);
    for (size_t i = 0; i < comparison->tables.count; i++)
        write_table(comparison, &comparison->tables.items[i], out);
    notes_write(NULL, compare_legend(comparison, true), STYLE_HTML, out);
    text_add(out, "</details>\n");
    page_end(out, NULL);
}
