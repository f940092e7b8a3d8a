// The one table of a comparison, which has a row for each arm.
#include <stdlib.h>
#include <string.h>

#include "compare/formats/formats.h"
#include "draw/grid.h"
#include "os/terminal.h"
#include "report/cells.h"

// A narrow terminal gives up the margins, and then the divergence, before it splits the table.
enum detail { DETAIL_LEAST, DETAIL_DIVERGENCE, DETAIL_QUALITY_MARGINS, DETAIL_MARGINS };

enum { MOST_COLUMNS = 24 };

// Each row writes the same headings again.
struct overview {
    const struct comparison *comparison;
    const struct arm *arm;
    enum detail detail;
    struct grid_column columns[MOST_COLUMNS];
    struct grid grid;
};

static void add_cell(struct overview *table, const char *heading, const char *cell) {
    table->columns[table->grid.column_count++] =
        (struct grid_column){heading, .is_margin = !*heading};
    grid_add(&table->grid, cell);
}

static void add_figure(struct overview *table, const char *heading, const struct row *row,
                       bool has_margin) {
    if (!row)
        return;

    const struct arm_figure *figure = &row->arms[table->arm->index];
    add_cell(table, heading,
             compare_cell(table->comparison, row, table->arm->index, COLUMN_MEDIAN).text);
    if (has_margin && table->detail >= DETAIL_MARGINS)
        add_cell(table, "",
                 show_margin(mean_interval(figure).high - figure->mean, figure->mean).text);
}

static void add_share(struct overview *table, const char *heading, double pct, double low_pct,
                      double high_pct) {
    char *share = string_format("%.0f%%", pct),
         *interval = string_format("%.0f-%.0f", floor(low_pct), ceil(high_pct));
    add_cell(table, heading, isnan(pct) ? "" : share);
    if (table->detail >= DETAIL_QUALITY_MARGINS)
        add_cell(table, "", low_pct < high_pct ? interval : "");
    free(share);
    free(interval);
}

static void add_quality(struct overview *table) {
    const struct row *accuracy = table->comparison->choice.merits[MERIT_QUALITY];
    if (accuracy) {
        struct score score = questions_score(accuracy, table->arm);
        add_share(table, "right", score.pct, score.low_pct, score.high_pct);
    }

    const struct agreement none = agreement_unknown(NULL),
                           *own = table->arm->agreement ? table->arm->agreement : &none;
    add_share(table, "agrees", own->top_token_pct, own->top_token_low_pct, own->top_token_high_pct);

    char *divergence = string_format("%.2g", own->kl_divergence);
    if (table->detail >= DETAIL_DIVERGENCE)
        add_cell(table, "KL", isnan(own->kl_divergence) ? "" : divergence);
    free(divergence);
}

static const char *speed_heading(const struct row *row) {
    if (!row || !metric_is(row->metric, "tokens_per_s"))
        return row ? row->metric->label : "";
    if (row->role == ROLE_INPUT || row->role == ROLE_OUTPUT)
        return row->role == ROLE_INPUT ? "prefill" : "decode";
    return "tokens/s";
}

static bool has_beaten(const struct comparison *comparison) {
    for (size_t i = 0; i < comparison->arms.count; i++)
        if (comparison->arms.items[i].beaten_by)
            return true;
    return false;
}

static void add_row(struct overview *table) {
    const struct choice *choice = &table->comparison->choice;
    const struct row *speed = choice->merits[MERIT_SPEED], *energy = choice->merits[MERIT_ENERGY];
    const struct arm *arm = table->arm;
    bool is_marked = has_beaten(table->comparison) && arm->runs.count && !arm->beaten_by;
    table->grid.column_count = 1;
    grid_addf(&table->grid, "%s%s", arm->short_name, is_marked ? " ●" : "");

    add_figure(table, "prefill", choice->merits[MERIT_PREFILL], true);
    add_figure(table, speed_heading(speed), speed, true);
    add_figure(table, "TTFT", choice->ttft, false);
    add_figure(table, energy ? energy->metric->label : "", energy, true);
    add_figure(table, "memory", choice->memory, false);
    add_figure(table, "on GPU", choice->gpu_memory, false);

    double size_bytes = arm->conditions[CONDITION_SIZE_BYTES].median;
    add_cell(table, "size", size_bytes > 0 ? show_bytes(size_bytes).text : "");
    add_quality(table);
    add_cell(table, "runs", arm->runs.count ? "" : "none");
}

