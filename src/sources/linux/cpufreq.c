// CPU clocks. A clock that the kernel only asked for is named so: firmware can run it lower unseen.
#include <stdlib.h>
#include <string.h>

#include "sources/sysfs.h"

static bool add_clock(struct discovery *discovery, struct probe *probe, const char *folder,
                      const char *file, const char *quantity) {
    char *device = string_format("cpu%s", path_basename(folder) + strlen("policy"));
    bool added = sysfs_add(discovery, probe,
                           (struct sysfs_channel){sysfs_path(folder, "%s", file).text, device,
                                                  quantity, 1e-3, COMPONENT_CPU},
                           NULL);
    free(device);
    return added;
}

static void add_policy(struct discovery *discovery, struct probe *probe, const char *folder) {
    struct sysfs_text driver = sysfs_read(folder, "scaling_driver");
    // On x86, scaling_cur_freq comes from the hardware's cycle counters.
    bool is_x86 = string_starts(driver.text, "intel_") ||
                  string_starts(driver.text, "amd-pstate") ||
                  string_equal(driver.text, "acpi-cpufreq");
    bool has_measured =
        add_clock(discovery, probe, folder, "cpuinfo_avg_freq", "clock_mhz") ||
        (!is_x86 && add_clock(discovery, probe, folder, "cpuinfo_cur_freq", "clock_mhz"));
    add_clock(discovery, probe, folder, "scaling_cur_freq",
              is_x86 && !has_measured ? "clock_mhz" : "requested_clock_mhz");
    if (discovery->options.watches_limits) {
        add_clock(discovery, probe, folder, "scaling_max_freq", "max_clock_mhz");
        add_clock(discovery, probe, folder, "scaling_min_freq", "min_clock_mhz");
    }
}

static void discover(struct discovery *discovery) {
    struct strings policies = {0};
    sysfs_list(sysfs_root(discovery, "/sys/devices/system/cpu/cpufreq").text, "policy", &policies);
    struct probe *probe = sysfs_add_probe(discovery, "cpufreq");
    for (size_t i = 0; i < policies.count; i++)
        add_policy(discovery, probe, policies.items[i]);
    if (!discovery_found_any(discovery))
        discovery_add_absence(
            discovery, COMPONENT_NONE, "CPU clocks",
            "/sys/devices/system/cpu/cpufreq has no policy",
            "on a real machine, turn on SpeedStep, Speed Shift or CPPC in its firmware");
    strings_free(&policies);
}

const struct source source_cpufreq = {"cpufreq", SOURCE_DEVICE, discover};
