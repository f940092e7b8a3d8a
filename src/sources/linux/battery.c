// What a laptop draws from its batteries, which is all that it draws while it is unplugged.
#include <math.h>
#include <stdlib.h>

#include "base/units.h"
#include "os/file.h"
#include "sources/sysfs.h"

struct battery {
    int status_fd, power_fd, current_fd, voltage_fd;
};

struct batteries {
    ARRAY_OF(struct battery);
    struct {
        ARRAY_OF(int);
    } chargers; // their `online` files
};

static bool is_discharging(const struct battery *battery) {
    char status[32];
    return os_read_text(battery->status_fd, status, sizeof status) &&
           string_starts(status, "Discharging");
}

// Drivers disagree on the sign, so the direction comes from the status alone.
static double watts_of(const struct battery *battery) {
    if (battery->power_fd >= 0)
        return fabs(sysfs_read_number(battery->power_fd)) / 1e6;
    return fabs(sysfs_read_number(battery->current_fd) * sysfs_read_number(battery->voltage_fd)) /
           1e12;
}

// A weak charger lets the battery discharge too, but then that is not all of the draw.
static bool is_plugged_in(const struct batteries *batteries) {
    for (size_t i = 0; i < batteries->chargers.count; i++)
        if (sysfs_read_number(batteries->chargers.items[i]) > 0)
            return true;
    return false;
}

static bool read_batteries(void *state, double *values) {
    const struct batteries *batteries = state;
    if (is_plugged_in(batteries))
        return true;

    size_t discharging = 0;
    for (size_t i = 0; i < batteries->count; i++)
        if (is_discharging(&batteries->items[i]))
            values[0] = (discharging++ ? values[0] : 0) + watts_of(&batteries->items[i]);
    return true;
}

static void close_batteries(void *state) {
    struct batteries *batteries = state;
    for (size_t i = 0; i < batteries->count; i++) {
        os_close(batteries->items[i].status_fd);
        os_close(batteries->items[i].power_fd);
        os_close(batteries->items[i].current_fd);
        os_close(batteries->items[i].voltage_fd);
    }
    for (size_t i = 0; i < batteries->chargers.count; i++)
        os_close(batteries->chargers.items[i]);
    free(batteries->chargers.items);
    free(batteries->items);
    free(batteries);
}

static int open_in(const char *folder, const char *name) {
    return os_open_read(sysfs_path(folder, "%s", name).text);
}

static void discover(struct discovery *discovery) {
    struct batteries *batteries = alloc_zeroed(1, sizeof *batteries);
    struct probe *probe = discovery_add_probe(discovery, "battery");
    probe->shortest_period_ns = 250 * MS;
    probe->state = batteries;
    probe->read = read_batteries;
    probe->close = close_batteries;

    struct sysfs_text class = sysfs_root(discovery, "/sys/class/power_supply");
    struct strings supplies = {0};
    bool any_discharges = false;
    sysfs_list(class.text, "", &supplies);
    for (size_t i = 0; i < supplies.count; i++) {
        const char *folder = supplies.items[i];
        if (string_equal(sysfs_read(folder, "scope").text, "Device"))
            continue; // a mouse has a battery too
        if (!string_equal(sysfs_read(folder, "type").text, "Battery")) { // Mains, USB or Wireless
            ARRAY_PUSH(&batteries->chargers, open_in(folder, "online"));
            continue;
        }
        ARRAY_PUSH(batteries, (struct battery){
                                  open_in(folder, "status"), open_in(folder, "power_now"),
                                  open_in(folder, "current_now"), open_in(folder, "voltage_now")});
        any_discharges |= is_discharging(ARRAY_LAST(batteries));
    }
    if (any_discharges && !is_plugged_in(batteries)) {
        struct channel *channel =
            discovery_add_channel(discovery, probe, "battery", "power_w", class.text);
        channel->component = COMPONENT_SYSTEM;
        channel_make_rail(channel);
    } else if (batteries->count) {
        discovery_add_absence(discovery, COMPONENT_SYSTEM, "battery draw",
                              "the machine is not running on its battery", "unplug it");
    }
    strings_free(&supplies);
}

const struct source source_battery = {"battery", SOURCE_DEVICE, discover};
