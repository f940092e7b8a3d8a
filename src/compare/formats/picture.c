// The picture of a choice: quality against speed and against joules, on the page and as an SVG
// file.
#include <stdlib.h>

#include "base/unicode.h"
#include "compare/formats/formats.h"
#include "draw/page.h"
#include "draw/plot.h"

static const char CSS[] = {
#include "picture.css.inc"
};

enum { MOST_PANELS = 2, PLOT_HEIGHT_PX = 250, LABEL_PX = 12, DOT_PX = 7 };
// A page's plots stretch, so their labels are placed for the narrowest.
enum { NARROWEST_PLOT_PX = 260, LONGEST_LABEL_PX = 250 };
enum { WIDTH_PX = 880, MARGIN_PX = 28, TICKS_PX = 36, LINE_PX = 20 };

struct estimate {
    double value, low, high; // the interval may be NaN
};

// One axis. Without a row, it is the agreement with the reference.
struct scale {
    const struct row *row;
    char *title;
    struct axis axis;
};

struct panel {
    struct scale x, y;
};

struct box {
    double left, top, right, bottom;
};

struct boxes {
    ARRAY_OF(struct box);
};

struct picture {
    const struct comparison *comparison;
    struct panel panels[MOST_PANELS];
    size_t panel_count;
    bool is_numbered[MOST_CHOICES]; // its name found no room in some panel
};

static bool is_accuracy(const struct row *row) {
    return metric_has_topic(row->metric, "accuracy");
}

static struct estimate estimate_of(const struct comparison *comparison, const struct row *row,
                                   const struct arm *arm) {
    if (!row && arm->agreement)
        return (struct estimate){arm->agreement->top_token_pct, arm->agreement->top_token_low_pct,
                                 arm->agreement->top_token_high_pct};
    if (!row || !row_shares_axis(comparison, row, arm->index))
        return (struct estimate){NAN, NAN, NAN};
    if (is_accuracy(row)) {
        struct score score = questions_score(row, arm);
        return (struct estimate){score.pct, score.low_pct, score.high_pct};
    }

    const struct arm_figure *figure = &row->arms[arm->index];
    struct mean_interval interval = mean_interval(figure);
    double unit = row->metric->unit == UNIT_BYTES ? MIB : 1;
    return (struct estimate){figure->median / unit, interval.low / unit, interval.high / unit};
}

static char *title_of(const struct comparison *comparison, const struct row *row) {
    if (!row)
        return string_copy("% same top token as the reference");
    if (is_accuracy(row))
        return string_copy("% right answers");
    if (row->metric->unit == UNIT_BYTES)
        return string_copy("MiB of memory");
    if (row->metric->unit == UNIT_SECONDS)
        return string_copy("seconds");

    const char *scope = row->metric->is_energy ? comparison->first_scoped->scope_label : NULL;
    return string_format(
        "%s in %s%s%s", row->metric->unit == UNIT_JOULES ? "joules" : row->metric->label,
        row->role == ROLE_OUTPUT ? "decode" : row->phase, scope ? ", " : "", scope ? scope : "");
}

// Costs start at zero, so that a small difference looks small. The interval of a few runs can be
// huge, so it may widen the axis only by a quarter.
static struct scale make_scale(const struct comparison *comparison, const struct row *row) {
    double least = 100, most = 0, reach = 0;
    for (size_t i = 0; i < comparison->arms.count; i++) {
        struct estimate estimate = estimate_of(comparison, row, &comparison->arms.items[i]);
        least = fmin(least, estimate.low);
        most = fmax(most, estimate.value);
        reach = fmax(reach, estimate.high);
    }

    struct axis axis = axis_around(0, fmax(1.05 * most, fmin(reach, 1.25 * most)), 5);
    if (!row)
        axis = axis_around(fmax(0, fmin(90, least - 2)), 100, 5);
    else if (is_accuracy(row))
        axis = axis_around(0, fmax(10, reach), 5);
    return (struct scale){row, title_of(comparison, row), axis};
}

static void add_panel(struct picture *picture, const struct row *x, const struct row *y) {
    if (x)
        picture->panels[picture->panel_count++] =
            (struct panel){make_scale(picture->comparison, x), make_scale(picture->comparison, y)};
}

// Memory stands in for joules that were not measured, and speed for quality.
static struct picture make_picture(const struct comparison *comparison) {
    const struct choice *choice = &comparison->choice;
    const struct row *speed = choice->merits[MERIT_SPEED], *energy = choice->merits[MERIT_ENERGY],
                     *memory = choice->gpu_memory ? choice->gpu_memory : choice->memory;
    struct picture picture = {comparison};
    if (!choice->is_made || comparison->arms.count > MOST_CHOICES)
        return picture;

