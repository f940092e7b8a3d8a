// What a laptop draws from its batteries, which is all that it draws while it is unplugged.
#include <math.h>

#include "base/units.h"
#include "os/file.h"
#include "sources/sysfs.h"

// The probe's descriptors are these files of each power supply in turn. Some are missing.
enum { STATUS, POWER, CURRENT, VOLTAGE, ONLINE, FILES };

static bool is_discharging(const int fds[FILES]) {
    char status[32];
    return os_read_text(fds[STATUS], status, sizeof status) && string_starts(status, "Discharging");
}

// Drivers disagree on the sign, so the direction comes from the status alone.
static double watts_of(const int fds[FILES]) {
    if (fds[POWER] >= 0)
        return fabs(sysfs_read_number(fds[POWER])) / 1e6;
    return fabs(sysfs_read_number(fds[CURRENT]) * sysfs_read_number(fds[VOLTAGE])) / 1e12;
}

// A weak charger lets the battery discharge too, but then that is not all of the draw. Returns
// whether the machine runs on its batteries alone, and adds their power to `watts` unless that is
// NULL.
static bool runs_on_battery(const struct probe *probe, double *watts) {
    for (size_t i = 0; i < probe->fds.count; i += FILES)
        if (sysfs_read_number(probe->fds.items[i + ONLINE]) > 0)
            return false;

    bool any_discharges = false;
    for (size_t i = 0; i < probe->fds.count; i += FILES) {
        if (!is_discharging(&probe->fds.items[i]))
            continue;
        any_discharges = true;
        if (watts)
            *watts += watts_of(&probe->fds.items[i]);
    }
    return any_discharges;
}

static bool read_batteries(struct probe *probe, double *values) {
    double watts = 0;
    if (runs_on_battery(probe, &watts))
        values[0] = watts;
    return true;
}

// Of a charger, whose type is Mains, USB or Wireless, only `online` counts. Returns whether it is
// a battery.
static bool open_supply(struct probe *probe, const char *folder) {
    static const char *const names[FILES] = {"status", "power_now", "current_now", "voltage_now",
                                             "online"};
    bool is_battery = string_equal(sysfs_read(folder, "type"), "Battery");
    for (size_t i = 0; i < FILES; i++)
        probe_open(probe, is_battery == (i != ONLINE) ? sysfs_path(folder, "%s", names[i]) : "");
    return is_battery;
}

static void discover(struct discovery *discovery) {
    const char *class = sysfs_root(discovery, "/sys/class/power_supply");
    struct probe *probe =
        discovery_add_probe(discovery, (struct probe){"battery", .shortest_period_ns = 250 * MS,
                                                      .read = read_batteries});

    bool has_battery = false;
    for (char **supply = sysfs_list(class, ""); *supply; supply++)
        if (!string_equal(sysfs_read(*supply, "scope"), "Device")) // a mouse has a battery too
            has_battery |= open_supply(probe, *supply);

    if (runs_on_battery(probe, NULL))
        channel_make_rail(probe_add_channel(probe, "battery", "power_w", COMPONENT_SYSTEM, class));
    else if (has_battery)
        discovery_add_absence(discovery, COMPONENT_SYSTEM, "battery draw",
                              "the machine is not running on its battery", "unplug it");
}

const struct source source_battery = {"battery", SOURCE_DEVICE, discover};
