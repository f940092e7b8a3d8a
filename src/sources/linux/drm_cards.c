#include "sources/linux/drm_cards.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "os/file.h"

// Captured trees have no driver link, but their hwmon chip has the driver's name.
static bool find_chips(struct discovery *discovery, struct drm_card *card,
                       const char *const *drivers) {
    struct strings chips = {0};
    sysfs_list(sysfs_path(card->device.text, "hwmon").text, "hwmon", &chips);
    for (size_t i = 0; i < chips.count; i++)
        if (string_among(sysfs_read(chips.items[i], "name").text, drivers))
            snprintf(card->hwmon.text, sizeof card->hwmon.text, "%s", chips.items[i]);
    char *driver = os_real_path(sysfs_path(card->device.text, "driver").text);
    bool is_ours = *card->hwmon.text || (driver && string_among(path_basename(driver), drivers));
    for (size_t i = 0; is_ours && i < chips.count; i++) // the others are parts of the card
        hwmon_claim(discovery, chips.items[i]);
    free(driver);
    strings_free(&chips);
    return is_ours;
}

// Each is "REAL_DEVICE_PATH\nFOLDER", so that they sort by bus address: cardN changes between
// boots.
static void list_cards(const struct discovery *discovery, struct strings *cards) {
    struct strings folders = {0};
    sysfs_list(sysfs_root(discovery, "/sys/class/drm").text, "card", &folders);
    for (size_t i = 0; i < folders.count; i++) {
        char *device = os_real_path(sysfs_path(folders.items[i], "device").text);
        if (device && !strchr(path_basename(folders.items[i]), '-')) // card0-DP-1 is a connector
            strings_add_owned(cards, string_format("%s\n%s", device, folders.items[i]));
        free(device);
    }
    strings_sort_natural(cards);
    strings_free(&folders);
}

void drm_each_card(struct discovery *discovery, const char *const *drivers, const char *prefix,
                   void (*add)(struct discovery *discovery, const struct drm_card *card)) {
    struct strings cards = {0};
    list_cards(discovery, &cards);
    for (size_t i = 0, rank = 0; i < cards.count; i++) {
        char *newline = strrchr(cards.items[i], '\n');
        struct drm_card card = {.device = sysfs_path(newline + 1, "device")};
        snprintf(card.folder.text, sizeof card.folder.text, "%s", newline + 1);
        if (!find_chips(discovery, &card, drivers))
            continue;
        *newline = '\0';
        card.rank = rank++;
        snprintf(card.name, sizeof card.name, "%s%zu", prefix, card.rank);
        if (strchr(path_basename(cards.items[i]), ':'))
            discovery_describe(discovery, card.name, "bus", path_basename(cards.items[i]));
        add(discovery, &card);
    }
    strings_free(&cards);
}

void drm_finish_probe(struct discovery *discovery, struct probe *probe,
                      const struct drm_card *card) {
    hwmon_add_sensors(discovery, probe, card->hwmon.text, card->name, &HWMON_TEMPERATURE,
                      COMPONENT_GPU);
    hwmon_add_sensors(discovery, probe, card->hwmon.text, card->name, &HWMON_FAN, COMPONENT_NONE);
    sysfs_spare_sleep(discovery, probe, card->name, card->device.text);
}
