// A short look at every sensor, kept in memory as a recording.
#pragma once

#include "recording/recording.h"
#include "sources/source.h"

// The tables are in the order of the probes.
bool sensors_snapshot(const struct discovery *discovery, int64_t look_ns,
                      struct recording *recording, struct error *error);
