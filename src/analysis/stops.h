// What a stop of the command, as by Ctrl-Z or a sleeping machine, does to a phase's figures.
#pragma once

#include "analysis/summary.h"

// Its time then holds more than its work, so its speed and joules per token become unknown. Call
// once its figures are measured.
void stops_withhold_rates(struct summary *summary, struct phase *phase);
