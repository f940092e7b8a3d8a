// Facts about the machine that a stranger needs to repeat a run. It has no channels.
#include <stdlib.h>

#include "sources/sysfs.h"

static void describe_board(struct discovery *discovery) {
    struct sysfs_text dmi = sysfs_root(discovery, "/sys/class/dmi/id");
    struct sysfs_text model =
        sysfs_read(sysfs_root(discovery, "/sys/firmware/devicetree/base").text, "model");
    char *board = *model.text ? string_copy(model.text)
                              : string_format("%s %s %s", sysfs_read(dmi.text, "sys_vendor").text,
                                              sysfs_read(dmi.text, "product_name").text,
                                              sysfs_read(dmi.text, "board_name").text);
    discovery_describe(discovery, "machine", "board", string_trim(board));
    free(board);
}

// Each different one is named once: "cpu: schedutil; dmc: dmc_ondemand".
static void describe_governors(struct discovery *discovery) {
    struct strings policies = {0}, devices = {0}, found = {0};
    sysfs_list(sysfs_root(discovery, "/sys/devices/system/cpu/cpufreq").text, "policy", &policies);
    sysfs_list(sysfs_root(discovery, "/sys/class/devfreq").text, "", &devices);
    for (size_t i = 0; i < policies.count + devices.count; i++) {
        bool is_cpu = i < policies.count;
        const char *folder = is_cpu ? policies.items[i] : devices.items[i - policies.count];
        struct sysfs_text governor = sysfs_read(folder, is_cpu ? "scaling_governor" : "governor");
        struct sysfs_text preference = sysfs_read(folder, "energy_performance_preference");
        char *entry = string_format("%s: %s%s%s", is_cpu ? "cpu" : path_basename(folder),
                                    governor.text, *preference.text ? "/" : "", preference.text);
        if (*governor.text)
            strings_add_once(&found, entry);
        free(entry);
    }
    char *governors = strings_join(&found, "; ");
    discovery_describe(discovery, "machine", "governors", governors);
    free(governors);
    strings_free(&found);
    strings_free(&devices);
    strings_free(&policies);
}

static void describe_power_source(struct discovery *discovery) {
    struct strings supplies = {0};
    bool is_plugged_in = false, discharges = false;
    sysfs_list(sysfs_root(discovery, "/sys/class/power_supply").text, "", &supplies);
    for (size_t i = 0; i < supplies.count; i++) {
        const char *folder = supplies.items[i];
        if (string_equal(sysfs_read(folder, "scope").text, "Device"))
            continue;
        struct sysfs_text status = sysfs_read(folder, "status");
        is_plugged_in |= sysfs_parse(sysfs_read(folder, "online").text) > 0 &&
                         !string_equal(sysfs_read(folder, "type").text, "Battery");
        is_plugged_in |= string_equal(status.text, "Charging");
        discharges |= string_equal(status.text, "Discharging");
    }
    discovery_describe(discovery, "machine", "power_source",
                       is_plugged_in ? "mains"
                       : discharges  ? "battery"
                                     : NULL);
    strings_free(&supplies);
}

static void discover(struct discovery *discovery) {
    describe_board(discovery);
    describe_governors(discovery);
    describe_power_source(discovery);
}

const struct source source_machine = {"machine", SOURCE_DEVICE, discover};
