// The small parsers. Each section has a file of its own in this folder.
#pragma once

#include "base/text.h"

// Terminal escape sequences in a program's output.

// Removes them in place: on a terminal, engines colour the lines that we read.
void ansi_strip(char *line);
// Whether the bytes move the cursor to another line or save its place, as full-screen programs and
// stacked progress bars do.
bool ansi_leaves_line(const char *bytes, size_t length);

// Files of NAME=value lines, as a shell or a .env file has them.

// Adds NAME=value to `pairs`, or nothing for a blank line or a comment. It takes `export`, quotes
// and a trailing comment. Outside single quotes, $NAME and ${NAME} come from `pairs`, then from
// `environment`.
bool env_file_parse_line(const char *line, const struct strings *environment, struct strings *pairs,
                         struct error *error);

// What the text of a POSIX extended regular expression tells, to spare the matcher work.

struct expression_shape {
    char *literal;          // text that every match holds; it may be empty. The caller frees it.
    bool repeats_endlessly; // so one try may run to the end of the line
    bool looks_behind;      // as ^ and \b do, so it cannot be tried on the rest of a line alone
    bool fits_in_group;     // it means the same within parentheses
};

struct expression_shape expression_inspect(const char *expression);

// Files that people take for text, and that are not.

// From a file's first bytes: what it is and what to do, as a clause. NULL for anything else.
const char *file_type_refusal(const char *bytes, size_t length);

// Reads a gauge from a page in Prometheus's text format.

// The sum over all its labels. NaN if the page does not have it.
double gauges_sum(const char *page, const char *name);

// A Windows program gets its arguments as one line, and splits that itself.

bool command_line_is_batch_file(const char *path);
// The line that gives the program at `path` exactly these arguments; for a batch file, that is a
// line for cmd.exe. NULL if a batch file cannot be given them. The caller frees it.
char *command_line_make(const char *path, const struct strings *arguments);
