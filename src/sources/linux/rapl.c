// The energy counters of Intel and AMD processors, through powercap.
#include "sources/rapl_domains.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "base/units.h"
#include "os/file.h"
#include "sources/sysfs.h"

// No chip draws more, so a counter read once per range / this cannot wrap unseen.
static const double HIGHEST_POWER_W = 2000;

// The kernel's summary of the processor: "cpu:type:x86,ven0002fam0019mod0001:feature:,0000,...".
static bool cpu_has(const struct discovery *discovery, const char *part) {
    return strstr(
        sysfs_read(sysfs_root(discovery, "/sys/devices/system/cpu").text, "modalias").text, part);
}

static bool is_virtual_machine(const struct discovery *discovery) {
    static const char *const vendors[] = {"QEMU", "VMware, Inc.", "innotek GmbH", "Xen", NULL};
    struct sysfs_text sys = sysfs_root(discovery, "/sys");
    return cpu_has(discovery, ",009F") || // the hypervisor flag
           *sysfs_read(sys.text, "hypervisor/type").text ||
           string_among(sysfs_read(sys.text, "class/dmi/id/sys_vendor").text, vendors);
}

// The highest of the zone's limits. Turbo passes the long-term one, so that alone is no bound.
static double limit_w(const char *folder) {
    double highest_uw = 0;
    bool bounds_turbo = false;
    for (int i = 0; i < 3; i++) {
        double limit_uw = sysfs_parse(sysfs_read(folder, "constraint_%d_power_limit_uw", i).text);
        double rated_uw = sysfs_parse(sysfs_read(folder, "constraint_%d_max_power_uw", i).text);
        highest_uw = fmax(highest_uw, fmax(limit_uw, rated_uw));
        bounds_turbo |= i > 0 && limit_uw > 0;
    }
    bool is_enforced = !string_equal(sysfs_read(folder, "enabled").text, "0");
    return bounds_turbo && is_enforced ? highest_uw / 1e6 : 0;
}

struct zone {
    const char *folder;
    char *domain, *socket, *device;
    int status; // of opening its counter
};

// A zone's number says nothing: intel-rapl:1 is a second socket on a server and psys on a laptop.
static struct zone name_zone(const struct discovery *discovery, const char *folder) {
    struct sysfs_text name = sysfs_read(folder, "name"), owner = name;
    const char *first_colon = strchr(path_basename(folder), ':'),
               *last_colon = strrchr(folder, ':');
    if (first_colon != last_colon) {
        char *parent = string_slice(folder, (size_t)(last_colon - folder));
        owner = sysfs_read(parent, "name");
        free(parent);
    }

    // Intel's `core` is all the cores, but AMD's is only the one that the kernel reads it on.
    bool is_one_core = string_equal(name.text, "core") &&
                       (cpu_has(discovery, "ven0002") || cpu_has(discovery, "ven0009"));
    struct zone zone = {.folder = folder};
    zone.domain =
        is_one_core ? string_copy("one-core") : string_slice(name.text, strcspn(name.text, "-"));
    zone.socket = string_copy(strchr(owner.text, '-') ? strchr(owner.text, '-') + 1 : "");
    zone.device = rapl_device(zone.domain, zone.socket);
    return zone;
}

// Each has a probe to itself, so that one that blocks holds up no other.
static void add_zone(struct discovery *discovery, struct zone *zone, bool is_first) {
    if (!*zone->domain) { // a container lists the zones, and hides what is in them
        zone->status = UV_ENOENT;
        return;
    }

    char *name = string_format("rapl-%s", zone->device);
    struct probe *probe = sysfs_add_probe(discovery, is_first ? "rapl" : name);
    free(name);
    sysfs_read_eagerly(probe);
    struct sysfs_text path = sysfs_path(zone->folder, "energy_uj");
    struct channel *channel =
        sysfs_add(discovery, probe, (struct sysfs_channel){path.text, zone->device, "energy_uj"},
                  &zone->status);
    if (!channel)
        return;

    rapl_describe(channel, zone->domain, zone->socket);
    channel->limit_w = string_equal(zone->domain, "package") ? limit_w(zone->folder) : 0;
    channel->range = fmax(0, sysfs_parse(sysfs_read(zone->folder, "max_energy_range_uj").text));
    if (channel->range > 0)
        probe->longest_period_ns = max_ns(ns_of(channel->range / 1e6 / HIGHEST_POWER_W), MS);
}

