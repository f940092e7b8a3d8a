// The runs' own warnings, passed on once for each code.
#pragma once

#include "compare/comparison.h"

// Adds to `warnings`.
void warnings_pass_on(struct comparison *comparison);
