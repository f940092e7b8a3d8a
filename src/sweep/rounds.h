// Runs a sweep's rounds. Each run is a new infermeter process, so that its peaks, its root and its
// signals are its own.
#pragma once

#include "sweep/plan.h"

struct sweep_job {
    const struct sweep_plan *plan;
    const char *folder;
    bool resumes, shows_progress;
    void (*tell)(const char *message);
    void (*on_wait)(const char *folder);
    // Called after the last run, before a sweep that waits for the folder can change it.
    void (*conclude)(void *context);
    void *context;
};

// False when it could not start or go on, or was interrupted. Failed runs are only counted.
bool rounds_run(const struct sweep_job *job, size_t *failed_runs, struct error *error);
