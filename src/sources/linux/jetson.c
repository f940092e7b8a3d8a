// NVIDIA Jetson: the INA3221 power monitors and the GPU's load. Its clock is in devfreq.
#include <stdlib.h>
#include <string.h>

#include "devices/names.h"
#include "os/file.h"
#include "sources/linux/hwmon_chips.h"

#define THOR_CPU_CHANNEL "vdd-cpu-soc-mss.power_w"

static bool is_connected(const char *label) {
    return *label && !string_equal(label, "NC");
}

// The chip has no power file. Inputs from 4 on are shunt voltages and sums.
static void add_ina3221(struct probe *probe, const char *folder) {
    for (int input = 1; input <= 3; input++) {
        const char *label = sysfs_read(folder, "in%d_label", input);
        if (!is_connected(label) || string_equal(sysfs_read(folder, "in%d_enable", input), "0"))
            continue;

        const char *current = sysfs_path(folder, "curr%d_input", input);
        int voltage_fd = probe_open(probe, sysfs_path(folder, "in%d_input", input));
        if (voltage_fd >= 0 && sysfs_add(probe, current, label, "power_w", 1e-6, COMPONENT_NONE))
            sysfs_last_file(probe)->factor_fd = voltage_fd;
    }
}

// Returns whether the folder has any device.
static bool add_iio_devices(struct probe *probe, const char *folder) {
    char **devices = sysfs_list(folder, "iio");
    for (char **device = devices; *device; device++) {
        for (int input = 0; input < 3; input++) {
            const char *label = sysfs_read(*device, "rail_name_%d", input);
            const char *path = sysfs_path(*device, "in_power%d_input", input);
            if (is_connected(label))
                sysfs_add(probe, path, label, "power_w", 1e-3, COMPONENT_NONE);
        }
    }
    return *devices != NULL;
}

// Before JetPack 5, a driver of NVIDIA's own gave milliwatts, to root alone.
static void add_iio_rails(struct discovery *discovery, struct probe *probe) {
    bool has_driver = false;
    for (char **chip = sysfs_find(discovery, "/sys/bus/i2c/drivers/ina3221x", ""); *chip; chip++)
        has_driver |= add_iio_devices(probe, *chip);

    if (!has_driver)
        add_iio_devices(probe, sysfs_root(discovery, "/sys/bus/iio/devices"));
    else if (probe->channels.count == 0)
        discovery_add_absence(
            discovery, COMPONENT_BOARD, "board power",
            "the files under /sys/bus/i2c/drivers/ina3221x are readable by root alone",
            "run infermeter under sudo (the command still runs as you)");
}

// In tenths of a percent. The first file that is found serves.
static void add_load(struct probe *probe, const char *path) {
    if (probe->channels.count == 0)
        sysfs_add(probe, path, "gpu", "load_pct", 0.1, COMPONENT_GPU);
}

// Rockchip's devfreq folder has a `load` too, but its device does not.
static void add_gpu_load(struct discovery *discovery) {
    struct probe *probe = sysfs_add_probe(discovery, "jetson-gpu");
    for (char **folder = sysfs_find(discovery, "/sys/class/devfreq", ""); *folder; folder++)
        if (component_of_platform_device(path_basename(*folder)) == COMPONENT_GPU)
            add_load(probe, sysfs_path(*folder, "device/load"));

    add_load(probe, sysfs_root(discovery, "/sys/devices/gpu.0/load"));
    add_load(probe, sysfs_root(discovery, "/sys/devices/platform/gpu.0/load"));
    add_load(probe, sysfs_root(discovery, "/sys/devices/platform/bus@0/gpu.0/load"));
}

// Other boards have INA3221s too. A container hides the device tree, so there the names decide.
static bool is_jetson(const struct discovery *discovery, const struct probe *probe) {
    static const char *const own_rails[] = {
        "vdd-in.power_w",      "pom-5v-in.power_w",   "vdd-gpu-soc.power_w",
        "vin-sys-5v0.power_w", "vdd-sys-gpu.power_w", "vdd-cpu-gpu-cv.power_w",
        "vddrq.power_w",       THOR_CPU_CHANNEL,      NULL};

    const char *tree = sysfs_root(discovery, "/sys/firmware/devicetree/base");
    struct text identity = {0};
    os_read_file(sysfs_path(tree, "compatible"), 4096, &identity);
    for (size_t i = 0; i < identity.length; i++) // a list, with a NUL after each item
        if (!identity.data[i])
            identity.data[i] = ' ';
    text_add(&identity, sysfs_read(tree, "model"));
    string_lower(identity.data);

    bool is_one = strstr(identity.data, "nvidia") || strstr(identity.data, "jetson");
    for (size_t i = 0; identity.length == 0 && i < probe->channels.count; i++)
        is_one |= string_among(probe->channels.items[i].name, own_rails);
    free(identity.data);
    return is_one;
}

// Thor's carrier board measures its input with an INA238, which has no label.
static void add_thor_input(struct probe *probe, const struct hwmon_chip *chips) {
    for (const struct hwmon_chip *chip = chips; chip->driver; chip++) {
        const char *path = sysfs_path(chip->folder, "power1_input");
        if (string_equal(chip->driver, "ina238") &&
            sysfs_add(probe, path, "vin", "power_w", 1e-6, COMPONENT_NONE)) {
            hwmon_claim(probe->discovery, chip->real_path);
            return;
        }
    }
}

static void discover(struct discovery *discovery) {
    const struct hwmon_chip *chips = hwmon_list_chips(discovery);
    struct probe *probe = sysfs_add_probe(discovery, "jetson");
    probe->shortest_period_ns = probe->rest_factor = 0;

    for (const struct hwmon_chip *chip = chips; chip->driver; chip++)
        if (string_equal(chip->driver, "ina3221"))
            add_ina3221(probe, chip->folder);
    if (probe->channels.count == 0)
        add_iio_rails(discovery, probe);

    bool is_ours = probe->channels.count && is_jetson(discovery, probe);
    if (is_ours && discovery_find_channel(discovery, THOR_CPU_CHANNEL))
        add_thor_input(probe, chips);

    // Nothing says what another board's rails cover, so they are summed only on request.
    for (size_t i = 0; i < probe->channels.count; i++) {
        struct channel *channel = &probe->channels.items[i];
        channel_make_rail(channel);
        channel->on_request = channel->may_rest = !is_ours;
    }

    if (is_ours) {
        jetson_describe_rails(&probe->channels);
        discovery_describe(discovery, "jetson", "monitor", "INA3221");
    }
    add_gpu_load(discovery);
}

const struct source source_jetson = {"jetson", SOURCE_DEVICE, discover};
