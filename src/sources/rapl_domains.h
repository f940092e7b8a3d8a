// What RAPL's domains are called, and which contains which, however they are read.
#pragma once

#include "sources/source.h"

// The subject of an absence of every package's counter.
#define SUBJECT_CPU_ENERGY "CPU energy"

// "package-0", "dram-0" or "psys", in scratch memory.
const char *rapl_device(const char *domain, const char *socket);
// Describes the counter of `domain` ("package", "core", "uncore", "dram" or "psys") on `socket`
// ("0", or "0-die-1"), and names its rail after the channel's device.
void rapl_describe(struct channel *channel, const char *domain, const char *socket);

// Linux only: adds the counters that perf events give, and returns whether there are any.
bool rapl_discover_perf(struct discovery *discovery);
