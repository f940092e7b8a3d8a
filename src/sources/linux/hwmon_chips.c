#include "sources/linux/hwmon_chips.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "os/file.h"

const struct hwmon_kind HWMON_TEMPERATURE = {"temp", "_input", "c", 1e-3};
const struct hwmon_kind HWMON_FAN = {"fan", "_input", "rpm", 1};
const struct hwmon_kind HWMON_POWER = {"power", "_input", "w", 1e-6};
const struct hwmon_kind HWMON_AVERAGE_POWER = {"power", "_average", "average_w", 1e-6};
const struct hwmon_kind HWMON_ENERGY = {"energy", "_input", "uj", 1};

static int compare_chips(const void *a, const void *b) {
    const struct hwmon_chip *first = a, *second = b;
    int by_driver = strcmp(first->driver, second->driver);
    return by_driver ? by_driver : string_compare_natural(first->real_path, second->real_path);
}

// hwmonN changes between boots, so two chips of one driver are named after their parent devices.
static const char *name_device(const struct hwmon_chip *chips, const struct hwmon_chip *chip) {
    bool is_ambiguous = string_equal(chip->driver, chip[1].driver) ||
                        (chip > chips && string_equal(chip->driver, chip[-1].driver));
    const char *parent = scratch_keep(os_real_path(sysfs_path(chip->real_path, "device")));
    if (!is_ambiguous || !parent)
        return chip->driver;

    const char *address = path_basename(parent);
    return string_starts(address, chip->driver) ? address
                                                : scratch_format("%s-%s", chip->driver, address);
}

struct hwmon_chip *hwmon_list_chips(const struct discovery *discovery) {
    struct {
        ARRAY_OF(struct hwmon_chip);
    } chips = {0};
    for (char **home = sysfs_find(discovery, "/sys/class/hwmon", "hwmon"); *home; home++) {
        // Old drivers keep their files one level down.
        bool is_old =
            !os_exists(sysfs_path(*home, "name")) && os_exists(sysfs_path(*home, "device/name"));
        const char *folder = is_old ? sysfs_path(*home, "device") : *home;

        const char *driver = sysfs_read(folder, "name");
        const char *real_path = scratch_keep(os_real_path(*home));
        if (real_path && !strings_contain(&discovery->claimed, real_path))
            ARRAY_PUSH(&chips,
                       (struct hwmon_chip){*driver ? driver : "unnamed", NULL, folder, real_path});
    }

    ARRAY_PUSH(&chips, (struct hwmon_chip){0});
    qsort(chips.items, chips.count - 1, sizeof *chips.items, compare_chips);
    for (struct hwmon_chip *chip = chips.items; chip->driver; chip++)
        chip->device = name_device(chips.items, chip);
    return scratch_keep(chips.items);
}

// The highest of the limits that the chip states for powerN, or 0.
static double power_limit_w(const char *folder, unsigned long number) {
    static const char *const limits[] = {"max", "cap", "crit", "rated_max"};
    double highest_uw = 0;
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        highest_uw =
            fmax(highest_uw, sysfs_parse(sysfs_read(folder, "power%lu_%s", number, limits[i])));
    return highest_uw / 1e6;
}

void hwmon_add_sensors(struct probe *probe, const char *folder, const char *device,
                       const struct hwmon_kind *kind, enum component component) {
    for (char **path = sysfs_list(folder, kind->prefix); *path; path++) {
        const char *file = path_basename(*path);
        const char *sensor = scratch_keep(string_slice(file, strcspn(file, "_")));
        if (!string_equal(string_after(file, sensor), kind->suffix))
            continue;

        const char *label = sysfs_read(folder, "%s_label", sensor);
        const char *quantity = scratch_format("%s_%s", *label ? label : sensor, kind->unit);
        struct channel *channel = sysfs_add(probe, *path, device, quantity, kind->scale, component);
        if (channel && kind != &HWMON_TEMPERATURE && kind != &HWMON_FAN)
            channel->limit_w =
                power_limit_w(folder, strtoul(file + strlen(kind->prefix), NULL, 10));
    }
}

void hwmon_claim(struct discovery *discovery, const char *folder) {
    char *real_path = os_real_path(folder);
    if (real_path)
        strings_add_owned(&discovery->claimed, real_path);
}
