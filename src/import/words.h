// What the words of a column's name, or of a device's, say about it.
#pragma once

#include "base/text.h"

// Whether one of its words is among the `choices`, which are separated by spaces.
bool words_mention(const char *name, const char *choices);
// Whether it has words, and all but its numbers are among them.
bool words_all_among(const char *name, const char *choices);
// The size of the last unit among its words, or NaN.
double words_unit(const char *name, double (*size_of)(const char *unit));

bool names_power(const char *name);
bool names_power_limit(const char *name);
// Energy, a voltage, a temperature or the like.
bool names_other_quantity(const char *name);
bool names_time(const char *name);
