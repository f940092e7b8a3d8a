// Records one command from the idle baseline to the last reading.
#pragma once

#include "os/process.h"
#include "recording/line.h"
#include "recording/scope.h"
#include "sources/source.h"

struct driver;

struct run_plan {
    const char *folder;
    json_t *run; // what the caller knows for run.json
    const struct discovery *discovery;
    const struct scope *scope;
    const char *program_path;
    const struct strings *arguments, *environment;
    const struct line_rules *line_rules;
    int64_t interval_ns, idle_ns;
    int64_t timeout_ns, grace_ns; // no timeout for 0
    bool shows_status;
    struct snapshots *attachments; // emptied once they are saved
    // Called after the last reading, while `run` can still be added to.
    bool (*before_closing)(void *context, struct error *error);
    void *context;

    // For a run that is more than one command's life: starts the command as often as it needs, and
    // returns the exit code. See driver.h.
    int (*drive)(void *drive_context, struct driver *driver);
    void *drive_context;
    bool is_only_logged[STREAM_COUNT]; // rather than also passed through
};

struct run_outcome {
    bool has_recording; // there is something to report, even after a failure
    int exit_code;      // the command's, or 126 if it could not start, or 128 + N if we never began
};

// False when the recorder itself failed, or the command could not be started.
bool record_run(const struct run_plan *plan, struct run_outcome *outcome, struct error *error);