    if (choice_has_merit(choice, MERIT_QUALITY)) {
        const struct row *quality = choice->reference ? NULL : choice->merits[MERIT_QUALITY];
        add_panel(&picture, speed, quality);
        add_panel(&picture, energy ? energy : memory, quality);
    } else {
        add_panel(&picture, energy, speed);
        add_panel(&picture, memory, speed);
    }
    return picture;
}

static void free_picture(struct picture *picture) {
    for (size_t i = 0; i < picture->panel_count; i++) {
        free(picture->panels[i].x.title);
        free(picture->panels[i].y.title);
    }
}

// The dots and their labels.

struct dot {
    const struct arm *arm;
    struct estimate x, y;
    double x_pct, y_pct; // from the left and from the top
};

struct canvas {
    const struct panel *panel;
    double width_px;
    struct boxes taken; // by dots and labels
    struct boxes bars;  // which a label may cross if it must
    struct text *out;
};

static double place_pct(const struct axis *axis, double value) {
    return fmin(100, fmax(0, axis_pct(axis, value)));
}

static struct box box_at(const struct canvas *canvas, const struct dot *dot, struct box offset) {
    double x_px = dot->x_pct / 100 * canvas->width_px, y_px = dot->y_pct / 100 * PLOT_HEIGHT_PX;
    return (struct box){x_px + offset.left, y_px + offset.top, x_px + offset.right,
                        y_px + offset.bottom};
}

static bool overlaps(const struct boxes *boxes, struct box box) {
    for (size_t i = 0; i < boxes->count; i++) {
        struct box other = boxes->items[i];
        if (box.left < other.right && other.left < box.right && box.top < other.bottom &&
            other.top < box.bottom)
            return true;
    }
    return false;
}

static bool is_free(const struct canvas *canvas, struct box box, bool may_cross_bars) {
    return box.left >= 0 && box.right <= canvas->width_px + 16 && box.top >= -24 &&
           box.bottom <= PLOT_HEIGHT_PX && !overlaps(&canvas->taken, box) &&
           (may_cross_bars || !overlaps(&canvas->bars, box));
}

static bool write_label(struct canvas *canvas, const struct dot *dot, const char *text,
                        bool may_cross_bars) {
    static const struct {
        int across, down;
    } places[] = {{1, 0}, {-1, 0}, {0, -1}, {1, -1}, {-1, -1}, {1, 1}, {-1, 1}, {0, 1}};
    const double width_px = text_size_width_px(text, LABEL_PX * 1.1);

    for (size_t i = 0; i < COUNT_OF(places) && width_px <= LONGEST_LABEL_PX; i++) {
        int across = places[i].across, down = places[i].down;
        double dx_px = across * (DOT_PX + (down ? 1 : 5)), dy_px = down * (DOT_PX + 9);
        double left_px = dx_px + (across - 1) * width_px / 2;
        struct box box =
            box_at(canvas, dot, (struct box){left_px, dy_px - 8, left_px + width_px, dy_px + 8});
        if (!is_free(canvas, box, may_cross_bars))
            continue;

        ARRAY_PUSH(&canvas->taken, box);
        markup_addf(canvas->out,
                    "<text class=\"name%s\" x=\"%.2f%%\" y=\"%.2f%%\" dx=\"%.0f\" dy=\"%.0f\" "
                    "text-anchor=\"%s\">%s</text>\n",
                    dot->arm->beaten_by ? " beaten" : "", dot->x_pct, dot->y_pct, dx_px, dy_px + 4,
                    (const char *[]){"end", "middle", "start"}[across + 1], text);
        return true;
    }
    return false;
}

static void write_line(const char *look, struct box pct, struct text *out) {
    markup_addf(out, "<line class=\"%s\" x1=\"%.2f%%\" y1=\"%.2f%%\" x2=\"%.2f%%\" y2=\"%.2f%%\"/>",
                look, pct.left, pct.top, pct.right, pct.bottom);
}

static void write_bar(struct canvas *canvas, struct box pct) {
    const double across = canvas->width_px / 100, down = PLOT_HEIGHT_PX / 100.0;
    write_line("interval", pct, canvas->out);
    ARRAY_PUSH(&canvas->bars, (struct box){pct.left * across - 1, pct.top * down - 1,
                                           pct.right * across + 1, pct.bottom * down + 1});
}

