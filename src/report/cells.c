// Makes the table of phases for people from the table of figures.
#include "report/cells.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "draw/grid.h"

bool caveat_marks(const struct summary *summary, const struct phase *phase,
                  enum warning_kind caveat, bool is_energy) {
    return (is_energy || !caveat_is_of_energy(caveat)) && caveat_applies(summary, phase, caveat);
}

struct shown caveats_of(const struct summary *summary, const struct phase *phase, bool is_energy) {
    struct shown codes = {""};
    for (enum warning_kind caveat = 0; caveat < CAVEAT_COUNT; caveat++) {
        size_t used = strlen(codes.text);
        if (caveat_marks(summary, phase, caveat, is_energy))
            snprintf(codes.text + used, sizeof codes.text - used, "%s%s", used ? " " : "",
                     WARNINGS[caveat].code);
    }
    return codes;
}

const struct phase *table_row(const struct summary *summary, size_t row, struct style style) {
    size_t count = summary->phases.count;
    if (count == 1 && summary->phases.items[0].role == ROLE_OTHER)
        count = 0; // it would only repeat the total
    if (style.dialect == DIALECT_HTML && count > HTML_MOST_ROWS)
        count = HTML_MOST_ROWS;

    if (row == count)
        return &summary->total;
    return row < count ? &summary->phases.items[row] : NULL;
}

// A cell has room for one mark. Where a phase lacks its time or its speed, the other gets its mark.
static const char *mark_of(const struct summary *summary, const struct phase *phase,
                           const struct figure *figure) {
    for (enum warning_kind caveat = 0; figure->is_energy && caveat < CAVEAT_COUNT; caveat++)
        if (caveat_is_of_energy(caveat) && caveat_applies(summary, phase, caveat))
            return WARNINGS[caveat].mark;

    bool is_time = string_equal(figure->key, "duration_s");
    bool is_speed = string_equal(figure->key, "tokens_per_s");
    bool stands_for_time = is_time || (is_speed && isnan(phase->figures.duration_s));
    bool stands_for_speed = is_speed || (is_time && isnan(phase->figures.tokens_per_s));

    if (stands_for_time && caveat_applies(summary, phase, WARNING_INFERRED))
        return WARNINGS[WARNING_INFERRED].mark;
    if (stands_for_speed && caveat_applies(summary, phase, WARNING_THROTTLED))
        return WARNINGS[WARNING_THROTTLED].mark;
    return "";
}

struct shown show_margin(double error, double value) {
    struct shown margin = {""};
    double pct = 100 * error / value;
    if (fabs(pct) < 1e9)
        snprintf(margin.text, sizeof margin.text, "±%.*f%%", pct < 0.95, pct);
    return margin;
}

struct shown table_cell(const struct summary *summary, const struct phase *phase, const char *key) {
    const struct figure *figure = figure_find(PHASE_FIGURES, key);
    double value = figures_shown_value(phase, figure);
    if (figure->is_margin)
        return show_margin(value, figures_shown_value(phase, figure - 1));

    // Where the watts are withheld, a lone mark says why.
    struct shown cell = {""}, number = figure_show(figure, value);
    if (*number.text || (figure->unit == UNIT_WATTS && phase->is_unresolved))
        snprintf(cell.text, sizeof cell.text, "%.4s%.40s", mark_of(summary, phase, figure),
                 number.text);
    return cell;
}

bool table_has_column(const struct summary *summary, const char *key) {
    const struct figure *figure = figure_find(PHASE_FIGURES, key);
    const struct phase *phase;
    for (size_t row = 0; (phase = table_row(summary, row, STYLE_PLAIN)); row++)
        if (fabs(figures_shown_value(phase, figure)) >= figure->shown_from)
            return true;
    return false;
}

struct columns {
    ARRAY_OF(struct grid_column);
    struct strings keys; // of all but the first
};

static void add_column(struct columns *columns, const struct figure *figure) {
    do { // with the margins that follow it
        const char *heading = figure->is_margin ? "" : figure->label;
        ARRAY_PUSH(columns, (struct grid_column){heading, .is_margin = figure->is_margin});
        strings_add(&columns->keys, figure->key);
    } while ((++figure)->is_margin);
}

static struct columns choose_columns(const struct summary *summary, struct style style) {
    enum { LAST_PLACE = 32 };
    struct columns columns = {0};
    ARRAY_PUSH(&columns, (struct grid_column){"phase"});

    for (int place = 1; place <= LAST_PLACE; place++) {
        for (const struct figure *figure = PHASE_FIGURES; figure->key; figure++) {
            bool is_next = figure->label && place == (figure->column ? figure->column : LAST_PLACE);
            bool has_room = !figure->is_detail || style.dialect != DIALECT_TERMINAL;
            if (is_next && has_room && table_has_column(summary, figure->key))
                add_column(&columns, figure);
        }
    }
    return columns;
}

void table_write(const struct summary *summary, struct style style, struct text *out) {
    struct columns columns = choose_columns(summary, style);
    struct grid grid = {columns.items, columns.count, .last_row_is_total = true};

    const struct phase *phase;
    for (size_t row = 0; (phase = table_row(summary, row, style)); row++) {
        grid_add(&grid, phase->name);
        for (size_t i = 0; i < columns.keys.count; i++)
            grid_add(&grid, table_cell(summary, phase, columns.keys.items[i]).text);
    }

    grid_write(&grid, style, out);
    strings_free(&columns.keys);
    free(columns.items);
}
