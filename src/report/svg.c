// The timeline alone, as a picture for a README or a forum. It has no script, and one width.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/unicode.h"
#include "draw/page.h"
#include "draw/plot.h"
#include "draw/strips.h"
#include "report/cells.h"
#include "report/report.h"
#include "report/setup.h"

enum { WIDTH_PX = 880, EDGE_PX = 18, LEFT_PX = 58, CHART_PX = 796, MOST_PHASE_KEYS = 12 };
enum { PANEL_PX = 80, LANE_PX = 20, LIMIT_PX = 7, LINE_PX = 18 };
enum { FONT_PX = 12, LONGEST_PX = WIDTH_PX - 4 * EDGE_PX };

// Where the next words go.
struct pen {
    struct text *out;
    double x_px;
    int y_px; // the baseline
};

static void new_line(struct pen *pen, int extra_px) {
    pen->x_px = EDGE_PX;
    pen->y_px += LINE_PX + extra_px;
}

// `swatch` is a class for a square in front, or NULL. Words too long for a line are cut.
static void write_words(struct pen *pen, const char *look, const char *swatch, const char *words) {
    // These are the sizes in chart.css, with a sixth more for bold.
    double font_px = string_equal(look, "bold") ? 14 : FONT_PX;
    if (string_equal(look, "title"))
        font_px = 20;

    char *printable = unicode_printable(words);
    size_t fits = text_size_fit(printable, font_px, LONGEST_PX);
    char *shown = string_format("%.*s%s", (int)fits, printable, printable[fits] ? "…" : "");
    double swatch_px = swatch ? 14 : 0, width_px = text_size_width_px(shown, font_px);
    if (pen->x_px + swatch_px + width_px > WIDTH_PX - EDGE_PX)
        new_line(pen, 0);

    if (swatch)
        markup_addf(
            pen->out,
            "<rect class=\"solid %s\" x=\"%.0f\" y=\"%d\" width=\"10\" height=\"10\" rx=\"2\"/>",
            swatch, pen->x_px, pen->y_px - 9);

    markup_addf(pen->out, "<text class=\"%s\" x=\"%.0f\" y=\"%d\">%s</text>\n", look,
                pen->x_px + swatch_px, pen->y_px, shown);
    pen->x_px += swatch_px + width_px + 12;
    free(shown);
    free(printable);
}

// From a new line, and wrapped at blanks.
static void write_sentences(struct pen *pen, const char *look, const char *sentences) {
    char *printable = unicode_printable(sentences);
    for (char *rest = printable; *rest; rest += strspn(rest, " ")) {
        size_t length = text_size_line(rest, FONT_PX, LONGEST_PX);
        char *line = string_slice(rest, length);
        new_line(pen, 0);
        write_words(pen, look, NULL, line);
        free(line);
        rest += length;
    }
    free(printable);
}

static void begin_strip(struct pen *pen, int height_px) {
    markup_addf(pen->out, "<svg x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" overflow=\"visible\">",
                LEFT_PX, pen->y_px + 10, CHART_PX, height_px);
    pen->y_px += 10 + height_px;
}

static void describe_phase(const struct summary *summary, const struct band *band,
                           struct text *key) {
    const struct phase *phase = band->phase;
    const struct figures *figures = &phase->figures;
    struct shown caveats = caveats_of(summary, phase, !isnan(figures->j_per_token));
    text_clear(key);
    text_add(key, band->name);
    if (isnan(figures->tokens_per_s))
        return;

    struct shown spread = table_cell(summary, phase, "tokens_per_s_stddev");
    text_addf(key, ": %s tokens/s%s%s", show_number(figures->tokens_per_s).text,
              *spread.text ? " " : "", spread.text);
    if (!isnan(figures->j_per_token))
        text_addf(key, ", %s J/token %s", show_number(figures->j_per_token).text,
                  table_cell(summary, phase, "energy_error_j").text);
    if (*caveats.text)
        text_addf(key, " (%s)", caveats.text);
}

static void write_lane(const struct summary *summary, const struct strips *strips,
                       struct pen *pen) {
    const struct bands *bands = &strips->bands;
    struct text key = {0};
    new_line(pen, 8);
    for (size_t i = 0; i < bands->phases.count && i < MOST_PHASE_KEYS; i++) {
        const struct band *band = &bands->phases.items[i];
        char *swatch = string_format("pale %s", band->look);
        describe_phase(summary, band, &key);
        if (band->phase->role != ROLE_OTHER)
            write_words(pen, "", swatch, key.data);
        free(swatch);
    }

    begin_strip(pen, LANE_PX);
    strips_define_phases(strips, PANEL_PX, pen->out);
    markup_addf(pen->out, "<use class=\"lane\" href=\"#phases\" transform=\"scale(1 %g)\"/>",
                (double)LANE_PX / PANEL_PX);

    for (size_t i = 0; i < bands->labels.count; i++) {
        const struct band_label *label = &bands->labels.items[i];
        double from = strips_x(strips, label->window.from_ns),
               to = strips_x(strips, label->window.to_ns);
        if (to - from >= label->width_px)
            markup_addf(pen->out, "<text class=\"label fits\" x=\"%.0f\" y=\"14\">%s</text>",
                        (from + to) / 2, label->name);
    }

    text_add(pen->out, "</svg>\n");
    free(key.data);
}

