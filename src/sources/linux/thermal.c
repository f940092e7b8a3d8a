// The kernel's thermal zones, and the cooling devices that it turns up when they get hot.
#include <string.h>

#include "os/file.h"
#include "sources/sysfs.h"

static enum component component_of(const char *type) {
    static const char *const cpu_words[] = {"cpu",     "soc",       "core",      "pkg",
                                            "bcm2835", "processor", "powerclamp"};
    char *lower = scratch_format("%s", type);
    string_lower(lower);

    if (strstr(lower, "gpu"))
        return COMPONENT_GPU;
    if (strstr(lower, "npu"))
        return COMPONENT_NPU;
    for (size_t i = 0; i < COUNT_OF(cpu_words); i++)
        if (strstr(lower, cpu_words[i]))
            return COMPONENT_CPU;
    return COMPONENT_NONE;
}

// Each has its own probe, because a zone may be a slow call into firmware.
static void add_zone(struct discovery *discovery, const char *folder) {
    const char *type = sysfs_read(folder, "type");
    struct probe *probe = sysfs_add_probe(discovery, scratch_format("thermal-%s", type));
    sysfs_add(probe, sysfs_path(folder, "temp"), type, "temperature_c", 1e-3, component_of(type));
}

static void add_cooler(struct probe *probe, const char *folder) {
    const char *type = sysfs_read(folder, "type"), *path = sysfs_path(folder, "cur_state");
    if (!string_starts(type, "PCIe_Port")) // one for each port, and a read wakes it
        sysfs_add(probe, path, type, "cooling_state", 1, component_of(type));
}

// Intel counts the time that each package spent throttled, and repeats it on each of its CPUs.
static void add_throttle_times(struct probe *probe, const char *cpus) {
    struct strings packages = {0};
    for (int cpu = 0; os_exists(sysfs_path(cpus, "cpu%d/thermal_throttle", cpu)); cpu++) {
        const char *id = sysfs_read(cpus, "cpu%d/topology/physical_package_id", cpu);
        if (strings_contain(&packages, id))
            continue;
        strings_add(&packages, id);

        const char *path =
            sysfs_path(cpus, "cpu%d/thermal_throttle/package_throttle_total_time_ms", cpu);
        const char *device = scratch_format("package-%s", id);
        if (sysfs_add(probe, path, device, "thermal_slowdown_s", 1e-3, COMPONENT_CPU))
            ARRAY_LAST(&probe->channels)->kind = CHANNEL_COUNTER;
    }
    strings_free(&packages);
}

static void discover(struct discovery *discovery) {
    const char *class = sysfs_root(discovery, "/sys/class/thermal");
    for (char **zone = sysfs_list(class, "thermal_zone"); *zone; zone++)
        add_zone(discovery, *zone);
    if (!discovery_found_any(discovery))
        discovery_add_absence(discovery, COMPONENT_NONE, "thermal zones",
                              "/sys/class/thermal lists no zone",
                              "on a real PC, run: sudo modprobe thermal");

    struct probe *probe = sysfs_add_probe(discovery, "cooling");
    for (char **cooler = sysfs_list(class, "cooling_device"); *cooler; cooler++)
        add_cooler(probe, *cooler);
    add_throttle_times(probe, sysfs_root(discovery, "/sys/devices/system/cpu"));
}

const struct source source_thermal = {"thermal", SOURCE_DEVICE, discover};
