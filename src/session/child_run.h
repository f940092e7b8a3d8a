// Runs one session as a new infermeter process, so that its peaks, its root and its signals are its
// own.
#pragma once

#include <stdint.h>

#include "base/text.h"

#define MESSAGE_PREFIX "infermeter: "

struct child_run {
    const struct strings *words; // from the subcommand on
    int log_fd;                  // is emptied, and gets its stderr
    int input_fd;                // or -1
    int64_t limit_ns;            // after which it is told to stop; 0 for never
    // Optional. Called at the start, and then about once a second.
    void (*on_wait)(void *context, double elapsed_s);
    void *context;

    // How it went.
    int exit_code;
    bool has_timed_out;
    double wall_s;
};

// Call once, after supervisor_open.
bool child_prepare(struct error *error);
// Returns when it and all that it started have ended. False if it could not be started.
bool child_run(struct child_run *run, struct error *error);
// Whether a signal has asked us to end.
bool child_was_interrupted(void);

// Adds the lines at the end of a run's log, without colours.
void child_read_last_lines(int log_fd, struct strings *lines);
// The run's own last message that starts with `start`, or NULL.
const char *child_find_message(const struct strings *lines, const char *start);
