// Runs a plan's `drive` on a thread of its own, so that neither a signal nor a slow disk falls into
// the times that it takes.
#pragma once

#include "os/supervisor.h"
#include "recorder/recorder.h"
#include "recorder/relay.h"
#include "recorder/status.h"

// For `drive`. Times count from the recording's t = 0.

// That moment on os_now_ns's clock.
int64_t driver_origin_ns(const struct driver *driver);
int64_t driver_now_ns(const struct driver *driver);
// Why it must return as soon as it can, or NULL.
const char *driver_stop_reason(struct driver *driver);
// Takes over `fields`, which may be NULL.
void driver_add_event(struct driver *driver, int64_t t_ns, const char *type, json_t *fields);
// A phase starts or ends now.
void driver_edge(struct driver *driver);
// Whether there is any power sensor, in scope or not.
bool driver_has_rails(const struct driver *driver);
// How far the slowest sensor in scope blurs a change of power; 0 without one.
int64_t driver_energy_step_ns(struct driver *driver);
// The processes that are measured.
struct subject *driver_subject(const struct driver *driver);
// The measured time ends now. What follows, such as a server's shutdown, is in no figure.
void driver_finish(struct driver *driver);

// Starts the plan's command. For -1 it reads nothing, and its stdout goes to the log.
bool driver_launch(struct driver *driver, int stdin_fd, int stdout_fd, struct error *error);
// Whether the command has ended, or does within `timeout_ns`; then `how` says, in words.
bool driver_await_exit(struct driver *driver, int64_t timeout_ns, struct error *how);
// Ends the command and all that it started: TERM, then KILL after the plan's grace period.
void driver_end_command(struct driver *driver);
// Logs what the command wrote to a stdout of the caller's.
void driver_log_stdout(struct driver *driver, const char *bytes, size_t length);

// On the status line. A time of 0 is unknown.
void driver_show(struct driver *driver, const char *phase, int64_t left_ns, const char *note);
// The same as a line of its own, where there is no status line.
void driver_print(struct driver *driver, const char *phase, int64_t left_ns, const char *note);

// For the recorder.

struct driver_parts {
    const struct run_plan *plan;
    int64_t origin_ns;
    struct writer *writer;
    struct sampler *sampler;
    struct console *console;
    struct status *status;
    struct relay *const *relays;
};

// Starts the plan's command on the relays, or on `stdout_fd` unless that is -1. Returns 0, or the
// exit code that a shell would give.
int launch_command(const struct run_plan *plan, struct relay *const *relays, int stdin_fd,
                   int stdout_fd, struct child **command, struct error *error);

struct driver *driver_start(const struct driver_parts *parts, struct error *error);
// `reason` must last.
void driver_interrupt(struct driver *driver, const char *reason);
// Wakes os_events_wait when it becomes true.
bool driver_has_returned(struct driver *driver);
// Returns when the measured time ended.
int64_t driver_free(struct driver *driver, int *exit_code);
