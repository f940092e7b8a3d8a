// Temperatures, fans and power of the hardware monitoring chips that no other source reads.
#include <string.h>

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
static void add_rails(struct probe *probe, const struct hwmon_chip *chip,
                      const struct hwmon_kind *kind) {
    size_t first = probe->channels.count;
    hwmon_add_sensors(probe, chip->folder, chip->device, kind, COMPONENT_NONE);

    for (size_t i = first; i < probe->channels.count; i++) {
        struct channel *channel = &probe->channels.items[i];
        size_t length = strlen(channel->name) - strlen(kind->unit);
        channel->rail = string_slug(scratch_keep(string_slice(channel->name, length)), '-');
        channel->kind = kind == &HWMON_ENERGY ? CHANNEL_COUNTER : CHANNEL_GAUGE;
        channel->on_request = channel->may_rest = true;
    }
}

static void add_chip(struct discovery *discovery, const struct hwmon_chip *chip) {
    if (string_equal(chip->driver, "nvme") || string_equal(chip->driver, "drivetemp")) {
        discovery_add_absence(
            discovery, COMPONENT_NONE, scratch_format("temperature of %s", chip->device),
            "left out, because each read sends a command to the drive and keeps it awake",
            "read it before and after the run with: sudo smartctl -A /dev/DRIVE");
        return;
    }

    struct probe *probe = sysfs_add_probe(discovery, scratch_format("hwmon-%s", chip->device));
    enum component component = component_of(chip->driver);
    hwmon_add_sensors(probe, chip->folder, chip->device, &HWMON_TEMPERATURE, component);
    hwmon_add_sensors(probe, chip->folder, chip->device, &HWMON_FAN, COMPONENT_NONE);
    add_rails(probe, chip, &HWMON_POWER);
    add_rails(probe, chip, &HWMON_AVERAGE_POWER);
    add_rails(probe, chip, &HWMON_ENERGY);

    if (component == COMPONENT_GPU)
        sysfs_skip_while_asleep(probe, chip->device, sysfs_path(chip->real_path, "device"));
}

static void discover(struct discovery *discovery) {
    const struct hwmon_chip *chips = hwmon_list_chips(discovery);
    for (const struct hwmon_chip *chip = chips; chip->driver; chip++)
        if (!is_second_view(chip))
            add_chip(discovery, chip);

    if (!chips->driver && discovery->claimed.count == 0)
        discovery_add_absence(
            discovery, COMPONENT_NONE, "chip temperatures and fans",
            "/sys/class/hwmon lists no chip",
            "on a real machine, run: sudo modprobe coretemp (Intel) or k10temp (AMD)");
}

const struct source source_hwmon = {"hwmon", SOURCE_DEVICE, discover};
