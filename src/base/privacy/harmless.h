// The values that are known to say nothing about who ran a command, where, or with what key.
#pragma once

#include "base/text.h"

// Numbers, with their units, in lists and ranges: 512, 0.7, 1,2,4, 0-3, 8G. Not an IP address.
bool harmless_is_numbers(const char *text);
// What is harmless wherever it stands: settings such as q8_0, auto and CUDA0, and numbers that are
// too short or too round to be a password. Lists of them too.
bool harmless_is_value(const char *text);
// A folder's or an arm's name that is put together from such values, dates and the usual words of
// an experiment, as in threads-4 and q4_k_m.before.
bool harmless_is_name(const char *text);
// Whether an option or variable of this name takes a count or a size: --ctx-size, OMP_NUM_THREADS.
bool harmless_names_quantity(const char *name, size_t length);
