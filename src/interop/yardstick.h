// Yardstick's records, with the energy keys that measure_energy.py gave them.
#pragma once

#include "analysis/summary.h"
#include "engines/yardstick.h"

// All that yardstick_add_energy may set, then NULL.
extern const char *const YARDSTICK_ENERGY_KEYS[];

// By the record in the recording's snapshot, else by its own phases, else the whole command.
bool yardstick_find_windows(const struct summary *summary, struct yardstick_windows *windows,
                            struct error *error);
// For those windows. False, with the reason, when there is no figure to trust.
bool yardstick_add_energy(const struct summary *summary, json_t *metrics, struct error *error);
