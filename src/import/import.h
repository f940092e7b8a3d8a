// Other tools' logs, read into memory and then written as a recording or added to one.
#pragma once

#include "recording/recording.h"

// What a log may not say about itself, as typed. NULL, empty or 0 when not given.
struct import_options {
    char *time_column, *time_unit, *date_order, *zone, *offset, *power_unit, *decimal;
    char *device_column;
    struct strings power_columns, rails;
    int64_t interval_ns;
    char *into;
    json_t *command_line; // to store with the log
};

// A file that goes into the recording as it is.
struct attachment {
    char *name;
    struct text content;
};

struct import {
    const struct import_options *options;
    const char *kind;
    char *folder; // NULL when a single file was named
    char *path;   // of the log itself
    struct strings lines;
    bool is_torn; // the last line has no line end

    int64_t offset_ns; // --offset

    struct recording recording; // its tables, lines, command, start and exit
    int64_t zero_unix_ns;       // when t_ns was 0...
    const char *why_undated;    // ...unless this says why that is unknown
    struct {
        ARRAY_OF(struct attachment);
    } attachments;
    struct strings notes; // what was assumed or left out
};

bool import_options_check(const struct import_options *options, struct error *error);

// Free the import whatever this returns.
bool import_read(const char *path, const struct import_options *options, struct import *import,
                 struct error *error);
// An entry for the `imports` of run.json.
json_t *import_describe(const struct import *import);
void import_free(struct import *import);

// Adds its tables to a recording in memory, aligned by wall-clock time. `folder` is where the
// recording was read from.
bool import_merge(struct import *import, const char *folder, struct recording *recording,
                  struct error *error);

// The folders that saving made, so that they can be taken back.
struct saved {
    struct strings new_folders; // the innermost first
    const char *folder;         // NULL until the recording in it is ours
};

// Follow it with import_keep or import_discard, whatever it returns.
bool import_save(const struct import *import, const struct settings *settings, const char *folder,
                 struct saved *saved, struct error *error);
void import_keep(struct saved *saved);
void import_discard(struct saved *saved);
