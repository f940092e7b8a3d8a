// The work of the commands that measure nothing. Each prints its result and returns an exit code.
#pragma once

#include "control/cache.h"
#include "import/import.h"
#include "session/analyse.h"
#include "sources/source.h"

struct report_plan {
    const char *folder, *format;
    const char *output; // NULL for stdout
    struct settings changes;
    enum sharing sharing;
    const char *yardstick_path; // or NULL
    line_redactor *redact_line;
};

// Analyses a recording again.
int task_report(const struct report_plan *plan);

struct import_plan {
    const char *path;
    const char *folder; // for a new recording; NULL to add to `options.into`
    struct import_options options;
    struct settings settings;
    line_redactor *redact_line;
};

// Makes a recording of another tool's log, or adds the log to one.
int task_import(const struct import_plan *plan);

// Lists what can be measured here, and what cannot.
int task_sensors(const struct source_options *options, bool is_json);
// Shows or changes how much of the models is in the page cache.
int task_cache(const struct strings *models, enum cache_action action, bool is_json);
// Puts back the clocks that a killed run left locked.
int task_restore(const struct source_options *options);
