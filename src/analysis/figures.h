// The figures of one phase.
#pragma once

#include "analysis/summary.h"

// Its windows, time, tokens and speed. Warns when its rates cover only part of it.
void figures_count(struct summary *summary, struct phase *phase);
// The rest, once it has its energy.
void figures_measure(struct summary *summary, struct phase *phase);
