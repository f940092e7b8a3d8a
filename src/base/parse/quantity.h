// A number and its unit as people and spreadsheets write them: "97.43 W", "1.234,5", "[N/A]".
#pragma once

#include <stdbool.h>

struct quantity {
    double value;
    const char *unit;  // what follows the number, inside the cell; may be empty
    char decimal_mark; // '.' or ',', or 0 for a whole number
    bool is_ambiguous; // as in 1,234: that mark may separate thousands instead
};

// `decimal_mark` is 0 when it is not known. False when the cell does not start with a number.
bool quantity_parse(const char *cell, char decimal_mark, struct quantity *quantity);
// Whether the cell stands for a failed read.
bool quantity_is_absent(const char *cell);

// NaN for anything but a unit of that kind. Case is ignored: nobody here means megawatts.
double unit_watts(const char *unit);
double unit_seconds(const char *unit);
