// The warnings that put a phase's figures in doubt, and so are marked wherever those are shown.
#pragma once

#include "analysis/summary.h"

bool caveat_applies(const struct summary *summary, const struct phase *phase,
                    enum warning_kind caveat);
bool caveat_is_of_energy(enum warning_kind caveat);
