// A sweep over a number: its table, its sentences on the knee, and its charts.
#include <stdlib.h>

#include "compare/formats/formats.h"
#include "draw/grid.h"
#include "draw/plot.h"

enum { HEIGHT_PX = 190 };

static const char *value_text(const struct sweep_curve *curve, const struct curve_point *point) {
    return json_text_at(point->arm->values, curve->list);
}

static double median_at(const struct row *row, const struct curve_point *point) {
    return row->arms[point->arm->index].median;
}

// A soak's requests and a run's total need no name.
static bool is_named(const struct row *row) {
    return row->role != ROLE_TOTAL && !string_equal(row->phase, PHASE_REQUESTS);
}

static const char *knee_label(const struct curve_knee *knee) {
    return knee->verdict == KNEE_FOUND ? "knee" : "knee?";
}

static void add_change(struct text *line, const struct curve_knee *knee, const struct row *row) {
    double change_pct = 100 * (median_at(row, knee->last) / median_at(row, knee->point) - 1);
    text_addf(line, "by %+.0f%%", round(change_pct) + 0.0);
}

static void describe_found(const struct comparison *comparison, const struct curve_knee *knee,
                           struct text *line) {
    const struct sweep_curve *curve = &comparison->curve;
    const struct figure *metric = knee->row->metric;
    bool is_time = metric->better == LESS_IS_BETTER;
    text_addf(line, " levels off at %s=%s, with %s%s%s; going on to %s changes %s ", curve->list,
              value_text(curve, knee->point),
              figure_show(metric, median_at(knee->row, knee->point)).text, is_time ? "" : " ",
              is_time ? "" : metric->label, value_text(curve, knee->last),
              is_time ? "the time" : "it");
    add_change(line, knee, knee->row);

    const struct row *latency = comparison_table(comparison, "latency_p50_ms").rows;
    if (latency && median_at(latency, knee->point) * median_at(latency, knee->last) > 0) {
        text_add(line, " and the latency ");
        add_change(line, knee, latency);
    }
    text_add(line, ".");
}

char *compare_knee_sentence(const struct comparison *comparison, const struct curve_knee *knee) {
    const struct sweep_curve *curve = &comparison->curve;
    struct text line = {0};
    if (*knee->line->name)
        text_addf(&line, "For %s, the speed", knee->line->name);
    else
        text_add(&line, "The speed");
    if (is_named(knee->row))
        text_addf(&line, " of %s", knee->row->phase);

    if (knee->verdict == KNEE_FOUND)
        describe_found(comparison, knee, &line);
    else if (knee->verdict == KNEE_UNCONFIRMED)
        text_addf(&line,
                  " seems to level off at %s=%s, but it takes more runs of each value to be sure.",
                  curve->list, value_text(curve, knee->point));

    if (knee->verdict == KNEE_STILL_RISING)
        text_addf(&line, " has not levelled off by %s=%s, so there is no knee among these values.",
                  curve->list, value_text(curve, knee->last));
    else if (knee->verdict == KNEE_NO_RISE)
        text_addf(&line, " does not rise with %s by as much as a tenth, so there is no knee.",
                  curve->list);
    else if (knee->has_other_work)
        text_add(&line, " is for work that differs between the values, so a knee cannot be told.");
    else if (knee->verdict == KNEE_UNKNOWN)
        text_add(&line, " is known for fewer than three values, so a knee cannot be told.");
    return text_take(&line);
}

static struct notes knee_notes(const struct comparison *comparison) {
    struct notes notes = {0};
    for (size_t i = 0; i < comparison->curve.knees.count; i++) {
        char *sentence = compare_knee_sentence(comparison, &comparison->curve.knees.items[i]);
        struct text line = {0};
        text_add(&line, sentence);
        notes_add(&notes, i ? "" : "Knee", TONE_PLAIN, &line);
        free(sentence);
    }
    return notes;
}

static void add_table_row(const struct comparison *comparison, const struct curve_point *point,
                          struct grid *grid) {
    const struct sweep_curve *curve = &comparison->curve;
    const char *name = curve->lines.count > 1 ? point->arm->short_name : value_text(curve, point);
    const struct curve_knee *knee = NULL;
    for (size_t i = 0; i < curve->knees.count; i++)
        if (curve->knees.items[i].point == point && (!knee || knee->verdict != KNEE_FOUND))
            knee = &curve->knees.items[i];

    if (knee)
        grid_addf(grid, "%s (%s)", name, knee_label(knee));
    else
        grid_add(grid, name);

    for (size_t i = 0; i < curve->columns.count; i++) {
        const struct row *row = curve->columns.items[i].row;
        bool is_shown = row_shares_axis(comparison, row, point->arm->index);
        grid_add(grid, is_shown
                           ? compare_cell(comparison, row, point->arm->index, COLUMN_MEDIAN).text
                           : "");
    }

    double failed_pct = point->arm->conditions[CONDITION_FAILED_PCT].median;
    grid_addf(grid, "%s%s", failed_pct > 0 ? show_number(failed_pct).text : "",
              failed_pct > 0 ? "%" : "");
}

static void write_table(const struct comparison *comparison, struct style style, struct text *out) {
    const struct sweep_curve *curve = &comparison->curve;
    size_t count = curve->columns.count;
    struct grid_column *columns = alloc_zeroed(count + 2, sizeof *columns);
    struct strings headings = {0};
    for (size_t i = 0; i < count; i++) {
        const struct curve_column *column = &curve->columns.items[i];
        const char *phase = is_named(column->row) ? column->row->phase : "";
        strings_add_owned(
            &headings, string_format("%s%s%s", phase, *phase ? " " : "", column->figure->heading));
        columns[1 + i].heading = headings.items[i];
    }
    columns[0].heading = curve->lines.count > 1 ? "" : curve->list;
    columns[count + 1].heading = "failed";

    struct grid grid = {columns, count + 2};
    for (size_t i = 0; i < curve->lines.count; i++)
        for (size_t j = 0; j < curve->lines.items[i].count; j++)
            add_table_row(comparison, &curve->lines.items[i].items[j], &grid);
    grid_write(&grid, style, out);

    strings_free(&headings);
    free(columns);
}

