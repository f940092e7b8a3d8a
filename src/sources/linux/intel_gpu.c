// Intel graphics, under the i915 and xe drivers. An integrated one's energy is in RAPL's package.
#include <math.h>

#include "base/units.h"
#include "sources/linux/drm_cards.h"

// Sensor 1 of xe is the card, and 2 is its package: the chip, without memory, regulators or fans.
// i915 has only the package, as sensor 1.
static int package_number(const struct drm_card *card) {
    return string_equal(sysfs_read(card->hwmon, "name"), "i915") ? 1 : 2;
}

static struct channel *add_counter(struct probe *probe, const struct drm_card *card, int number,
                                   const char *device) {
    const char *path = sysfs_path(card->hwmon, "energy%d_input", number);
    struct channel *channel = sysfs_add(probe, path, device, "energy_uj", 1, COMPONENT_GPU);
    if (channel)
        channel_make_rail(channel);
    return channel;
}

static void add_energy(struct discovery *discovery, const struct drm_card *card,
                       const char *package) {
    const char *name = scratch_format("%s-energy", card->name);
    struct probe *probe = sysfs_add_energy_probe(discovery, name);
    probe->longest_period_ns = 60 * SECOND; // the driver sees its register wrap only when read

    bool has_card = package_number(card) == 2 && add_counter(probe, card, 1, card->name);
    struct channel *part = add_counter(probe, card, package_number(card), package);
    if (part && has_card) // and stands in where the card's counter stays at 0
        part->within = string_copy(card->name);
    sysfs_skip_while_asleep(probe, name, card->device);
}

static void add_limit(struct probe *probe, const struct drm_card *card, int number,
                      const char *device) {
    const char *path = sysfs_path(card->hwmon, "power%d_max", number);
    sysfs_add(probe, path, device, "power_limit_w", 1e-6, COMPONENT_GPU);
}

// The drivers give 0 for a GPU that is parked, which is no clock.
static double read_clock(int fd) {
    double mhz = sysfs_read_number(fd);
    return mhz > 0 ? mhz : NAN;
}

static void add_card(struct discovery *discovery, const struct drm_card *card) {
    const char *package = scratch_format("%s-package", card->name);
    add_energy(discovery, card, package);

    struct probe *probe = sysfs_add_probe(discovery, card->name);
    const char *clocks[] = {sysfs_path(card->folder, "gt_act_freq_mhz"),
                            sysfs_path(card->device, "tile0/gt0/freq0/act_freq")};
    for (size_t i = 0; i < COUNT_OF(clocks); i++)
        if (sysfs_add(probe, clocks[i], card->name, "clock_mhz", 1, COMPONENT_GPU))
            sysfs_last_file(probe)->read = read_clock;

    if (package_number(card) == 2)
        add_limit(probe, card, 1, card->name);
    add_limit(probe, card, package_number(card), package);
    drm_finish_probe(probe, card);

    discovery_add_absence(discovery, COMPONENT_NONE,
                          scratch_format("load and memory of %s", card->name),
                          "Intel's drivers do not show them in sysfs",
                          "watch them beside the run with intel_gpu_top or nvtop");
}

static void discover(struct discovery *discovery) {
    drm_each_card(discovery, (const char *const[]){"i915", "xe", NULL}, "intelgpu", add_card);
}

const struct source source_intel_gpu = {"intel-gpu", SOURCE_DEVICE, discover};
