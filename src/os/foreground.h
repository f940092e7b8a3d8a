// Letting another program talk to the user.
#pragma once

#include "base/text.h"

// Whether we have a terminal, whatever our streams are, and are not a background job on it.
bool os_can_prompt(void);
// Runs a program on that terminal, for as long as it takes. Returns its exit code, or a negative
// code.
int os_run_in_foreground(const char *path, const struct strings *arguments,
                         const struct strings *environment);
