// A kind of log. To add one, write its file and add a line to EACH_KIND in import.c.
#pragma once

#include "import/import.h"

// The header or first reading lies within so many lines; what is above it is a title.
enum { OPENING_LINES = 100 };

struct sheet;

// How well the cells fit as a header, from 0 for not at all to 2.
typedef int header_test(const struct import *import, const struct strings *cells);

struct log_kind {
    const char *name;
    const char *file_in_folder; // the log, for a tool that writes a folder
    bool is_meter;              // only the user knows what it measures, so --rail applies
    bool allows_nul;            // it reads the file itself; its lines go up to the first NUL

    // A kind has one of these: the first if its log is a table, else the second.
    header_test *is_header;
    bool (*recognises)(struct import *import);
    // Adds tables to the recording of the sheet's import, and dates them if it can. The sheet has
    // no rows yet, and has the header that `is_header` found.
    bool (*read)(struct sheet *sheet, struct error *error);
};

// For a file that people take for a power log: what it is and what to do. Else NULL.
const char *import_name_wrong_format(const struct import *import);

PRINTF_LIKE(2, 3) void import_note(struct import *import, const char *format, ...);
// Notes that the last line is left out because it has no line end.
void import_note_torn(struct import *import);
// Notes that a device's power is missing from the log.
void import_add_absence(struct import *import, const char *rail, enum component component);
// Puts the log's name and a line number before the error's message.
void import_locate_error(const struct import *import, size_t line, struct error *error);

// Like FAIL, with the log's name and a line number in front.
#define FAIL_AT(import, line, error, ...)                                                          \
    (error_set(error, __VA_ARGS__), import_locate_error(import, line, error), false)
