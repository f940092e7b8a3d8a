// Whether an arm did the same work as its baseline. Where it did not, a ratio would pass off the
// amount of work as speed or thrift.
#pragma once

#include "compare/comparison.h"

// Sets each arm's `work`. Needs `all_rows`.
void work_compare(struct comparison *comparison);
// Whether this figure of the arm can be set against the baseline's.
bool work_is_alike(const struct comparison *comparison, const struct row *row, size_t arm);
// Adds "decode: 64 against 100" for each count of tokens that bears on the figures in `rows`.
void work_list_tokens(const struct comparison *comparison, size_t arm, struct text *seen);
