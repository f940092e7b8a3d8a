// The options that `compare` and `sweep` share.
#pragma once

#include "cli/command.h"
#include "compare/comparison.h"

struct comparison_options {
    struct compare_plan plan;
    const char *format, *limit; // the limit is as it was typed
};

extern const struct option_group COMPARISON_OPTIONS;
