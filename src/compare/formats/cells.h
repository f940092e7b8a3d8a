// One arm's figure as a line of a comparison's table.
#pragma once

#include "compare/comparison.h"

enum compare_column {
    COMPARE_RUNS, // only where the figure rests on fewer runs than its arm has
    COMPARE_MEDIAN,
    COMPARE_SPREAD,
    COMPARE_RATIO,
    COMPARE_INTERVAL,
    COMPARE_VERDICT,
    COMPARE_COLUMNS,
};

extern const char *const COMPARE_HEADINGS[COMPARE_COLUMNS];

// Empty where there is nothing to say.
struct shown compare_cell(const struct comparison *comparison, const struct row *row, size_t arm,
                          enum compare_column column);
bool compare_column_is_used(const struct comparison *comparison, enum metric_id metric,
                            enum compare_column column);
// For programs: "better", "no_clear_difference" and so on.
const char *verdict_code(enum verdict verdict);
// Adds the warning code of each doubt.
void doubts_list_codes(unsigned doubts, struct strings *codes);
// Adds what the marks in the tables mean.
void doubts_explain(const struct comparison *comparison, struct text *line);
