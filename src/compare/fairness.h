// What else differs between an arm and its baseline, and so may be what the ratios measure.
#pragma once

#include "compare/comparison.h"

// Sets `unfair`. Needs the rows and each arm's `work`.
void fairness_check(struct comparison *comparison);
// Adds every code that it can give.
void fairness_list_codes(struct strings *codes);
