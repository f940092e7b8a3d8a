// Writes a comparison for `compare` and for the end of a sweep.
#pragma once

#include "compare/comparison.h"

// "text, json, ...". The caller frees it.
char *comparison_format_names(void);
// Writes it to the file, or to stdout for NULL. Returns the exit code, which is a failure too if
// the gate is not passed or no run counts.
int comparison_deliver(const struct comparison *comparison, const char *format, const char *path);
// Compares the plan's folders, and delivers that.
int task_compare(const struct compare_plan *plan, const char *format, const char *path);
