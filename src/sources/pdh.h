// Energy, thermal zones and the CPU's clock, from Windows' performance counters. It is built on
// every system, so that it is tested on each.
#pragma once

#include "os/pdh.h"
#include "sources/source.h"

// `nominal_mhz` is the processor's base clock, or 0 if it is unknown.
void pdh_discover(struct discovery *discovery, const struct pdh_api *api, double nominal_mhz);
