// Terminal escape sequences in a program's output.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Removes them in place: on a terminal, engines colour the lines that we read.
void ansi_strip(char *line);
// Whether the bytes move the cursor to another line or save its place, as full-screen programs and
// stacked progress bars do.
bool ansi_leaves_line(const char *bytes, size_t length);
