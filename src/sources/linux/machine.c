// Facts about the machine that someone else needs to repeat a run. It has no channels.
#include "sources/sysfs.h"

static const char *board(const struct discovery *discovery) {
    const char *model = sysfs_read(sysfs_root(discovery, "/sys/firmware/devicetree/base"), "model");
    if (*model)
        return model;

    const char *dmi = sysfs_root(discovery, "/sys/class/dmi/id");
    return string_trim(scratch_format("%s %s %s", sysfs_read(dmi, "sys_vendor"),
                                      sysfs_read(dmi, "product_name"),
                                      sysfs_read(dmi, "board_name")));
}

static void add_governor(struct strings *found, const char *device, const char *folder,
                         const char *file) {
    const char *governor = sysfs_read(folder, "%s", file);
    const char *preference = sysfs_read(folder, "energy_performance_preference");
    if (*governor)
        strings_add_once(found, scratch_format("%s: %s%s%s", device, governor,
                                               *preference ? "/" : "", preference));
}

// Each different one is named once: "cpu: schedutil; dmc: dmc_ondemand".
static const char *governors(const struct discovery *discovery) {
    struct strings found = {0};
    for (char **cpu = sysfs_find(discovery, "/sys/devices/system/cpu/cpufreq", "policy"); *cpu;
         cpu++)
        add_governor(&found, "cpu", *cpu, "scaling_governor");
    for (char **device = sysfs_find(discovery, "/sys/class/devfreq", ""); *device; device++)
        add_governor(&found, path_basename(*device), *device, "governor");

    const char *list = scratch_keep(strings_join(&found, "; "));
    strings_free(&found);
    return list;
}

static const char *power_source(const struct discovery *discovery) {
    const char *source = NULL;
    for (char **supply = sysfs_find(discovery, "/sys/class/power_supply", ""); *supply; supply++) {
        if (string_equal(sysfs_read(*supply, "scope"), "Device"))
            continue;

        const char *status = sysfs_read(*supply, "status");
        bool is_charger = !string_equal(sysfs_read(*supply, "type"), "Battery");
        if (string_equal(status, "Charging") ||
            (is_charger && sysfs_parse(sysfs_read(*supply, "online")) > 0))
            return "mains";
        if (string_equal(status, "Discharging"))
            source = "battery";
    }
    return source;
}

static void discover(struct discovery *discovery) {
    discovery_describe(discovery, "machine", "board", board(discovery));
    discovery_describe(discovery, "machine", "governors", governors(discovery));
    discovery_describe(discovery, "machine", "power_source", power_source(discovery));
}

const struct source source_machine = {"machine", SOURCE_DEVICE, discover};
