// The table of phases for people, with marks on the figures that are in doubt.
#pragma once

#include "analysis/checks/caveats.h"
#include "analysis/figures.h"
#include "draw/style.h"

// A page cuts a longer table or list, and says so.
enum { HTML_MOST_ROWS = 100 };

// Whether it puts a figure of the phase in doubt. Some do that only to figures of energy.
bool caveat_marks(const struct summary *summary, const struct phase *phase,
                  enum warning_kind caveat, bool is_energy);
// The codes of all that do, with spaces between them.
struct shown caveats_of(const struct summary *summary, const struct phase *phase, bool is_energy);

// Such as "±2%". It is empty if either number is unknown.
struct shown show_margin(double error, double value);

// The phases, then the total, then NULL.
const struct phase *table_row(const struct summary *summary, size_t row, struct style style);
// One figure, with its mark. It is empty if the figure is unknown.
struct shown table_cell(const struct summary *summary, const struct phase *phase, const char *key);
bool table_has_column(const struct summary *summary, const char *key);
void table_write(const struct summary *summary, struct style style, struct text *out);
