// Machine-wide counters of Linux's perf events.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Returns a descriptor, or a negative libuv code.
int os_perf_open(uint32_t pmu_type, uint64_t config, int cpu);
bool os_perf_read(int fd, uint64_t *count);