static void write_table(const struct comparison *comparison, enum detail detail, struct style style,
                        struct text *out) {
    struct overview table = {comparison, .detail = detail, .columns = {{""}}};
    table.grid.columns = table.columns;
    for (size_t i = 0; i < comparison->arms.count; i++) {
        table.arm = &comparison->arms.items[i];
        add_row(&table);
    }
    grid_write(&table.grid, style, out);
}

// A table that is too wide continues after a blank line.
static bool fits(const struct comparison *comparison, enum detail detail, struct style style) {
    struct text trial = {0};
    write_table(comparison, detail, style, &trial);
    bool is_whole = style.dialect != DIALECT_TERMINAL || !strstr(trial.data, "\n\n");
    free(trial.data);
    return is_whole;
}

static void explain_speeds(const struct comparison *comparison, struct text *line) {
    const struct choice *choice = &comparison->choice;
    const struct row *rows[] = {choice->merits[MERIT_PREFILL], choice->merits[MERIT_SPEED]};
    struct text phases = {0};
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (rows[i] && metric_is(rows[i]->metric, "tokens_per_s"))
            text_add_item(&phases, " and ", rows[i]->phase);

    text_add(line, "Figures are medians");
    if (phases.length)
        text_addf(line, ", and speeds are tokens/s in %s", phases.data);
    text_add(line, ".");
    if (choice->merits[MERIT_ENERGY]) {
        const char *scope = comparison->first_scoped->scope_label;
        text_addf(line, " Joules are for %s%s%s.", choice->merits[MERIT_ENERGY]->phase,
                  scope ? ", " : "", scope ? scope : "");
    }
    free(phases.data);
}

static void explain_quality(const struct comparison *comparison, struct text *line) {
    const struct row *accuracy = comparison->choice.merits[MERIT_QUALITY];
    const struct arm *scored = NULL, *compared = NULL;
    for (size_t i = comparison->arms.count; i-- > 0;) {
        if (accuracy && accuracy->arms[i].runs)
            scored = &comparison->arms.items[i];
        if (comparison->arms.items[i].agreement)
            compared = &comparison->arms.items[i];
    }

    if (scored && scored->runs.items->is_bench)
        text_addf(line, " \"Right\" is the share of the same %zu tasks.",
                  questions_score(accuracy, scored).scored);
    else if (scored)
        text_add(line, " \"Right\" is the share of right answers.");
    if (compared)
        text_addf(line, " \"Agrees\" is how often the top token is that of %s.",
                  compared->is_reference ? compared->short_name : "the reference model");
}

char *compare_unbeaten_meaning(const struct comparison *comparison) {
    struct text names = {0};
    size_t count = 0;
    for (enum merit merit = 0; merit < MERIT_COUNT; merit++) {
        if (!choice_has_merit(&comparison->choice, merit))
            continue;

        char *name = compare_merit_name(comparison, merit);
        text_addf(&names, "%s%s", count++ ? ", " : "", name);
        free(name);
    }

    char *list = text_take(&names);
    char *meaning = string_format("no other is clearly better in %s%s",
                                  count > 1 ? "one and as good in all of " : "", list);
    free(list);
    return meaning;
}

static struct notes explain(const struct comparison *comparison, enum detail detail) {
    struct notes notes = {0};
    struct text line = {0};
    explain_speeds(comparison, &line);
    explain_quality(comparison, &line);
    if (detail >= DETAIL_QUALITY_MARGINS && comparison->interval_count)
        text_add(&line, " Each margin is a 95% interval.");
    notes_add(&notes, "Table", TONE_PLAIN, &line);

    if (has_beaten(comparison)) {
        char *meaning = compare_unbeaten_meaning(comparison);
        text_addf(&line, "● marks those that nothing beats: %s.", meaning);
        free(meaning);
    }
    notes_add(&notes, "", TONE_PLAIN, &line);

    for (size_t i = 0; i < comparison->arms.count; i++) {
        const struct arm *arm = &comparison->arms.items[i];
        if (arm->quality_gap)
            text_addf(&line, "%s has %s.", arm->short_name, arm->quality_gap);
        notes_add(&notes, "Missing", TONE_PLAIN, &line);
    }
    return notes;
}

void compare_write_overview(const struct comparison *comparison, struct style style,
                            struct text *out) {
    if (comparison->rows.count == 0)
        return;

    enum detail detail = DETAIL_MARGINS;
    while (detail > DETAIL_LEAST && !fits(comparison, detail, style))
        detail--;
    if (!fits(comparison, detail, style))
        detail = DETAIL_MARGINS;

    style_section(out, style, NULL);
    write_table(comparison, detail, style, out);
    notes_write(NULL, explain(comparison, detail), style, out);
}
