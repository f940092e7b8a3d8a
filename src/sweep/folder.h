// A sweep's folder: taking it, new or to resume, and leaving it. Nothing in it is ever deleted but
// our own scratch file. Under sudo the caller has borrowed the user's identity.
#pragma once

#include "compare/ledger.h"

struct sweep_folder {
    const char *path;
    struct ledger ledger;
    // An empty file that is locked. The run inherits it as its input, so that no sweep resumes
    // beside a run that outlived the last one.
    int lock_fd;
    int log_fd; // the stderr of the current run; the file has no name, since it may hold a key
};

// `on_wait` is told when another sweep or its last run must end first. Close the folder whatever
// this returns.
bool folder_open(struct sweep_folder *folder, const struct sweep_plan *plan, bool resumes,
                 void (*on_wait)(const char *path), struct error *error);
// Moves whatever lies in the place of this run to interrupted/.
bool folder_make_room(struct sweep_folder *folder, const char *run_folder, struct error *error);
// The last lines of the current run's stderr.
void folder_read_log(const struct sweep_folder *folder, struct strings *lines);
// Brings sweep.json up to date, once no more runs follow.
void folder_settle(struct sweep_folder *folder);
void folder_close(struct sweep_folder *folder);