// The caller frees it.
static char *curve_title(const struct comparison *comparison) {
    struct text title = {0};
    text_addf(&title, "Medians for each value of %s", comparison->curve.list);

    const struct arm *scoped = comparison->first_scoped;
    if (ARRAY_LAST(&comparison->curve.columns)->row->metric->is_energy) {
        text_addf(&title, ", with energy from %s", scoped->scope);
        if (scoped->scope_label)
            text_addf(&title, " (%s)", scoped->scope_label);
    }
    return text_take(&title);
}

void compare_write_curve(const struct comparison *comparison, struct style style,
                         struct text *out) {
    if (comparison->curve.columns.count == 0)
        return;

    char *title = curve_title(comparison);
    style_section(out, style, title);
    write_table(comparison, style, out);
    notes_write(NULL, knee_notes(comparison), style, out);
    free(title);
}

// The interval of two runs can be huge, so it may widen the axis only by half.
static struct axis fit_y(const struct comparison *comparison, const struct row *row) {
    double top_median = 0, top = 0;
    for (size_t arm = 0; arm < comparison->arms.count; arm++) {
        if (row_shares_axis(comparison, row, arm)) {
            top_median = fmax(top_median, row->arms[arm].median);
            top = fmax(top, mean_interval(&row->arms[arm]).high);
        }
    }
    return axis_around(0, fmax(1.05 * top_median, fmin(top, 1.5 * top_median)), 5);
}

static struct axis fit_x(const struct sweep_curve *curve) {
    struct numbers values = {0};
    for (size_t i = 0; i < curve->lines.count; i++)
        for (size_t j = 0; j < curve->lines.items[i].count; j++)
            ARRAY_PUSH(&values, curve->lines.items[i].items[j].x);

    struct axis axis = axis_of_values(values.items, values.count, curve->is_log);
    free(values.items);
    return axis;
}

static void draw_line(const struct comparison *comparison, const struct plot *plot,
                      const struct row *row, size_t number, struct text *out) {
    const struct curve_line *line = &comparison->curve.lines.items[number];
    const struct curve_point *last = NULL;
    for (const struct curve_point *point = line->items; point < line->items + line->count;
         point++) {
        if (!row_shares_axis(comparison, row, point->arm->index))
            continue;

        double y = median_at(row, point);
        struct mean_interval bar = mean_interval(&row->arms[point->arm->index]);
        if (last)
            plot_line(plot, last->x, median_at(row, last), point->x, y, number, out);
        if (!isnan(bar.low))
            plot_error_bar(plot, point->x, bar.low, bar.high, number, out);

        char *tip =
            string_format("%s: %s", point->arm->short_name, figure_show(row->metric, y).text);
        plot_dot(plot, point->x, y, 3.5, number, tip, out);
        free(tip);
        last = point;
    }
}

// A knee is marked on every chart of its phase, which shows what the last gain in speed costs.
static void draw_knees(const struct comparison *comparison, const struct plot *plot,
                       const struct row *row, struct text *out) {
    const struct sweep_curve *curve = &comparison->curve;
    for (size_t i = 0; i < curve->knees.count; i++) {
        const struct curve_knee *knee = &curve->knees.items[i];
        if (knee->point && string_equal(knee->row->phase, row->phase) &&
            row_shares_axis(comparison, row, knee->point->arm->index))
            plot_marker(plot, knee->point->x, median_at(row, knee->point),
                        (size_t)(knee->line - curve->lines.items), knee_label(knee), out);
    }
}

static void draw_chart(const struct comparison *comparison, const struct curve_column *column,
                       struct text *out) {
    const struct sweep_curve *curve = &comparison->curve;
    const struct row *row = column->row;
    char *title = string_format("%s%s%s", column->figure->title, is_named(row) ? ": " : "",
                                is_named(row) ? row->phase : "");
    char *across = string_format("%s%s", curve->list, curve->is_log ? " (log scale)" : "");
    const struct plot plot = {fit_x(curve), fit_y(comparison, row), across, title, HEIGHT_PX};

    plot_begin(&plot, out);
    draw_knees(comparison, &plot, row, out);
    for (size_t i = 0; i < curve->lines.count; i++)
        draw_line(comparison, &plot, row, i, out);
    plot_end(NULL, out);

    free(title);
    free(across);
}

void compare_draw_curve(const struct comparison *comparison, struct text *out) {
    const struct sweep_curve *curve = &comparison->curve;
    text_add(out, "<section class=\"curve\">\n");
    compare_write_curve(comparison, STYLE_HTML, out);
    text_add(out, "<p class=\"legend\">");
    for (size_t i = 0; curve->lines.count > 1 && i < curve->lines.count; i++)
        plot_write_key(i, curve->lines.items[i].name, out);

    text_add(out, "</p>\n<div class=\"charts\">\n");
    for (size_t i = 0; i < curve->columns.count; i++)
        draw_chart(comparison, &curve->columns.items[i], out);
    markup_addf(
        out,
        "</div>\n<p><small>A dot is the median of the runs, and its bar is the %d%% interval "
        "of their mean. The knee is the first value from which the speed rises less than a "
        "third as steeply as before.</small></p></section>\n",
        CONFIDENCE_PCT);
}
