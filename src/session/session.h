// Runs one measurement from a plan: prepare, record, restore and report.
#pragma once

#include "session/plan.h"

// Call supervisor_open first. Prints the summary and any error. Returns the command's exit code,
// 126 or 127 if it could not be started, or EXIT_RECORDER_FAILED. If a sensor is stuck, it ends
// the process with that code.
int session_run(const struct session_plan *plan);

// Whether a plan's `cooldown` can be this text.
bool cooldown_is_valid(const char *text);
