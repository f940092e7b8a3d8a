// The graphics cards under /sys/class/drm.
#pragma once

#include "sources/linux/hwmon_chips.h"

struct drm_card {
    const char *folder, *device; // cardN and cardN/device
    const char *hwmon;           // the whole card's chip, or empty
    size_t rank;                 // among the driver's cards, by bus address
    const char *name;            // the prefix, then its rank
};

// Calls `add` for each card of one of these drivers, whose hwmon chips it claims.
void drm_each_card(struct discovery *discovery, const char *const *drivers, const char *prefix,
                   void (*add)(struct discovery *discovery, const struct drm_card *card));
// Adds temperatures and fans, and keeps the probe from waking the card.
void drm_finish_probe(struct probe *probe, const struct drm_card *card);
