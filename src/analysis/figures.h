// The figures of one phase: their table, and how they are worked out.
#pragma once

#include "analysis/figure_table.h"
#include "analysis/summary.h"

// It describes struct figures.
extern const struct figure PHASE_FIGURES[];

// The value that people are shown and that runs are compared by.
double figures_shown_value(const struct phase *phase, const struct figure *figure);

// Gathers the timeline's spans by name, and makes the phases `other` and `total`.
void phases_collect(struct summary *summary);
// Sets its windows, time, tokens and speed. Warns when its rates cover only part of it.
void figures_count(struct summary *summary, struct phase *phase);
// Sets the rest, once it has its energy.
void figures_measure(struct summary *summary, struct phase *phase);
// A step of that. A phase in which the command was paused has no speed or joules per token.
void figures_withhold_paused(struct summary *summary, struct phase *phase);

// By --price, or NaN without it.
double figures_cost_per_million(const struct summary *summary, double j_per_token);
