// The machine as a whole: its load, its processor, and names and advice that differ between
// systems.
#pragma once

#include "base/error.h"

struct os_system_load {
    double cpu_busy_s, cpu_idle_s; // since boot, summed over all CPUs
    double available_bytes, cached_bytes, swap_used_bytes;
};

// What this opens stays open for the life of the process.
int os_system_open(void);
// Sets only what the system tells. For one thread at a time.
void os_system_read(struct os_system_load *load);

int os_cpu_count(void);
// The caller frees these three. The first is NULL if unknown, and the second differs after every
// boot.
char *os_cpu_name(void);
char *os_boot_id(void);
// macOS only: the named value, or NULL.
char *os_sysctl_text(const char *name);

// Running out of descriptors would look like a missing sensor or process, so some are kept spare.
// True also means that no open has failed for want of one, among those whose files are still open.
bool os_has_spare_descriptors(struct error *error);

// What may part the names in a path.
extern const char OS_SEPARATORS[];
extern const char OS_NVML_LIBRARY[], OS_NVML_ADVICE[], OS_CURL_LIBRARY[], OS_CURL_ADVICE[];
// The files in which librsvg, cairo and GObject are looked for, up to a NULL.
extern const char *const OS_RSVG_LIBRARIES[];
extern const char OS_RSVG_ADVICE[];
// Why a program may not be found in PATH.
extern const char OS_PATH_ADVICE[];
// NULL where clocks can be locked.
extern const char *const OS_WHY_NO_CLOCK_LOCK;
