// Reads a process's affinity and CPU quota, and the processor's caches.
#include "os/cpus.h"

#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "os/file.h"
#include "os/posix/process_table.h"

// The number with which the nth word of a file starts, or NaN.
static double read_number(const char *folder, const char *name, int word) {
    char *path = string_format("%s/%s", folder, name), text[64], *end = text;
    os_read_small_file(path, text, sizeof text);
    free(path);

    double number = NAN;
    for (int i = 0; i <= word; i++) {
        const char *start = end;
        number = (double)strtoll(start, &end, 10);
        if (end == start)
            return NAN;
    }
    return number;
}

// Without a quota, version 2 says "max" and version 1 says -1.
static double own_quota_cpus(const char *folder) {
    double cpus = read_number(folder, "cpu.max", 0) / read_number(folder, "cpu.max", 1);
    if (isnan(cpus))
        cpus = read_number(folder, "cpu.cfs_quota_us", 0) /
               read_number(folder, "cpu.cfs_period_us", 0);
    return cpus > 0 ? cpus : NAN;
}

// A parent's quota holds for its children. A container sees its own cgroup at the mount point.
static double quota_cpus(const char *sysroot, const char *mount, const char *cgroup) {
    char *folder = string_format("%s%s%s/", sysroot, mount, cgroup);
    char *below_mount = folder + strlen(sysroot) + strlen(mount);
    double cpus = NAN;
    for (char *slash; (slash = strrchr(below_mount, '/'));) {
        *slash = '\0';
        cpus = fmin(cpus, own_quota_cpus(folder));
    }

    free(folder);
    return cpus;
}

struct os_cpu_limits os_cpu_limits(int pid, const char *sysroot) {
    struct os_cpu_limits limits = {NAN, NAN};
    cpu_set_t cpus;
    if (sched_getaffinity(pid, sizeof cpus, &cpus) == 0)
        limits.affinity_cpus = CPU_COUNT(&cpus);

    char text[4096];
    struct strings lines = {0};
    os_read_small_file(proc_path(pid, "cgroup").text, text, sizeof text);
    strings_add_split(&lines, text, "\n");

    // Each line is ID:CONTROLLERS:PATH, and version 2 names no controller.
    for (size_t i = 0; i < lines.count; i++) {
        const char *rest = lines.items[i] + strspn(lines.items[i], DIGITS);
        const char *mount = string_starts(rest, "::") ? "/sys/fs/cgroup" : NULL;
        if (string_starts_any(rest, ":cpu: :cpu, :cpuacct,cpu:"))
            mount = "/sys/fs/cgroup/cpu";
        if (mount && strchr(rest, '/'))
            limits.quota_cpus =
                fmin(limits.quota_cpus, quota_cpus(sysroot, mount, strchr(rest, '/')));
    }

    strings_free(&lines);
    return limits;
}

// A shared cache is counted at the first CPU that shares it.
static double last_cache_bytes(const char *cpu_folder, int cpu) {
    double bytes = 0;
    for (int index = 0;; index++) {
        char *folder = string_format("%s/cache/index%d", cpu_folder, index);
        double size_kib = read_number(folder, "size", 0);
        double first_cpu = read_number(folder, "shared_cpu_list", 0);
        free(folder);

        if (isnan(size_kib))
            return bytes;
        bytes = first_cpu == cpu ? size_kib * KIB : 0;
    }
}

double os_cpu_cache_bytes(const char *sysroot) {
    double bytes = 0;
    bool is_present = true;
    for (int cpu = 0; is_present; cpu++) {
        char *folder = string_format("%s/sys/devices/system/cpu/cpu%d", sysroot, cpu);
        is_present = os_exists(folder);
        bytes += last_cache_bytes(folder, cpu);
        free(folder);
    }
    return bytes > 0 ? bytes : NAN;
}
