// Loads every CPU and lets it rest, in turns, and marks each turn in the recording.
#pragma once

#include "recorder/driver.h"

// For a session's `drive`. Returns an exit code.
int pattern_drive(struct driver *driver, int64_t duration_ns);
