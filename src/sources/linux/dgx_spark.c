// The rails of a DGX Spark, or another board with NVIDIA's GB10, from the unofficial driver spbm.
#include <stdlib.h>
#include <string.h>

#include "devices/names.h"
#include "sources/linux/hwmon_chips.h"

// From the outside in. The driver's other sensors are limits, averages, or overlap these.
static const struct {
    const char *name, *power_label, *energy_label;
    enum component component; // a board's rail holds all that follow it
} RAILS[] = {
    {"dc-input", "dc_input", NULL, COMPONENT_BOARD},
    {"sys-total", "sys_total", NULL, COMPONENT_BOARD},
    {"soc", "soc_pkg", "pkg", COMPONENT_BOARD},
    {"cpu-p", "cpu_p", "cpu_p", COMPONENT_CPU},
    {"cpu-e", "cpu_e", "cpu_e", COMPONENT_CPU},
    {"gpu", "gpu", "gpu", COMPONENT_GPU},
};

// Its counters are 32 bits of millijoules.
static const double RANGE_UJ = 0x1p32 * 1e3;

// Adds the sensor of that kind with that label, if there is one.
static struct channel *add(struct probe *probe, const char *folder, const struct hwmon_kind *kind,
                           const char *label, const char *device, enum component component) {
    for (char **path = sysfs_list(folder, kind->prefix); *path; path++) {
        const char *file = path_basename(*path);
        if (!string_ends(file, "_label") || !string_equal(sysfs_read(folder, "%s", file), label))
            continue;

        const char *input = sysfs_path(folder, "%.*s_input", (int)strcspn(file, "_"), file);
        const char *quantity = kind == &HWMON_TEMPERATURE ? "temperature" : kind->prefix;
        return sysfs_add(probe, input, device, scratch_format("%s_%s", quantity, kind->unit),
                         kind->scale, component);
    }
    return NULL;
}

static void make_rail(struct channel *channel, const char *within) {
    if (!channel)
        return;
    channel_make_rail(channel);
    channel->within = string_copy(within);
    channel->range = channel->kind == CHANNEL_COUNTER ? RANGE_UJ : 0;
}

static void enclose_nvml_gpu(struct discovery *discovery, const char *within) {
    for (size_t i = 0; i < discovery->probes.count; i++) {
        struct channels *channels = &discovery->probes.items[i]->channels;
        for (size_t j = 0; j < channels->count; j++)
            if (string_equal(channels->items[j].rail, "gpu0"))
                string_replace(&channels->items[j].within, string_copy(within));
    }
}

static void add_chip(struct discovery *discovery, const char *folder) {
    struct probe *counters = sysfs_add_energy_probe(discovery, "spark-energy");
    struct probe *gauges = sysfs_add_probe(discovery, "spark");
    const char *outer = NULL;
    for (size_t i = 0; i < COUNT_OF(RAILS); i++) {
        const char *name = RAILS[i].name;
        enum component component = RAILS[i].component;
        if (component == COMPONENT_GPU && discovery_find_rail(discovery, "gpu0")) {
            enclose_nvml_gpu(discovery, outer);
            continue;
        }

        make_rail(add(counters, folder, &HWMON_ENERGY, RAILS[i].energy_label, name, component),
                  outer);
        make_rail(add(gauges, folder, &HWMON_POWER, RAILS[i].power_label, name, component), outer);
        if (component == COMPONENT_BOARD && discovery_find_rail(discovery, name))
            outer = name;
    }

    add(gauges, folder, &HWMON_TEMPERATURE, "tj_max", "soc", COMPONENT_CPU);
    hwmon_claim(discovery, folder);
}

static void discover(struct discovery *discovery) {
    for (const struct hwmon_chip *chip = hwmon_list_chips(discovery); chip->driver; chip++)
        if (string_equal(chip->driver, "spbm"))
            add_chip(discovery, chip->folder);

    if (devices_have_gb10(discovery->devices) && !discovery_found_any(discovery))
        discovery_add_absence(discovery, COMPONENT_CPU, "the rest of the GB10",
                              "NVIDIA's library covers the GPU's cores, but not the memory, the "
                              "CPU or the board, which draw most of the power at idle",
                              "measure at the wall with --meter, or load the driver spark_hwmon");
}

const struct source source_dgx_spark = {"dgx-spark", SOURCE_DEVICE, discover};
