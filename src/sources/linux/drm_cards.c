#include "sources/linux/drm_cards.h"

#include <string.h>

#include "os/file.h"

// Captured trees have no driver link, but their hwmon chip has the driver's name.
static bool claim_card(struct discovery *discovery, struct drm_card *card,
                       const char *const *drivers) {
    char **chips = sysfs_list(sysfs_path(card->device, "hwmon"), "hwmon");
    for (char **chip = chips; *chip; chip++)
        if (string_among(sysfs_read(*chip, "name"), drivers))
            card->hwmon = *chip;

    const char *driver = scratch_keep(os_real_path(sysfs_path(card->device, "driver")));
    bool is_ours = *card->hwmon || (driver && string_among(path_basename(driver), drivers));
    for (char **chip = chips; is_ours && *chip; chip++) // the others are parts of the card
        hwmon_claim(discovery, *chip);
    return is_ours;
}

// Each is "REAL_DEVICE_PATH\nFOLDER", so they sort by bus address. cardN changes between boots.
static void list_cards(const struct discovery *discovery, struct strings *cards) {
    for (char **folder = sysfs_find(discovery, "/sys/class/drm", "card"); *folder; folder++) {
        const char *device = scratch_keep(os_real_path(sysfs_path(*folder, "device")));
        if (device && !strchr(path_basename(*folder), '-')) // card0-DP-1 is a connector
            strings_add_owned(cards, string_format("%s\n%s", device, *folder));
    }
    strings_sort_natural(cards);
}

void drm_each_card(struct discovery *discovery, const char *const *drivers, const char *prefix,
                   void (*add)(struct discovery *discovery, const struct drm_card *card)) {
    struct strings cards = {0};
    list_cards(discovery, &cards);

    for (size_t i = 0, rank = 0; i < cards.count; i++) {
        char *folder = strrchr(cards.items[i], '\n');
        *folder++ = '\0';
        struct drm_card card = {folder, sysfs_path(folder, "device"), "", rank,
                                scratch_format("%s%zu", prefix, rank)};
        if (!claim_card(discovery, &card, drivers))
            continue;

        const char *bus = path_basename(cards.items[i]);
        if (strchr(bus, ':'))
            discovery_describe(discovery, card.name, "bus", bus);
        add(discovery, &card);
        rank++;
    }
    strings_free(&cards);
}

void drm_finish_probe(struct probe *probe, const struct drm_card *card) {
    hwmon_add_sensors(probe, card->hwmon, card->name, &HWMON_TEMPERATURE, COMPONENT_GPU);
    hwmon_add_sensors(probe, card->hwmon, card->name, &HWMON_FAN, COMPONENT_NONE);
    sysfs_skip_while_asleep(probe, card->name, card->device);
}
