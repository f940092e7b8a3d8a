// The load on the whole machine.
#pragma once

#include "base/error.h"

// NaN where unknown.
struct os_system_load {
    double cpu_busy_s, cpu_idle_s; // since boot, summed over all CPUs
    double available_bytes, cached_bytes, swap_used_bytes;
};

struct os_system;

// Sets `status` when it fails.
struct os_system *os_system_open(int *status);
void os_system_read(struct os_system *system, struct os_system_load *load);
void os_system_close(struct os_system *system);
// The processor's name, or NULL. The caller frees it.
char *os_cpu_name(void);
int os_cpu_count(void);
extern const char OS_CURL_LIBRARY[];
// NULL where clocks can be locked.
extern const char *const OS_WHY_NO_CLOCK_LOCK;
// Differs after every boot. The caller frees it.
char *os_boot_id(void);

// Names and advice that differ between systems.

// What may part the names in a path.
extern const char OS_SEPARATORS[];
extern const char OS_NVML_LIBRARY[], OS_NVML_ADVICE[];
// Where libcurl comes from, and why a program may not be found in PATH.
extern const char OS_CURL_ADVICE[], OS_PATH_ADVICE[];

// Running out of descriptors would look like a missing sensor or process, so some are kept spare.

// True also means that no open has failed for want of one, among those whose files are still open.
bool os_has_spare_descriptors(struct error *error);
