// One measurement, as a planner asks for it. Start from SESSION_DEFAULTS and set what matters:
//
//     struct session_plan plan = {SESSION_DEFAULTS, .command = command, .folder = "results"};
//     int exit_code = session_run(&plan);
//
// The plan only borrows its strings and lists, and the session does not change it.
#pragma once

#include "base/units.h"
#include "control/cache.h"
#include "recording/line.h"
#include "recording/settings.h"
#include "session/privacy.h"
#include "sources/source.h"

struct driver;
struct workload;

// For a planner that sends requests, instead of letting one command run to its end.
struct session_driver {
    // Called last before the machine is changed. It may add to the model's files and to run.json.
    bool (*prepare)(void *context, struct workload *workload, json_t *run, struct error *error);
    // Runs while the recording does, and returns an exit code. See recorder/driver.h.
    int (*drive)(void *context, struct driver *driver);
    // Always called at the end. Returns the exit code to use instead of `exit_code`.
    int (*conclude)(void *context, const char *folder, int exit_code);
    void *context;
    bool is_only_logged[STREAM_COUNT]; // the command's output, which is otherwise passed through
    // Optional. If it is true after `drive`, there is no report, and the recording is removed.
    bool (*has_no_results)(void *context);
};

struct session_plan {
    // What is measured. The command is empty for a server that is already running.
    struct strings command;
    const struct session_driver *driver; // or NULL
    const char *server_url;              // the process that listens there is measured
    int server_pid;                      // or else this one
    int64_t timeout_ns, grace_ns;        // until TERM (0 for never), and from then until KILL
    bool keeps_root;

    // The command's environment: ours, changed by the files, then by the two lists.
    struct strings env_files, unset_variables, set_variables;
    const char *key_variable; // it holds an API key; NULL for OPENAI_API_KEY

    // The conditions at the start.
    struct strings models; // besides those that a known engine is given
    enum cache_action cache_action;
    const char *clock_spec; // NULL leaves the clocks alone; see control/clock_spec.h
    bool is_dry_run;        // only prints what locking the clocks would write
    const char *cooldown;   // "90s", "55C", "steady" or NULL
    int64_t cooldown_limit_ns;
    const char *check_command;
    struct strings expectations; // patterns for the check's output
    int64_t check_timeout_ns;
    struct strings requirements; // only "energy" so far

    // The recording and its report.
    const char *folder; // NULL for a dated one here
    struct source_options sensors;
    int64_t idle_ns;
    struct settings settings;
    struct strings labels, attachments;
    const char *yardstick_path;
    bool is_quiet;

    // The command line that would repeat it, with secrets masked. It may be empty.
    struct strings command_line;
    line_redactor *redact_line;
};

#define SESSION_DEFAULTS                                                                           \
    .sensors.sysroot = "", .sensors.interval_ns = 100 * MS, .idle_ns = 2 * SECOND,                 \
    .grace_ns = 5 * SECOND, .cooldown_limit_ns = 600 * SECOND, .check_timeout_ns = 15 * SECOND
