// What the ways to RAPL's counters share.
#pragma once

#include "sources/source.h"

// The subject of an absence of every package's counter.
#define SUBJECT_CPU_ENERGY "CPU energy"

// Describes the counter of `domain` ("package", "core", "uncore", "dram" or "psys") on `socket`
// ("0", or "0-die-1"), and names its rail after the channel's device.
void rapl_describe(struct channel *channel, const char *domain, const char *socket);
// "package-0", "dram-0", "psys". The caller frees it.
char *rapl_device(const char *domain, const char *socket);

// Returns 0 when it added counters, or the reason why not.
int rapl_discover_perf(struct discovery *discovery);
