// A Windows program gets its arguments as one line, and splits that itself.
#pragma once

#include "base/text.h"

bool command_line_is_batch_file(const char *path);
// The line that gives the program at `path` exactly these arguments; for a batch file, that is a
// line for cmd.exe. NULL if a batch file cannot be given them. The caller frees it.
char *command_line_make(const char *path, const struct strings *arguments);
