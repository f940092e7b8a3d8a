// Which arm each of the others is set against.
#pragma once

#include "compare/comparison.h"

// `wanted` may be NULL. Where it fits several arms, each other arm gets the one most like it.
// Reorders the arms, so that every baseline comes just before those that are set against it.
bool baseline_choose(struct comparison *comparison, const char *wanted, struct error *error);
