// The kernel's thermal zones, and the cooling devices that it turns up when they get hot.
#include <stdlib.h>
#include <string.h>

#include "os/file.h"
#include "sources/sysfs.h"

static enum component component_of(const char *type) {
    static const char *const cpu_words[] = {"cpu",     "soc",       "core",      "pkg",
                                            "bcm2835", "processor", "powerclamp"};
    char *lower = string_copy(type);
    string_lower(lower);
    enum component component = strstr(lower, "gpu")   ? COMPONENT_GPU
                               : strstr(lower, "npu") ? COMPONENT_NPU
                                                      : COMPONENT_NONE;
    for (size_t i = 0; i < COUNT_OF(cpu_words); i++)
        if (component == COMPONENT_NONE && strstr(lower, cpu_words[i]))
            component = COMPONENT_CPU;
    free(lower);
    return component;
}

// Each has its own probe, because a zone may be a slow call into firmware.
static void add_zone(struct discovery *discovery, const char *folder) {
    struct sysfs_text type = sysfs_read(folder, "type");
    char *name = string_format("thermal-%s", type.text);
    sysfs_add(discovery, sysfs_add_probe(discovery, name),
              (struct sysfs_channel){sysfs_path(folder, "temp").text, type.text, "temperature_c",
                                     1e-3, component_of(type.text)},
              NULL);
    free(name);
}

// Intel counts the time that each package spent throttled, and repeats it on each of its CPUs.
static void add_throttle_times(struct discovery *discovery, struct probe *probe) {
    struct sysfs_text cpus = sysfs_root(discovery, "/sys/devices/system/cpu");
    struct strings packages = {0};
    for (int cpu = 0; os_exists(sysfs_path(cpus.text, "cpu%d/thermal_throttle", cpu).text); cpu++) {
        char *package = string_format(
            "package-%s", sysfs_read(cpus.text, "cpu%d/topology/physical_package_id", cpu).text);
        struct sysfs_text path =
            sysfs_path(cpus.text, "cpu%d/thermal_throttle/package_throttle_total_time_ms", cpu);
        struct channel *channel =
            strings_contain(&packages, package)
                ? NULL
                : sysfs_add(discovery, probe,
                            (struct sysfs_channel){path.text, package, "thermal_slowdown_s", 1e-3,
                                                   COMPONENT_CPU},
                            NULL);
        if (channel)
            channel->kind = CHANNEL_COUNTER;
        strings_add_owned(&packages, package);
    }
    strings_free(&packages);
}

static void discover(struct discovery *discovery) {
    struct sysfs_text thermal = sysfs_root(discovery, "/sys/class/thermal");
    struct strings zones = {0}, coolers = {0};
    sysfs_list(thermal.text, "thermal_zone", &zones);
    for (size_t i = 0; i < zones.count; i++)
        add_zone(discovery, zones.items[i]);
    if (!discovery_found_any(discovery))
        discovery_add_absence(discovery, COMPONENT_NONE, "thermal zones",
                              "/sys/class/thermal lists no zone",
                              "on a real PC, run: sudo modprobe thermal");

    struct probe *probe = sysfs_add_probe(discovery, "cooling");
    sysfs_list(thermal.text, "cooling_device", &coolers);
    for (size_t i = 0; i < coolers.count; i++) {
        struct sysfs_text type = sysfs_read(coolers.items[i], "type");
        if (!string_starts(type.text, "PCIe_Port")) // one for each port, and a read wakes it
            sysfs_add(discovery, probe,
                      (struct sysfs_channel){sysfs_path(coolers.items[i], "cur_state").text,
                                             type.text, "cooling_state", 1,
                                             component_of(type.text)},
                      NULL);
    }
    add_throttle_times(discovery, probe);
    strings_free(&zones);
    strings_free(&coolers);
}

const struct source source_thermal = {"thermal", SOURCE_DEVICE, discover};
