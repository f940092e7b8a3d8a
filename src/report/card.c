// The answer of a bench as a picture to post. Its height follows from what there is to say.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/unicode.h"
#include "draw/page.h"
#include "report/bench.h"
#include "report/report.h"

static const char CARD_CSS[] = {
#include "card.css.inc"
};

enum { EDGE_PX = 32, GAP_PX = 12, PADDING_PX = 14, INNER_PX = CARD_WIDTH_PX - 2 * EDGE_PX };
enum { LABEL_PX = 76, BAR_PX = 64, WIDEST_PITCH_PX = 88, MOST_BARS = 7 };

struct font {
    const char *look;
    double size_px;
    int most_lines; // a longer text ends with an ellipsis
};

static const struct font TITLE = {"heavy", 26, 2}, ENERGY = {"bold", 13, 2},
                         VERDICT = {"heavy", 16, 2}, BODY = {"", 13, 4}, DIMMED = {"dim", 13, 3},
                         SMALL = {"dim", 12, 3}, ALERT = {"alert", 13, 6};

// A column of text, and how far down it is filled.
struct pen {
    struct text *out;
    double x_px, width_px, y_px;
};

static double em_px(struct font font) {
    return font.size_px * (strstr(font.look, "heavy") ? 1.14 : 1);
}

static void write_text(struct pen *pen, struct font font, const char *words) {
    char *printable = unicode_printable(words), *rest = printable;
    for (int line = 1; *rest && line <= font.most_lines; line++) {
        size_t length = text_size_line(rest, em_px(font), pen->width_px);
        bool is_cut = rest[length] && line == font.most_lines;
        if (is_cut)
            length = text_size_fit(rest, em_px(font), pen->width_px - em_px(font));

        char *shown = string_slice(rest, length);
        markup_addf(
            pen->out,
            "<text class=\"%s\" x=\"%.0f\" y=\"%.0f\" style=\"font-size:%gpx\">%s%s</text>\n",
            font.look, pen->x_px, pen->y_px + font.size_px, font.size_px, shown, is_cut ? "…" : "");
        free(shown);

        pen->y_px += round(font.size_px + 7);
        rest += length + strspn(rest + length, " ");
    }
    free(printable);
}

static struct pen beside_label(const struct pen *pen) {
    return (struct pen){pen->out, pen->x_px + LABEL_PX, pen->width_px - LABEL_PX, pen->y_px};
}

static void write_notes(struct pen *pen, const struct note *notes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        struct pen label = *pen, body = beside_label(pen);
        write_text(&label, DIMMED, notes[i].label);
        write_text(&body, notes[i].tone == TONE_WARNING ? ALERT : BODY, notes[i].text);
        pen->y_px = body.y_px;
    }
}

// The inside of one of `count` boxes that stand side by side. A box is as high as its content, so
// that goes to `content` first.
static struct pen box_inside(const struct pen *pen, size_t index, size_t count,
                             struct text *content) {
    double pitch_px = (pen->width_px + GAP_PX) / (double)count;
    return (struct pen){content, pen->x_px + (double)index * pitch_px + PADDING_PX,
                        pitch_px - GAP_PX - 2 * PADDING_PX, pen->y_px + PADDING_PX - 2};
}

// Draws boxes of one height around the insides, and frees their content.
static void write_boxes(struct pen *pen, const char *look, const struct pen *insides,
                        size_t count) {
    double bottom_px = 0;
    for (size_t i = 0; i < count; i++)
        bottom_px = fmax(bottom_px, insides[i].y_px + PADDING_PX - 6);

    for (size_t i = 0; i < count; i++)
        markup_addf(pen->out,
                    "<rect class=\"%s\" x=\"%.0f\" y=\"%.0f\" width=\"%.0f\" height=\"%.0f\" "
                    "rx=\"10\"/>\n",
                    look, insides[i].x_px - PADDING_PX, pen->y_px,
                    insides[i].width_px + 2 * PADDING_PX, bottom_px - pen->y_px);

    text_add(pen->out, insides->out->data);
    free(text_take(insides->out));
    pen->y_px = bottom_px + GAP_PX;
}

