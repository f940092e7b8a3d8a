// Text with one "key value" pair a line, as in /proc/meminfo.
#pragma once

// What follows `key` on the line that starts with it, or NULL.
const char *field_text(const char *text, const char *key);
// The integer there, or NaN.
double field_number(const char *text, const char *key);
