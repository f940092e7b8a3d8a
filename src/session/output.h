// What a command prints, and how it exits.
#pragma once

#include "base/text.h"

// A command that passes on another program's exit code uses the last for its own failures.
enum { EXIT_FAILED = 1, EXIT_USAGE = 2, EXIT_RECORDER_FAILED = 125 };

// Prints "infermeter: MESSAGE" and returns `exit_code`.
PRINTF_LIKE(2, 3) int complain(int exit_code, const char *format, ...);
// Writes to the file, or to stdout for NULL or "-", and frees the text. Returns the exit code.
int deliver(struct text *text, const char *path);
// Replaces the file in one step.
bool save_file(const char *folder, const char *name, const struct text *content,
               struct error *error);
// A name for a new folder here, such as infermeter-20260131-120000. The caller frees it.
char *dated_folder(void);
