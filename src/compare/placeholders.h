// {NAME} in a sweep's arguments. Other braces, and a shell's ${NAME}, are text like any other.
#pragma once

#include "base/text.h"

// A letter or underscore, then those, digits and dashes.
bool placeholder_is_name(const char *name);
// Adds the name of every placeholder, known or not, as often as it stands there.
void placeholders_list(const struct strings *arguments, struct strings *names);
// Whether {name} stands less often in `after`, as when a mask has covered it.
bool placeholder_is_lost(const char *name, const struct strings *before,
                         const struct strings *after);
// Puts each value in place of the name at its index. What is put in is not looked at again. The
// caller frees the result.
char *placeholders_fill(const char *argument, const struct strings *names,
                        const struct strings *values);
