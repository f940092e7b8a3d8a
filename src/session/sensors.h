// Opens the sensors, and takes a short sample to see which of them work.
#pragma once

#include "sources/source.h"

// Discovers them as `discovery->options` ask: first those that may need root, then the rest.
bool sensors_open(struct discovery *discovery, bool keeps_root, struct error *error);
// Fails unless some rail in scope answers, and moves if it is a counter.
bool sensors_require_energy(const struct discovery *discovery, const struct strings *scope,
                            struct error *error);
