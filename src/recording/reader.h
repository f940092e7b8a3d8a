// Reads a recording's folder, however it ended.
#pragma once

#include "os/lines.h"
#include "recording/recording.h"

// The first step of recording_load. Free the recording whatever this returns.
bool recording_read_files(const char *folder, struct recording *recording, struct error *error);
// Sets recording->subject from run.json, and takes out the readings that are not the subject's.
void recording_settle_subject(struct recording *recording);

// The rest is for the reader's own files.

// Refuses a format above `newest`, and names both.
bool format_is_known(const char *folder, double format, int newest, struct error *error);

// A file that was appended to. A missing end is noted, and is no error.
struct appended {
    struct line_reader lines;
    size_t length; // of the current line
    char *path;

    const char *name;
    double closed_lines, closed_bytes; // when the recording was closed, or NaN
    size_t whole_lines, whole_bytes;
};

void appended_open(struct appended *file, const char *folder, const char *name,
                   const struct recording *recording);
// Passes over blank lines, and a last one that is torn.
bool appended_next(struct appended *file);
// Puts the file and the line before the error's message, and is false.
bool appended_fail_at(const struct appended *file, size_t line_number, struct error *error);
// Notes a file that was cut. False unless it `was_read` without an error, also of the disk.
bool appended_close(struct appended *file, bool was_read, struct recording *recording,
                    struct error *error);

// Reads a samples file into its table.
bool samples_read(struct appended *file, struct table *table, struct error *error);
// Lists the times in which the recorder did not run, and flags the lines and requests that they
// hit.
void pauses_find(struct recording *recording);
// Drops what background work printed after the exit, which belongs to no measured time.
void background_drop_late_lines(struct recording *recording);
