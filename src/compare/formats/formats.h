// The formats that a comparison can be written in, and the parts that they share.
#pragma once

#include "compare/comparison.h"
#include "draw/notes.h"

typedef void comparison_writer(const struct comparison *comparison, struct style style,
                               struct text *out);
comparison_writer compare_text, compare_json, compare_markdown, compare_csv, compare_html,
    compare_svg;

// overview.c: the one table, with a row for each arm.
comparison_writer compare_write_overview;
// What it means that nothing beats an arm, as a clause. The caller frees it.
char *compare_unbeaten_meaning(const struct comparison *comparison);

// pick.c: the closing sentence, or NULL where there is no choice. The caller frees the strings.
char *compare_pick_sentence(const struct comparison *comparison);
comparison_writer compare_write_pick;
char *compare_merit_name(const struct comparison *comparison, enum merit merit);

// picture.c: the charts of compare_svg, for a page.
void compare_draw_choice(const struct comparison *comparison, struct text *out);

// cells.c: one arm's figure as a line of a table.
enum column {
    COLUMN_RUNS, // only where the figure rests on fewer runs than its arm has
    COLUMN_MEDIAN,
    COLUMN_SPREAD,
    COLUMN_RATIO,
    COLUMN_INTERVAL,
    COLUMN_VERDICT,
    COLUMN_COUNT,
};

extern const char *const COLUMN_HEADINGS[COLUMN_COUNT];

// Empty where there is nothing to say.
struct shown compare_cell(const struct comparison *comparison, const struct row *row, size_t arm,
                          enum column column);
// The width of the widest cell, which is 0 for a column that is not used.
size_t compare_column_width(const struct comparison *comparison, const struct metric_rows *table,
                            enum column column);
// For programs: "better", "no_clear_difference" and so on.
const char *verdict_code(enum verdict verdict);
void caveats_list_codes(unsigned caveats, struct strings *codes);

// setup.c: what was run, how to read the tables, and the titles. The caller frees the strings.
struct notes compare_setup(const struct comparison *comparison);
struct notes compare_legend(const struct comparison *comparison, bool with_ratios);
char *compare_describe_machines(const struct comparison *comparison);
char *compare_title(const struct comparison *comparison);
char *compare_table_title(const struct comparison *comparison, const struct metric_rows *table);
// "threads=2 against threads=1", or a baseline's name.
char *compare_pair_title(const struct arm *arm);

// findings.c: how an arm did and what is unfair about that, the warnings, and the gate's outcome.
struct notes compare_findings(const struct comparison *comparison, const struct arm *arm,
                              bool with_results);
struct notes compare_warnings(const struct comparison *comparison);
struct notes compare_gate_notes(const struct comparison *comparison);

// curve.c: a sweep over a number. The first writes nothing for any other comparison.
void compare_write_curve(const struct comparison *comparison, struct style style, struct text *out);
void compare_draw_curve(const struct comparison *comparison, struct text *out);
// The caller frees it.
char *compare_knee_sentence(const struct comparison *comparison, const struct curve_knee *knee);

// plots.c: speed against energy, or run by run where there is no energy.
void compare_write_plots(const struct comparison *comparison, struct text *out);
// An arm's name, with the colour that it has in them.
void compare_write_key(const struct comparison *comparison, size_t arm, struct text *out);
