// The chips under /sys/class/hwmon, for every source that reads some of them.
#pragma once

#include "sources/sysfs.h"

struct hwmon_chip {
    const char *driver; // its `name` file
    const char *device; // the name for its channels, the same after a reboot
    const char *folder; // where its sensor files are
    const char *real_path;
};

// The chips that no source has claimed, in scratch memory. A chip without a driver ends the list.
struct hwmon_chip *hwmon_list_chips(const struct discovery *discovery);

// A kind of sensor file, such as temp*_input in m°C.
struct hwmon_kind {
    const char *prefix, *suffix, *unit;
    double scale;
};

extern const struct hwmon_kind HWMON_TEMPERATURE, HWMON_FAN, HWMON_POWER, HWMON_AVERAGE_POWER,
    HWMON_ENERGY;

// Adds each such sensor in `folder` as DEVICE.LABEL_UNIT.
void hwmon_add_sensors(struct probe *probe, const char *folder, const char *device,
                       const struct hwmon_kind *kind, enum component component);
// Keeps the general hwmon source away from this chip.
void hwmon_claim(struct discovery *discovery, const char *folder);
