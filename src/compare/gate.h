// --fail-if-worse: whether any arm has regressed from its baseline.
#pragma once

#include "compare/comparison.h"

// Sets the gate's outcome and reasons. Needs the rows.
void gate_decide(struct comparison *comparison);