static void write_limit(const struct strips *strips, const struct limit *limit, struct pen *pen) {
    new_line(pen, 2);
    write_words(pen, "bold", NULL, limit->is_fault ? "Throttled" : "Limit");
    write_words(pen, "", NULL, limit->words);
    begin_strip(pen, LIMIT_PX);
    markup_addf(pen->out, "<path class=\"limit %s\" d=\"", limit->is_fault ? "c5" : "plain");
    strips_add_boxes(strips, &limit->windows, LIMIT_PX, pen->out);
    text_add(pen->out, "\"/></svg>\n");
}

static void write_panel(struct strips *strips, const struct panel *panel, struct pen *pen) {
    struct axis y = strips_y_axis(panel);
    double px_per_unit = PANEL_PX / (y.high - y.low);
    char *title = string_format("%s, %s", panel->title, panel->unit);
    new_line(pen, 6);
    write_words(pen, "bold", NULL, title);
    free(title);

    for (size_t i = 0; i < panel->traces.count; i++)
        write_words(pen, "", (char[]){'c', (char)('0' + i), '\0'}, panel->traces.items[i].name);
    pen->y_px += 2;
    begin_strip(pen, PANEL_PX);
    plot_write_y_axis(&y, pen->out);
    text_add(pen->out, "<use class=\"shade\" href=\"#phases\"/>\n");

    for (size_t i = panel->traces.count; i-- > 0;) {
        text_add(pen->out, "<path");
        strips_add_line(strips, panel, i, y.high * px_per_unit, -px_per_unit / panel->scale,
                        pen->out);
    }
    text_add(pen->out, "</svg>\n");
}

// The picture travels without the page, so it names its scope and its warnings itself.
static void write_notes(const struct summary *summary, const struct strips *strips,
                        struct pen *pen) {
    char *scope = scope_name(summary);
    struct strings codes = warnings_codes(&summary->warnings);
    struct text note = {0};
    if (scope)
        text_addf(&note, "Energy is that of %s.", scope);
    else
        text_add(&note, "No energy was measured.");

    for (size_t i = 0; i < codes.count; i++)
        text_addf(&note, "%s %s%s", i ? "" : " Warnings:", codes.items[i],
                  i + 1 < codes.count ? "," : ".");

    if (summary_command_exit_code(summary) > 0)
        text_addf(&note, " The command exited with %g.", summary->recording->exit_code);
    pen->y_px += 14;
    write_sentences(pen, "tick", note.data);
    strips_describe(strips, &note);
    write_sentences(pen, "tick", note.data);

    strings_free(&codes);
    free(note.data);
    free(scope);
}

static void write_svg(const struct summary *summary, struct style style, struct text *out) {
    (void)style;
    char *title = setup_title(summary), *subtitle = setup_subtitle(summary);
    struct text labels = {0}, body = {0};
    describe_labels(summary, &labels);

    struct pen pen = {&body, EDGE_PX, 30};
    struct strips strips;
    strips_make(summary, CHART_PX, 0.1, CHART_PX, &strips);
    write_words(&pen, "title", NULL, title);
    write_sentences(&pen, "tick", subtitle);
    write_sentences(&pen, "tick", labels.length ? labels.data : "");

    if (summary->soak) {
        pen.y_px += 6;
        write_sentences(&pen, "", summary->soak->sustained.sentence);
    }

    write_lane(summary, &strips, &pen);
    for (size_t i = 0; i < strips.bands.limits.count; i++)
        write_limit(&strips, &strips.bands.limits.items[i], &pen);
    for (size_t i = 0; i < strips.panels.count; i++)
        write_panel(&strips, &strips.panels.items[i], &pen);

    pen.y_px -= 8;
    begin_strip(&pen, 1);
    plot_write_x_labels(&strips.time, &body);
    text_add(&body, "</svg>\n");
    pen.y_px += 6;
    write_notes(summary, &strips, &pen);
    picture_begin(out, title, WIDTH_PX, pen.y_px + EDGE_PX);
    text_add(out, body.data);
    picture_end(out);

    strips_free(&strips);
    free(body.data);
    free(labels.data);
    free(subtitle);
    free(title);
}

const struct report_format format_svg = {"svg", write_svg, .is_for_posting = true};
