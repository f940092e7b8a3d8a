// The charts of a comparison's page: speed against energy, or run by run where there is no energy.
#pragma once

#include "compare/comparison.h"

void compare_write_plots(const struct comparison *comparison, struct text *out);
// An arm's name, with the colour that it has in them.
void compare_write_key(const struct comparison *comparison, size_t arm, struct text *out);
