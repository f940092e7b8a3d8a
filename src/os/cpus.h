// How much of the processor a process may use, and how large the processor's caches are.
#pragma once

// NaN where the system has no such limit, or does not tell.
struct os_cpu_limits {
    double affinity_cpus; // that it may run on
    double quota_cpus;    // whose time its cgroups allow it
};

// `sysroot` stands before /sys.
struct os_cpu_limits os_cpu_limits(int pid, const char *sysroot);
// The sum of the caches that lie next to the memory, or NaN.
double os_cpu_cache_bytes(const char *sysroot);
