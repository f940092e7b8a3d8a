// The files of a watch: run.json, and a CSV file for each tier of its history. The files of seconds
// and minutes rotate. docs/reference/watch.md describes them.
#pragma once

#include "recording/watch/history.h"

// A release that knows only runs refuses this format, and says that a newer one is needed.
enum { WATCH_FORMAT = 2 };
// A file that has reached this size replaces the older one of its tier.
enum { WATCH_FILE_BYTES = 4 << 20 };

bool watch_folder_is_one(const char *path);
// Also while a watch writes to it. Free the history whatever this returns.
bool watch_folder_read(const char *path, struct history *history, struct error *error);

struct watch_folder;

// Takes the folder for this process alone, and reads what an earlier watch left there. A new
// folder leaves `history->run` NULL.
struct watch_folder *watch_folder_open(const char *path, struct history *history,
                                       struct error *error);
bool watch_folder_describe(struct watch_folder *folder, const json_t *run, struct error *error);
// Appends the rows that are not yet saved, so a call makes up for earlier ones that failed. With
// `must_last`, they then survive a power cut.
bool watch_folder_save(struct watch_folder *folder, const struct history *history, bool must_last,
                       struct error *error);
// A new folder that was never described is left as it was found.
void watch_folder_close(struct watch_folder *folder);

// The rest is for the folder's own two files.

// Where a file's last row ends. Anything after that is torn.
struct rows_end {
    int64_t bytes;
    bool lacks_line_end;
};

// The caller frees it.
char *watch_folder_path(const char *folder, enum tier tier, bool is_older);
// Adds the file's rows.
bool watch_folder_read_file(const char *path, enum tier tier, struct history *history,
                            struct rows_end *end, struct error *error);
