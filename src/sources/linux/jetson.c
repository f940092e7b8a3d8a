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

// It has no power file. Inputs from 4 on are shunt voltages and sums.
static void add_hwmon_rails(struct discovery *discovery, struct probe *probe) {
    struct hwmon_chips chips = {0};
    hwmon_list_chips(discovery, &chips);
    for (size_t i = 0; i < chips.count; i++) {
        const char *folder = chips.items[i].folder;
        for (int input = 1; input <= 3 && string_equal(chips.items[i].driver, "ina3221"); input++) {
            struct sysfs_text label = sysfs_read(folder, "in%d_label", input);
            if (!is_connected(label.text) ||
                string_equal(sysfs_read(folder, "in%d_enable", input).text, "0"))
                continue;
            sysfs_add(discovery, probe,
                      (struct sysfs_channel){
                          sysfs_path(folder, "curr%d_input", input).text, label.text, "power_w",
                          1e-6, .times_path = sysfs_path(folder, "in%d_input", input).text},
                      NULL);
        }
    }
    hwmon_free_chips(&chips);
}

static void add_iio_device(struct discovery *discovery, struct probe *probe, const char *folder) {
    for (int input = 0; input < 3; input++) {
        struct sysfs_text label = sysfs_read(folder, "rail_name_%d", input);
        struct sysfs_text path = sysfs_path(folder, "in_power%d_input", input);
        if (is_connected(label.text))
            sysfs_add(discovery, probe,
                      (struct sysfs_channel){path.text, label.text, "power_w", 1e-3}, NULL);
    }
}

// Before JetPack 5, a driver of NVIDIA's own gave milliwatts, to root alone.
static void add_iio_rails(struct discovery *discovery, struct probe *probe) {
    struct strings chips = {0}, devices = {0};
    sysfs_list(sysfs_root(discovery, "/sys/bus/i2c/drivers/ina3221x").text, "", &chips);
    for (size_t i = 0; i < chips.count; i++)
        sysfs_list(chips.items[i], "iio", &devices);
    bool has_driver = devices.count > 0;
    if (!has_driver)
        sysfs_list(sysfs_root(discovery, "/sys/bus/iio/devices").text, "iio", &devices);
    for (size_t i = 0; i < devices.count; i++)
        add_iio_device(discovery, probe, devices.items[i]);
    if (has_driver && probe->channels.count == 0)
        discovery_add_absence(
            discovery, COMPONENT_BOARD, "board power",
            "the files under /sys/bus/i2c/drivers/ina3221x are readable by root alone",
            "run infermeter under sudo (the command still runs as you)");
    strings_free(&chips);
    strings_free(&devices);
}

// In tenths of a percent. Rockchip's devfreq folder has a `load` too, but its device does not.
static void add_gpu_load(struct discovery *discovery) {
    static const char *const parents[] = {"/sys/devices", "/sys/devices/platform",
                                          "/sys/devices/platform/bus@0"};
    struct strings folders = {0}, clocks = {0};
    sysfs_list(sysfs_root(discovery, "/sys/class/devfreq").text, "", &clocks);
    for (size_t i = 0; i < clocks.count; i++)
        if (component_of_platform_device(path_basename(clocks.items[i])) == COMPONENT_GPU)
            strings_add(&folders, sysfs_path(clocks.items[i], "device").text);
    for (size_t i = 0; i < COUNT_OF(parents); i++)
        strings_add(&folders, sysfs_path(sysfs_root(discovery, parents[i]).text, "gpu.0").text);
    struct probe *probe = sysfs_add_probe(discovery, "jetson-gpu");
    for (size_t i = 0; i < folders.count && probe->channels.count == 0; i++)
        sysfs_add(discovery, probe,
                  (struct sysfs_channel){sysfs_path(folders.items[i], "load").text, "gpu",
                                         "load_pct", 0.1, COMPONENT_GPU},
                  NULL);
    strings_free(&folders);
    strings_free(&clocks);
}

static bool has_channel(const struct probe *probe, const char *const *names) {
    for (size_t i = 0; i < probe->channels.count; i++)
        if (string_among(probe->channels.items[i].name, names))
            return true;
    return false;
}

// Other boards have INA3221s too. A container hides the device tree, so there the names decide.
static bool is_jetson(const struct discovery *discovery, const struct probe *probe) {
    static const char *const own_rails[] = {
        "vdd-in.power_w",      "pom-5v-in.power_w",   "vdd-gpu-soc.power_w",
        "vin-sys-5v0.power_w", "vdd-sys-gpu.power_w", "vdd-cpu-gpu-cv.power_w",
        "vddrq.power_w",       THOR_CPU_CHANNEL,      NULL};
    struct sysfs_text tree = sysfs_root(discovery, "/sys/firmware/devicetree/base");
    struct text identity = {0};
    os_read_file(sysfs_path(tree.text, "compatible").text, 4096, &identity);
    for (size_t i = 0; i < identity.length; i++) // a list, with a NUL after each item
        if (!identity.data[i])
            identity.data[i] = ' ';
    text_add(&identity, sysfs_read(tree.text, "model").text);
    string_lower(identity.data);

    bool is_nvidia = strstr(identity.data, "nvidia") || strstr(identity.data, "jetson");
    bool is_one = identity.length ? is_nvidia : has_channel(probe, own_rails);
    free(identity.data);
    return is_one;
}

// Thor's carrier board measures its input with an INA238, which has no label.
static void add_thor_input(struct discovery *discovery, struct probe *probe) {
    struct hwmon_chips chips = {0};
    hwmon_list_chips(discovery, &chips);
    for (size_t i = 0; i < chips.count; i++) {
        struct sysfs_text path = sysfs_path(chips.items[i].folder, "power1_input");
        if (string_equal(chips.items[i].driver, "ina238") &&
            sysfs_add(discovery, probe, (struct sysfs_channel){path.text, "vin", "power_w", 1e-6},
                      NULL)) {
            hwmon_claim(discovery, chips.items[i].real_path);
            break;
        }
    }
    hwmon_free_chips(&chips);
}

static void discover(struct discovery *discovery) {
    struct probe *probe = sysfs_add_probe(discovery, "jetson");
    probe->shortest_period_ns = probe->rest_factor = 0;
    add_hwmon_rails(discovery, probe);
    if (probe->channels.count == 0)
        add_iio_rails(discovery, probe);
    bool is_ours = probe->channels.count && is_jetson(discovery, probe);
    if (is_ours && has_channel(probe, (const char *const[]){THOR_CPU_CHANNEL, NULL}))
        add_thor_input(discovery, probe);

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
