// Before a measurement, waits for a time, or until the machine is cool or steady.
#pragma once

#include "session/plan.h"

// Whether a plan's `cooldown` can be this.
bool cooldown_is_valid(const char *text);
// Puts what it saw into `run`, for run.json.
bool cooldown_wait(const struct session_plan *plan, const struct discovery *discovery, json_t *run,
                   struct error *error);
