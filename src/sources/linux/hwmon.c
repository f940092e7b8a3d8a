// Temperatures, fans and power of the hardware monitoring chips that no other source reads.
#include <stdlib.h>
#include <string.h>

#include "os/file.h"
#include "sources/linux/hwmon_chips.h"

static enum component component_of(const char *driver) {
    static const char *const cpus[] = {"coretemp", "k10temp", "k8temp", "zenpower", NULL};
    static const char *const gpus[] = {"amdgpu", "radeon", "nouveau", "i915", "xe", NULL};
    if (string_among(driver, gpus))
        return COMPONENT_GPU;
    return string_among(driver, cpus) || strstr(driver, "cpu") ? COMPONENT_CPU : COMPONENT_NONE;
}

// The thermal and battery sources read these themselves.
static bool is_second_view(const struct hwmon_chip *chip) {
    return strstr(chip->real_path, "/thermal/thermal_zone") ||
           strstr(chip->real_path, "/power_supply/");
}

// Nothing says what such a sensor covers, so it is shown, and summed only on request.
static void add_rails(struct discovery *discovery, struct probe *probe,
                      const struct hwmon_chip *chip, const struct hwmon_kind *kind) {
    size_t first = probe->channels.count;
    hwmon_add_sensors(discovery, probe, chip->folder, chip->device, kind, COMPONENT_NONE);
    for (size_t i = first; i < probe->channels.count; i++) {
        struct channel *channel = &probe->channels.items[i];
        char *sensor = string_slice(channel->name, strlen(channel->name) - strlen(kind->unit));
        channel->rail = string_slug(sensor, '-');
        channel->kind = kind == &HWMON_ENERGY ? CHANNEL_COUNTER : CHANNEL_GAUGE;
        channel->on_request = channel->may_rest = true;
        free(sensor);
    }
}

static void add_chip(struct discovery *discovery, const struct hwmon_chip *chip) {
    static const char *const drives[] = {"nvme", "drivetemp", NULL};
    if (string_among(chip->driver, drives)) {
        char *subject = string_format("temperature of %s", chip->device);
        discovery_add_absence(
            discovery, COMPONENT_NONE, subject,
            "left out, because each read sends a command to the drive and keeps it awake",
            "read it before and after the run with: sudo smartctl -A /dev/DRIVE");
        free(subject);
        return;
    }
    char *name = string_format("hwmon-%s", chip->device);
    struct probe *probe = sysfs_add_probe(discovery, name);
    enum component component = component_of(chip->driver);
    hwmon_add_sensors(discovery, probe, chip->folder, chip->device, &HWMON_TEMPERATURE, component);
    hwmon_add_sensors(discovery, probe, chip->folder, chip->device, &HWMON_FAN, COMPONENT_NONE);
    add_rails(discovery, probe, chip, &HWMON_POWER);
    add_rails(discovery, probe, chip, &HWMON_AVERAGE_POWER);
    add_rails(discovery, probe, chip, &HWMON_ENERGY);
    if (component == COMPONENT_GPU)
        sysfs_spare_sleep(discovery, probe, chip->device,
                          sysfs_path(chip->real_path, "device").text);
    free(name);
}

static void discover(struct discovery *discovery) {
    struct hwmon_chips chips = {0};
    hwmon_list_chips(discovery, &chips);
    for (size_t i = 0; i < chips.count; i++)
        if (!is_second_view(&chips.items[i]))
            add_chip(discovery, &chips.items[i]);
    if (chips.count + discovery->claimed.count == 0)
        discovery_add_absence(
            discovery, COMPONENT_NONE, "chip temperatures and fans",
            "/sys/class/hwmon lists no chip",
            "on a real machine, run: sudo modprobe coretemp (Intel) or k10temp (AMD)");
    hwmon_free_chips(&chips);
}

const struct source source_hwmon = {"hwmon", SOURCE_DEVICE, discover};
