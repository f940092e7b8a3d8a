// From folders to a written comparison, for `compare` and the end of a sweep.
#pragma once

#include "cli/command.h"
#include "compare/comparison.h"

extern const struct option_group COMPARISON_OPTIONS;

// Checks COMPARISON_OPTIONS, and splits the lists of --only.
bool comparing_check_usage(struct arguments *arguments, struct error *error);
// Free the comparison whatever this returns.
bool comparing_open(const struct arguments *arguments, const struct strings *folders,
                    struct comparison *comparison, struct error *error);
// Writes it in the chosen format, to the file or else to stdout. Returns the exit code, which is a
// failure too if the gate is not passed or no run counts.
int comparing_deliver(const struct arguments *arguments, const struct comparison *comparison,
                      const char *path);
