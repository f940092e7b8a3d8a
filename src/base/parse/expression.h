// What can be told of a POSIX extended regular expression at a glance, to spare the matcher work.
#pragma once

#include <stdbool.h>

struct expression_shape {
    char *literal;          // text that every match holds; it may be empty. The caller frees it.
    bool repeats_endlessly; // so one try may run to the end of the line
    bool looks_behind;      // as ^ and \b do, so it cannot be tried on the rest of a line alone
    bool fits_in_group;     // it means the same within parentheses
};

struct expression_shape expression_inspect(const char *expression);
