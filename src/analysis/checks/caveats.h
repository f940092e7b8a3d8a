// The warnings that put a phase's figures in doubt, and so are marked wherever those are shown.
#pragma once

#include "analysis/summary.h"

enum caveat {
    CAVEAT_UNRESOLVED,
    CAVEAT_INFERRED,
    CAVEAT_THROTTLED,
    CAVEAT_GAP,
    CAVEAT_DISAGREE,
    CAVEAT_COUNT
};

bool caveat_applies(const struct summary *summary, const struct phase *phase, enum caveat caveat);
bool caveat_is_of_energy(enum caveat caveat);
