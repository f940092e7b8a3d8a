// The runs' own warnings, passed on once for each code.
#pragma once

#include "analysis/comparison.h"

// Adds to `warnings`.
void warnings_pass_on(struct comparison *comparison);
