// Keeps the status line up to date, on a thread that a stopped terminal may block.
#pragma once

#include "recorder/console.h"
#include "recorder/sampler.h"
#include "recording/scope.h"

struct status;

// NULL when the console shows no status.
struct status *status_start(struct console *console, struct sampler *sampler,
                            const struct discovery *discovery, const struct scope *scope);
// The clock starts again, as when the command follows the idle baseline.
void status_restart_clock(struct status *status);
// Shows the time left and `note` in place of the time gone. A time of 0 is unknown.
void status_set_progress(struct status *status, int64_t left_ns, const char *note);
void status_stop(struct status *status);