// With small words after the title, and at the right edge.
static void write_heading(struct pen *pen, const char *title, const char *after,
                          const char *right) {
    markup_addf(
        pen->out,
        "<text x=\"%.0f\" y=\"%.0f\"><tspan class=\"heavy\">%s</tspan> <tspan class=\"dim\">%s"
        "</tspan></text><text class=\"dim end\" x=\"%.0f\" y=\"%.0f\">%s</text>\n",
        pen->x_px, pen->y_px + 13, title, after, pen->x_px + pen->width_px, pen->y_px + 13, right);
    pen->y_px += 20;
}

static void write_headline(const struct headline *headline, struct pen *pen) {
    write_heading(pen, headline->label, headline->test, headline->margin.text);
    if (!*headline->figure.text) {
        write_text(pen, DIMMED, NOT_MEASURED);
        return;
    }

    // A long figure gets smaller rather than leave its tile.
    double room_px = pen->width_px - text_size_width_px(headline->unit, SMALL.size_px) - 6;
    double size_px = fmin(34, room_px / text_size_width_px(headline->figure.text, 1.1));
    markup_addf(
        pen->out,
        "<text x=\"%.0f\" y=\"%.0f\"><tspan class=\"heavy accent c0\" "
        "style=\"font-size:%.0fpx\">%s</tspan> <tspan class=\"dim\" dx=\"2\">%s</tspan></text>\n",
        pen->x_px, pen->y_px + 33, size_px, headline->figure.text, headline->unit);

    pen->y_px += 44;
    if (headline->energy.length)
        write_text(pen, ENERGY, headline->energy.data);
    if (headline->detail.length)
        write_text(pen, SMALL, headline->detail.data);
}

static void write_headlines(const struct answer *answer, struct pen *pen) {
    struct text content = {0};
    struct pen insides[HEADLINE_COUNT];
    for (size_t i = 0; i < HEADLINE_COUNT; i++) {
        insides[i] = box_inside(pen, i, HEADLINE_COUNT, &content);
        write_headline(&answer->headlines[i], &insides[i]);
    }
    write_boxes(pen, "tile", insides, HEADLINE_COUNT);
}

// Of many tests, an even choice is drawn, with the first and the last.
static void write_bars(const struct summary *summary, const struct bench_curve *curve,
                       struct pen *pen) {
    const struct bench_points *points = curve->points;
    size_t count = min_size(points->count, MOST_BARS);
    double pitch_px = fmin(WIDEST_PITCH_PX, pen->width_px / (double)count),
           width_px = 0.66 * pitch_px;
    double left_px = pen->x_px + (pen->width_px - (double)count * pitch_px) / 2;

    double top = 0;
    for (size_t i = 0; i < points->count; i++)
        top = fmax(top, points->items[i].tokens_per_s);

    write_heading(pen, curve->title, "", curve->is_of_users ? "tokens/s of all users" : "tokens/s");
    double base_px = pen->y_px + 22 + BAR_PX;
    for (size_t i = 0; i < count; i++) {
        const struct bench_point *point =
            &points->items[i ? i * (points->count - 1) / (count - 1) : 0];
        double x = bench_curve_x(curve, point), middle_px = left_px + ((double)i + 0.5) * pitch_px;
        double height_px = fmax(1, BAR_PX * point->tokens_per_s / top);

        markup_addf(pen->out,
                    "<rect class=\"accent c%zu\" x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" "
                    "height=\"%.1f\" rx=\"3\"/><text class=\"bold middle\" x=\"%.0f\" y=\"%.0f\">%s"
                    "</text><text class=\"dim middle\" x=\"%.0f\" y=\"%.0f\">%.0f%s</text>\n",
                    curve->colour, middle_px - width_px / 2, base_px - height_px, width_px,
                    height_px, middle_px, base_px - height_px - 6,
                    bench_cell(summary, point, "tokens_per_s").text, middle_px, base_px + 16, x,
                    x == curve->knee ? " (knee)" : "");
    }
    pen->y_px = base_px + 22;
}

