// A kind of log. To add one, write its file and list it in import.c.
#pragma once

#include "import/import.h"

// The header or first reading lies within so many lines; what is above it is a title.
enum { OPENING_LINES = 100 };

struct log_kind {
    const char *name;
    const char *file_in_folder; // the log, for a tool that writes a folder
    bool is_meter;              // only the user knows what it measures, so --rail applies
    bool allows_nul;            // it reads the file itself; its lines go up to the first NUL
    bool (*recognises)(const struct import *import);
    // Adds tables to the import's recording, and dates them if it can.
    bool (*read)(struct import *import, struct error *error);
};

extern const struct log_kind kind_penguinburner, kind_nvidia_smi, kind_tegrastats, kind_ptdaemon,
    kind_powermetrics, kind_csv;

// For a file that people take for a power log: what it is and what to do. Else NULL.
const char *import_name_lookalike(const struct import *import);

PRINTF_LIKE(2, 3) void import_note(struct import *import, const char *format, ...);
void import_note_torn(struct import *import);
PRINTF_LIKE(4, 5)
void import_blame(const struct import *import, size_t line, struct error *error, const char *format,
                  ...);

// Like FAIL, with the log's name and a line number in front.
#define FAIL_AT(...) (import_blame(__VA_ARGS__), false)
