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

static bool has_namesake(const struct hwmon_chips *chips, size_t index) {
    const char *driver = chips->items[index].driver;
    return (index > 0 && string_equal(driver, chips->items[index - 1].driver)) ||
           (index + 1 < chips->count && string_equal(driver, chips->items[index + 1].driver));
}

// hwmonN changes between boots, so namesakes are told apart by the device that they sit on.
static char *name_device(const struct hwmon_chip *chip, bool is_ambiguous) {
    char *link = is_ambiguous ? os_real_path(sysfs_path(chip->real_path, "device").text) : NULL;
    const char *address = link ? path_basename(link) : chip->driver;
    char *device = string_starts(address, chip->driver)
                       ? string_copy(address)
                       : string_format("%s-%s", chip->driver, address);
    free(link);
    return device;
}

void hwmon_list_chips(const struct discovery *discovery, struct hwmon_chips *chips) {
    struct strings folders = {0};
    sysfs_list(sysfs_root(discovery, "/sys/class/hwmon").text, "hwmon", &folders);
    for (size_t i = 0; i < folders.count; i++) {
        const char *home = folders.items[i];
        // Old drivers keep their files one level down.
        bool is_old = !sysfs_has(home, "name") && sysfs_has(home, "device/name");
        struct sysfs_text below = sysfs_path(home, "device");
        const char *folder = is_old ? below.text : home;
        struct sysfs_text driver = sysfs_read(folder, "name");
        char *real_path = os_real_path(home);
        if (strings_contain(&discovery->claimed, real_path))
            free(real_path);
        else if (real_path)
            ARRAY_PUSH(chips, (struct hwmon_chip){
                                  .driver = string_copy(*driver.text ? driver.text : "unnamed"),
                                  .folder = string_copy(folder),
                                  .real_path = real_path});
    }
    strings_free(&folders);
    if (chips->count)
        qsort(chips->items, chips->count, sizeof *chips->items, compare_chips);
    for (size_t i = 0; i < chips->count; i++)
        chips->items[i].device = name_device(&chips->items[i], has_namesake(chips, i));
}

void hwmon_free_chips(struct hwmon_chips *chips) {
    for (size_t i = 0; i < chips->count; i++) {
        free(chips->items[i].driver);
        free(chips->items[i].device);
        free(chips->items[i].folder);
        free(chips->items[i].real_path);
    }
    free(chips->items);
}

// The highest of the limits that the chip states for powerN, or 0.
static double power_limit_w(const char *folder, unsigned long number) {
    static const char *const limits[] = {"max", "cap", "crit", "rated_max"};
    double highest_uw = 0;
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        highest_uw = fmax(highest_uw,
                          sysfs_parse(sysfs_read(folder, "power%lu_%s", number, limits[i]).text));
    return highest_uw / 1e6;
}

void hwmon_add_sensors(struct discovery *discovery, struct probe *probe, const char *folder,
                       const char *device, const struct hwmon_kind *kind,
                       enum component component) {
    struct strings paths = {0};
    sysfs_list(folder, kind->prefix, &paths);
    for (size_t i = 0; i < paths.count; i++) {
        const char *file = path_basename(paths.items[i]);
        int length = (int)strcspn(file, "_");
        if (!string_equal(file + length, kind->suffix))
            continue;
        struct sysfs_text label = sysfs_read(folder, "%.*s_label", length, file);
        char *quantity = *label.text ? string_format("%s_%s", label.text, kind->unit)
                                     : string_format("%.*s_%s", length, file, kind->unit);
        struct channel *channel = sysfs_add(
            discovery, probe,
            (struct sysfs_channel){paths.items[i], device, quantity, kind->scale, component}, NULL);
        if (channel && kind != &HWMON_TEMPERATURE && kind != &HWMON_FAN)
            channel->limit_w =
                power_limit_w(folder, strtoul(file + strlen(kind->prefix), NULL, 10));
        free(quantity);
    }
    strings_free(&paths);
}

void hwmon_claim(struct discovery *discovery, const char *folder) {
    char *real_path = os_real_path(folder);
    if (real_path)
        strings_add_owned(&discovery->claimed, real_path);
}
