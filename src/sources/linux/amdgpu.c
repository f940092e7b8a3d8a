// AMD graphics cards and APUs.
#include <stdlib.h>

#include "base/units.h"
#include "os/file.h"
#include "sources/linux/amd_apu.h"

static void add(struct probe *probe, const char *folder, const char *file, const char *quantity,
                double scale) {
    sysfs_add(probe, sysfs_path(folder, "%s", file), probe->name, quantity, scale, COMPONENT_GPU);
}

static bool has_id(const struct drm_card *card, const char *const *ids) {
    return string_among(sysfs_read(card->device, "device"), ids);
}

static double read_metrics_power_w(int fd) {
    return amd_apu_read(fd).power_w;
}

// On Strix Point and Halo, hwmon garbles the fraction of a watt, and this table has it. Returns the
// time constant of the filter that both have passed, or 0.
static int64_t add_metrics_power(struct probe *probe, const struct drm_card *card) {
    static const char *const strix_ids[] = {"0x150e", "0x1586", NULL};
    const char *path = sysfs_path(card->device, "gpu_metrics");
    int fd = os_open_read(path);
    struct gpu_metrics metrics = amd_apu_read(fd);
    os_close(fd);
    amd_apu_add(probe->discovery, card, &metrics);

    if (metrics.power_w > 0 &&
        sysfs_add(probe, path, card->name, "socket_power_w", 1, COMPONENT_CPU))
        sysfs_last_file(probe)->read = read_metrics_power_w;

    if (metrics.filter_s > 0)
        return ns_of(metrics.filter_s);
    return has_id(card, strix_ids) ? SECOND : 0;
}

// An MI300A's socket holds its CPU cores, its GPU and their memory, and so RAPL's package too.
static void enclose_package(struct discovery *discovery, const struct drm_card *card) {
    for (size_t i = 0; i < discovery->probes.count; i++) {
        struct channels *channels = &discovery->probes.items[i]->channels;
        for (size_t j = 0; j < channels->count; j++) {
            struct channel *channel = &channels->items[j];
            const char *socket = channel->rail ? string_after(channel->rail, "package-") : NULL;
            if (socket && strtoul(socket, NULL, 10) == card->rank && !channel->within)
                channel->within = string_copy(card->name);
        }
    }
}

// An APU gives the power of its whole package. That serves when RAPL is closed to us.
static void add_power(struct discovery *discovery, struct probe *probe,
                      const struct drm_card *card) {
    const char *hwmon = card->hwmon;
    bool is_mi300a = has_id(card, (const char *const[]){"0x74a0", NULL});
    bool has_memory_clock = os_exists(sysfs_path(hwmon, "freq2_input"));
    bool is_apu = !is_mi300a && !has_memory_clock;

    int64_t filter_ns = is_apu && *hwmon ? add_metrics_power(probe, card) : 0;
    add(probe, hwmon, "power1_average", "average_power_w", 1e-6);
    add(probe, hwmon, "power1_input", "power_w", 1e-6);

    for (size_t i = 0; i < probe->channels.count; i++) {
        struct channel *channel = &probe->channels.items[i];
        channel_make_rail(channel);
        channel->component = is_apu || is_mi300a ? COMPONENT_CPU : COMPONENT_GPU;
        channel->within = is_apu ? string_copy("package-0") : NULL;
        channel->window_ns = filter_ns;
        channel->decays = filter_ns > 0;
    }

    if (is_mi300a)
        enclose_package(discovery, card);
    if (probe->channels.count == 0 && !is_apu)
        discovery_add_absence(discovery, COMPONENT_GPU, card->name,
                              "its driver offers no power reading",
                              "use a newer kernel, or measure at the wall with --meter");
}

static void add_card(struct discovery *discovery, const struct drm_card *card) {
    const char *hwmon = card->hwmon, *device = card->device;
    struct probe *probe = sysfs_add_probe(discovery, card->name);
    add_power(discovery, probe, card);

    add(probe, hwmon, "freq1_input", "clock_mhz", 1e-6);
    add(probe, hwmon, "freq2_input", "memory_clock_mhz", 1e-6);
    add(probe, hwmon, "in0_input", "voltage_mv", 1);
    add(probe, hwmon, "power1_cap", "power_limit_w", 1e-6);
    add(probe, device, "gpu_busy_percent", "load_pct", 1);
    add(probe, device, "mem_info_vram_used", "memory_used_bytes", 1);
    add(probe, device, "mem_info_gtt_used", "gtt_used_bytes", 1);
    drm_finish_probe(probe, card);
}

static void discover(struct discovery *discovery) {
    drm_each_card(discovery, (const char *const[]){"amdgpu", NULL}, "amdgpu", add_card);
}

const struct source source_amdgpu = {"amdgpu", SOURCE_DEVICE, discover};