static void write_dot(struct canvas *canvas, const struct dot *dot) {
    const struct axis *x = &canvas->panel->x.axis, *y = &canvas->panel->y.axis;
    markup_addf(canvas->out, "<g class=\"option c%zu%s\"><title>%s: %s at %s</title>",
                dot->arm->index % COLOUR_COUNT, dot->arm->beaten_by ? " beaten" : "",
                dot->arm->short_name, show_number(dot->y.value).text,
                show_number(dot->x.value).text);

    if (!isnan(dot->x.low))
        write_bar(canvas, (struct box){place_pct(x, dot->x.low), dot->y_pct,
                                       place_pct(x, dot->x.high), dot->y_pct});
    if (!isnan(dot->y.low))
        write_bar(canvas, (struct box){dot->x_pct, 100 - place_pct(y, dot->y.high), dot->x_pct,
                                       100 - place_pct(y, dot->y.low)});

    markup_addf(canvas->out, "<circle cx=\"%.2f%%\" cy=\"%.2f%%\" r=\"%d\"/></g>\n", dot->x_pct,
                dot->y_pct, dot->arm->beaten_by ? DOT_PX - 2 : DOT_PX);
    ARRAY_PUSH(&canvas->taken, box_at(canvas, dot, (struct box){-DOT_PX, -DOT_PX, DOT_PX, DOT_PX}));
}

static double goodness(const struct scale *scale, struct estimate estimate) {
    return scale->row && scale->row->metric->better == LESS_IS_BETTER ? -estimate.value
                                                                      : estimate.value;
}

// From the best dot across, the line leads to each next one that is better upwards.
static void write_frontier(const struct panel *panel, const struct dot *dots, size_t count,
                           struct text *out) {
    for (const struct dot *from = NULL;;) {
        const struct dot *to = NULL;
        for (const struct dot *dot = dots; dot < dots + count; dot++) {
            bool rises = !from || goodness(&panel->y, dot->y) > goodness(&panel->y, from->y);
            if (rises && !dot->arm->beaten_by &&
                (!to || goodness(&panel->x, dot->x) > goodness(&panel->x, to->x)))
                to = dot;
        }

        if (!to)
            return;
        if (from)
            write_line("frontier", (struct box){from->x_pct, from->y_pct, to->x_pct, to->y_pct},
                       out);
        from = to;
    }
}

static size_t place_dots(const struct comparison *comparison, const struct panel *panel,
                         struct dot *dots) {
    size_t count = 0;
    for (size_t i = 0; i < comparison->arms.count; i++) {
        const struct arm *arm = &comparison->arms.items[i];
        struct estimate x = estimate_of(comparison, panel->x.row, arm),
                        y = estimate_of(comparison, panel->y.row, arm);
        if (!isnan(x.value + y.value))
            dots[count++] = (struct dot){arm, x, y, place_pct(&panel->x.axis, x.value),
                                         100 - place_pct(&panel->y.axis, y.value)};
    }
    return count;
}

static void write_dots(struct picture *picture, struct canvas *canvas) {
    struct dot dots[MOST_CHOICES];
    size_t count = place_dots(picture->comparison, canvas->panel, dots);
    write_frontier(canvas->panel, dots, count, canvas->out);
    for (size_t i = 0; i < count; i++)
        write_dot(canvas, &dots[i]);

    for (const struct dot *dot = dots; dot < dots + count; dot++) {
        char *name = unicode_printable(dot->arm->short_name),
             *number = string_format("%zu", dot->arm->index + 1);
        if (!write_label(canvas, dot, name, false) && !write_label(canvas, dot, name, true)) {
            write_label(canvas, dot, number, true);
            picture->is_numbered[dot->arm->index] = true;
        }
        free(name);
        free(number);
    }
}

// Everything that is placed by percentages of the <svg> that it is written in.
static void write_plot(struct picture *picture, const struct panel *panel, double width_px,
                       struct text *out) {
    bool is_more_better = panel->x.row->metric->better == MORE_IS_BETTER;
    char *title = unicode_printable(panel->x.title);
    title[text_size_fit(title, 11, width_px - 30)] = '\0';

    plot_write_y_axis(&panel->y.axis, out);
    plot_write_x_labels(&panel->x.axis, out);
    markup_addf(out, "<text class=\"tick x\" x=\"50%%\" y=\"100%%\" dy=\"35\">%s%s%s</text>\n",
                is_more_better ? "" : "← ", title, is_more_better ? " →" : "");
    free(title);

    struct canvas canvas = {panel, width_px, .out = out};
    write_dots(picture, &canvas);
    free(canvas.taken.items);
    free(canvas.bars.items);
}

