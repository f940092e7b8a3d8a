// The chips under /sys/class/hwmon, for every source that reads some of them.
#pragma once

#include "sources/sysfs.h"

struct hwmon_chip {
    char *driver; // its `name` file
    char *device; // the name for its channels, the same after a reboot
    char *folder; // where its sensor files are
    char *real_path;
};

struct hwmon_chips {
    ARRAY_OF(struct hwmon_chip);
};

void hwmon_list_chips(const struct discovery *discovery, struct hwmon_chips *chips);
void hwmon_free_chips(struct hwmon_chips *chips);

// A kind of sensor file, such as temp*_input in m°C.
struct hwmon_kind {
    const char *prefix, *suffix, *unit;
    double scale;
};

extern const struct hwmon_kind HWMON_TEMPERATURE, HWMON_FAN, HWMON_POWER, HWMON_AVERAGE_POWER,
    HWMON_ENERGY;

// Adds each such sensor in `folder` as DEVICE.LABEL_UNIT.
void hwmon_add_sensors(struct discovery *discovery, struct probe *probe, const char *folder,
                       const char *device, const struct hwmon_kind *kind, enum component component);
// Keeps the general hwmon source away from this chip.
void hwmon_claim(struct discovery *discovery, const char *folder);