static const char *advice_for(int status) {
    if (status == UV_EACCES)
        return "run infermeter under sudo (the command still runs as you), or allow reading until "
               "the next boot: sudo chmod a+r /sys/class/powercap/*/energy_uj";
    if (status == UV_ENOENT)
        return "a container hides these files, so run infermeter outside it";
    return "reload the driver: sudo modprobe -r intel_rapl_msr && sudo modprobe intel_rapl_msr";
}

static void explain_refusal(struct discovery *discovery, const struct zone *zone,
                            enum component component, const char *subject) {
    char *reason = zone->status == UV_EACCES
                       ? string_format("%s/energy_uj is readable by root alone", zone->folder)
                       : string_format("%s/energy_uj cannot be opened: %s", zone->folder,
                                       os_error_text(zone->status));
    discovery_add_absence(discovery, component, subject, reason, advice_for(zone->status));
    free(reason);
}

// The other zones are kept, and the sum is labelled if it lacks this one.
static void explain_lone_refusal(struct discovery *discovery, const struct zone *zone) {
    enum component component = COMPONENT_NONE;
    if (string_equal(zone->domain, "package"))
        component = COMPONENT_CPU;
    else if (string_equal(zone->domain, "dram"))
        component = COMPONENT_DRAM;
    explain_refusal(discovery, zone, component,
                    *zone->device ? zone->device : path_basename(zone->folder));
}

static void explain_no_zone(struct discovery *discovery) {
    const char *reason = "/sys/class/powercap has no RAPL zone";
    const char *fix = "on an Intel or AMD machine, run: sudo modprobe intel_rapl_msr";
    if (is_virtual_machine(discovery)) {
        reason = "this is a virtual machine, and the host keeps its energy counters to itself";
        fix = "run infermeter on the host, or measure at the wall with --meter";
    } else if (cpu_has(discovery, "cpu:type:") && !cpu_has(discovery, "cpu:type:x86")) {
        reason = "only Intel and AMD processors have RAPL's energy counters";
        fix = "measure at the wall with --meter";
    }
    discovery_add_absence(discovery, COMPONENT_CPU, SUBJECT_CPU_ENERGY, reason, fix);
}

static void add_zones(struct discovery *discovery, struct zone *zones, size_t count) {
    const struct zone *refused = NULL;
    bool has_package = false;
    for (struct zone *zone = zones; zone < zones + count; zone++) {
        add_zone(discovery, zone, zone == zones);
        has_package |= zone->status == 0 && string_equal(zone->domain, "package");
        if (zone->status < 0 && !refused)
            refused = zone;
    }

    if (has_package) {
        for (size_t i = 0; i < count; i++)
            if (zones[i].status < 0)
                explain_lone_refusal(discovery, &zones[i]);
    } else if (rapl_discover_perf(discovery) == 0) {
        return;
    } else if (refused) {
        explain_refusal(discovery, refused, COMPONENT_CPU, SUBJECT_CPU_ENERGY);
    } else if (!discovery_found_any(discovery)) {
        explain_no_zone(discovery);
    }
}

static void discover(struct discovery *discovery) {
    struct sysfs_text powercap = sysfs_root(discovery, "/sys/class/powercap");
    struct strings folders = {0};
    sysfs_list(powercap.text, "intel-rapl:", &folders);
    if (folders.count == 0) // a second view of the same hardware
        sysfs_list(powercap.text, "intel-rapl-mmio:", &folders);

    struct zone *zones = alloc_zeroed(folders.count + 1, sizeof *zones);
    for (size_t i = 0; i < folders.count; i++)
        zones[i] = name_zone(discovery, folders.items[i]);
    add_zones(discovery, zones, folders.count);

    for (size_t i = 0; i < folders.count; i++) {
        free(zones[i].domain);
        free(zones[i].socket);
        free(zones[i].device);
    }
    free(zones);
    strings_free(&folders);
}

const struct source source_rapl = {"rapl", SOURCE_DEVICE, discover};
