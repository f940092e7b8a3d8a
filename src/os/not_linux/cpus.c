// The limits and the caches of the processor are read on Linux only.
#include "os/cpus.h"

#include <math.h>

struct os_cpu_limits os_cpu_limits(int pid, const char *sysroot) {
    (void)pid;
    (void)sysroot;
    return (struct os_cpu_limits){NAN, NAN};
}

double os_cpu_cache_bytes(const char *sysroot) {
    (void)sysroot;
    return NAN;
}