static void write_curves(const struct summary *summary, const struct answer *answer,
                         struct pen *pen) {
    struct text content = {0};
    struct pen insides[MOST_CURVES];
    for (size_t i = 0; i < answer->curve_count; i++) {
        insides[i] = box_inside(pen, i, answer->curve_count, &content);
        write_bars(summary, &answer->curves[i], &insides[i]);
    }

    if (answer->curve_count)
        write_boxes(pen, "frame", insides, answer->curve_count);
}

static void write_verdict(const struct notes *verdict, struct pen *pen) {
    if (verdict->count == 0)
        return;

    struct text content = {0};
    struct pen inside = box_inside(pen, 0, 1, &content);
    struct pen label = inside, words = beside_label(&inside);
    label.y_px += VERDICT.size_px - DIMMED.size_px;
    write_text(&label, DIMMED, verdict->items->label);
    write_text(&words, VERDICT, verdict->items->text);

    inside.y_px = words.y_px + 2;
    write_notes(&inside, verdict->items + 1, verdict->count - 1);
    write_boxes(pen, verdict->items->tone == TONE_WARNING ? "wash c1" : "wash c0", &inside, 1);
}

// The card travels without the page, so it explains its marks and names the warnings itself.
static void write_warnings(const struct summary *summary, struct pen *pen) {
    bool is_shown[WARNING_COUNT] = {0};
    for (size_t i = 0; i < summary->warnings.count; i++)
        is_shown[summary->warnings.items[i].kind] = true;
    // The details have said these already.
    is_shown[WARNING_NO_ENERGY] = is_shown[WARNING_DROPPED_TEST] = is_shown[WARNING_DRIFT] = false;

    struct text line = {0};
    for (enum warning_kind kind = 0; kind < WARNING_COUNT; kind++)
        if (is_shown[kind])
            text_add_itemf(&line, "; ", kind < CAVEAT_COUNT ? "%s (marked %s)" : "%s",
                           WARNINGS[kind].meaning, WARNINGS[kind].mark);

    if (line.length)
        write_notes(pen, &(struct note){"Warnings", line.data, TONE_WARNING}, 1);
    free(line.data);
}

int card_write(const struct summary *summary, struct text *out) {
    struct answer answer = answer_make(summary);
    struct text body = {0};
    struct pen pen = {&body, EDGE_PX, INNER_PX, EDGE_PX - 4};

    const char *utc = json_text_at(summary->recording->run, "start_utc");
    char *day = string_format("%.10s", utc ? utc : "");
    write_heading(&pen, "infermeter", "bench", day);
    free(day);

    pen.y_px += 6;
    write_text(&pen, TITLE, answer.model);
    write_text(&pen, DIMMED, answer.weights);
    pen.y_px += 8;
    write_notes(&pen, answer.setup.items, answer.setup.count);
    pen.y_px += GAP_PX;

    write_headlines(&answer, &pen);
    write_curves(summary, &answer, &pen);
    write_verdict(&answer.verdict, &pen);
    pen.y_px += 4;
    write_notes(&pen, answer.details.items, answer.details.count);
    write_warnings(summary, &pen);

    int height_px = (int)pen.y_px + EDGE_PX - 8;
    picture_begin(out, answer.model, CARD_WIDTH_PX, height_px);
    text_addf(out,
              "<style>\n%s</style>\n<rect class=\"frame\" x=\".5\" y=\".5\" width=\"%d\" "
              "height=\"%d\" rx=\"8\"/>\n%s",
              CARD_CSS, CARD_WIDTH_PX - 1, height_px - 1, body.data);
    picture_end(out);

    free(body.data);
    answer_free(&answer);
    return height_px;
}

const char *card_refusal(const struct summary *summary) {
    if (bench_has_result(summary))
        return NULL;
    if (summary->bench)
        return "no test of this bench has a result, so it has no card";
    return "only a bench has a card, and this recording is none; --format svg draws its timeline";
}

static void write_card(const struct summary *summary, struct style style, struct text *out) {
    (void)style;
    card_write(summary, out);
}

const struct report_format format_card = {"card", write_card, card_refusal, .is_for_posting = true};