// To be called after the plots are written. The caller frees it.
static char *spell_legend(const struct picture *picture) {
    const struct comparison *comparison = picture->comparison;
    char *meaning = compare_unbeaten_meaning(comparison);
    struct text legend = {0};
    text_addf(&legend,
              "A filled dot is unbeaten: %s. Bars are 95%% intervals, and arrows point to the "
              "better end.",
              meaning);
    if (comparison->choice.reference)
        text_addf(&legend, " The reference is %s.", comparison->choice.reference->short_name);

    for (size_t i = 0; i < comparison->arms.count; i++)
        if (picture->is_numbered[i])
            text_addf(&legend, " %zu is %s.", i + 1, comparison->arms.items[i].short_name);
    free(meaning);
    return text_take(&legend);
}

void compare_draw_choice(const struct comparison *comparison, struct text *out) {
    struct picture picture = make_picture(comparison);
    if (picture.panel_count == 0)
        return;

    text_addf(out, "<style>\n%s</style>\n<div class=\"charts choice\">\n", CSS);
    for (const struct panel *panel = picture.panels; panel < picture.panels + picture.panel_count;
         panel++) {
        markup_addf(out,
                    "<figure><figcaption><b>%s</b></figcaption>\n"
                    "<svg height=\"%d\" role=\"img\" aria-label=\"%s against %s\">",
                    panel->y.title, PLOT_HEIGHT_PX, panel->y.title, panel->x.title);
        write_plot(&picture, panel, NARROWEST_PLOT_PX, out);
        text_add(out, "</svg></figure>\n");
    }

    char *legend = spell_legend(&picture);
    markup_addf(out, "</div>\n<p><small>%s</small></p>\n", legend);
    free(legend);
    free_picture(&picture);
}

// The file.

// Takes over the text, and returns the baseline of the line after it.
static int write_wrapped(char *text, const char *look, int font_px, int y_px, struct text *out) {
    char *printable = unicode_printable(text);
    for (const char *at = printable; *at; at = string_skip_blanks(at), y_px += font_px * 3 / 2) {
        char *line = string_slice(at, text_size_line(at, font_px * 0.94, WIDTH_PX - 2 * MARGIN_PX));
        markup_addf(out, "<text class=\"%s\" x=\"%d\" y=\"%d\">%s</text>\n", look, MARGIN_PX, y_px,
                    line);
        at = string_after(at, line);
        free(line);
    }
    free(printable);
    free(text);
    return y_px;
}

static int write_panels(struct picture *picture, int y_px, struct text *out) {
    const int step_px = (WIDTH_PX - MARGIN_PX) / (int)picture->panel_count,
              width_px = step_px - MARGIN_PX - TICKS_PX - 10;
    for (size_t i = 0; i < picture->panel_count; i++) {
        int x_px = MARGIN_PX + (int)i * step_px;
        char *title = unicode_printable(picture->panels[i].y.title);
        title[text_size_fit(title, LABEL_PX * 1.1, width_px)] = '\0';
        markup_addf(out,
                    "<text class=\"bold\" x=\"%d\" y=\"%d\">%s</text>\n"
                    "<svg x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" overflow=\"visible\">",
                    x_px, y_px, title, x_px + TICKS_PX, y_px + 32, width_px, PLOT_HEIGHT_PX);
        write_plot(picture, &picture->panels[i], width_px, out);
        text_add(out, "</svg>\n");
        free(title);
    }
    return y_px + 32 + PLOT_HEIGHT_PX + 48 + LINE_PX;
}

void compare_svg(const struct comparison *comparison, struct style style, struct text *out) {
    (void)style;
    struct picture picture = make_picture(comparison);
    struct text body = {0};
    char *title = compare_title(comparison), *sentence = compare_pick_sentence(comparison);
    if (!sentence)
        sentence = string_copy("There is nothing to choose among here. The page has the figures.");

    int y_px = write_wrapped(string_copy(title), "title", 19, MARGIN_PX + 14, &body);
    y_px = write_wrapped(sentence, "pick", 14, y_px, &body);
    if (picture.panel_count) {
        y_px = write_panels(&picture, y_px + LINE_PX, &body);
        y_px = write_wrapped(spell_legend(&picture), "tick", 11, y_px, &body);
        y_px = write_wrapped(compare_describe_machines(comparison), "tick", 11, y_px, &body);
    }

    picture_begin(out, title, WIDTH_PX, y_px + 8);
    text_addf(out, "<style>\n%s</style>\n%s", CSS, body.data);
    picture_end(out);
    free(body.data);
    free(title);
    free_picture(&picture);
}
