// CPU clocks. A clock that the kernel only asked for is named so: firmware can run it lower unseen.
#include "sources/sysfs.h"

static bool add_clock(struct probe *probe, const char *folder, const char *file,
                      const char *quantity) {
    const char *device = scratch_format("cpu%s", string_after(path_basename(folder), "policy"));
    return sysfs_add(probe, sysfs_path(folder, "%s", file), device, quantity, 1e-3, COMPONENT_CPU);
}

static void add_policy(struct probe *probe, const char *folder) {
    // On x86, scaling_cur_freq comes from the hardware's cycle counters.
    const char *driver = sysfs_read(folder, "scaling_driver");
    bool is_x86 = string_starts(driver, "intel_") || string_starts(driver, "amd-pstate") ||
                  string_equal(driver, "acpi-cpufreq");

    bool has_measured = add_clock(probe, folder, "cpuinfo_avg_freq", "clock_mhz") ||
                        (!is_x86 && add_clock(probe, folder, "cpuinfo_cur_freq", "clock_mhz"));
    add_clock(probe, folder, "scaling_cur_freq",
              is_x86 && !has_measured ? "clock_mhz" : "requested_clock_mhz");

    if (probe->discovery->options.watches_limits) {
        add_clock(probe, folder, "scaling_max_freq", "max_clock_mhz");
        add_clock(probe, folder, "scaling_min_freq", "min_clock_mhz");
    }
}

static void discover(struct discovery *discovery) {
    struct probe *probe = sysfs_add_probe(discovery, "cpufreq");
    for (char **policy = sysfs_find(discovery, "/sys/devices/system/cpu/cpufreq", "policy");
         *policy; policy++)
        add_policy(probe, *policy);

    if (!discovery_found_any(discovery))
        discovery_add_absence(
            discovery, COMPONENT_NONE, "CPU clocks",
            "no driver reports them in /sys/devices/system/cpu/cpufreq",
            "on a real machine, turn on SpeedStep, Speed Shift or CPPC in its firmware");
}

const struct source source_cpufreq = {"cpufreq", SOURCE_DEVICE, discover};
