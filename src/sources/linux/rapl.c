// The energy counters of Intel and AMD processors, through powercap.
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "base/units.h"
#include "os/file.h"
#include "sources/rapl_domains.h"
#include "sources/sysfs.h"

// No chip draws more, so a counter read once per range / this cannot wrap unseen.
static const double HIGHEST_POWER_W = 2000;

// The kernel's summary of the processor: "cpu:type:x86,ven0002fam0019mod0001:feature:,0000,...".
static bool cpu_has(const struct discovery *discovery, const char *part) {
    return strstr(sysfs_read(sysfs_root(discovery, "/sys/devices/system/cpu"), "modalias"), part);
}

static bool is_virtual_machine(const struct discovery *discovery) {
    static const char *const vendors[] = {"QEMU", "VMware, Inc.", "innotek GmbH", "Xen", NULL};
    const char *sys = sysfs_root(discovery, "/sys");
    return cpu_has(discovery, ",009F") || // the hypervisor flag
           *sysfs_read(sys, "hypervisor/type") ||
           string_among(sysfs_read(sys, "class/dmi/id/sys_vendor"), vendors);
}

// The highest of the zone's limits. Turbo passes the long-term one, so that alone is no bound.
static double limit_w(const char *folder) {
    double highest_uw = 0;
    bool bounds_turbo = false;
    for (int i = 0; i < 3; i++) {
        double limit_uw = sysfs_parse(sysfs_read(folder, "constraint_%d_power_limit_uw", i));
        double rated_uw = sysfs_parse(sysfs_read(folder, "constraint_%d_max_power_uw", i));
        highest_uw = fmax(highest_uw, fmax(limit_uw, rated_uw));
        bounds_turbo |= i > 0 && limit_uw > 0;
    }

    bool is_enforced = !string_equal(sysfs_read(folder, "enabled"), "0");
    return bounds_turbo && is_enforced ? highest_uw / 1e6 : 0;
}

static double long_term_limit_w(const char *folder) {
    if (string_equal(sysfs_read(folder, "enabled"), "0"))
        return 0;
    return fmax(0, sysfs_parse(sysfs_read(folder, "constraint_0_power_limit_uw")) / 1e6);
}

struct zone {
    const char *folder;
    const char *domain, *socket, *device;
    int status; // of opening its counter
};

// A zone's number says nothing: intel-rapl:1 is a second socket on a server and psys on a laptop.
static struct zone name_zone(const struct discovery *discovery, const char *folder) {
    const char *name = sysfs_read(folder, "name"), *owner = name;
    const char *last_colon = strrchr(folder, ':');
    if (strchr(path_basename(folder), ':') != last_colon) // a subzone, such as intel-rapl:0:1
        owner =
            sysfs_read(scratch_keep(string_slice(folder, (size_t)(last_colon - folder))), "name");
    const char *socket = strchr(owner, '-') ? strchr(owner, '-') + 1 : "";

    // Intel's `core` is all the cores, but AMD's is only the one that the kernel reads it on.
    const char *domain = scratch_keep(string_slice(name, strcspn(name, "-")));
    if (string_equal(name, "core") &&
        (cpu_has(discovery, "ven0002") || cpu_has(discovery, "ven0009")))
        domain = "one-core";
    return (struct zone){folder, domain, socket, rapl_device(domain, socket)};
}

// Each has a probe to itself, so that one that blocks holds up no other. Returns 0, or why its
// counter cannot be opened.
static int add_zone(struct discovery *discovery, const struct zone *zone, bool is_first) {
    if (!*zone->domain) // a container lists the zones, and hides what is in them
        return UV_ENOENT;

    const char *name = is_first ? "rapl" : scratch_format("rapl-%s", zone->device);
    const char *path = sysfs_path(zone->folder, "energy_uj");
    struct probe *probe = sysfs_add_energy_probe(discovery, name);
    struct channel *channel = sysfs_add(probe, path, zone->device, "energy_uj", 1, COMPONENT_CPU);
    if (!channel)
        return *ARRAY_LAST(&probe->fds);

    rapl_describe(channel, zone->domain, zone->socket);
    channel->limit_w = string_equal(zone->domain, "package") ? limit_w(zone->folder) : 0;
    channel->sustained_limit_w = long_term_limit_w(zone->folder);
    channel->range = fmax(0, sysfs_parse(sysfs_read(zone->folder, "max_energy_range_uj")));
    if (channel->range > 0)
        probe->longest_period_ns = max_ns(ns_of(channel->range / 1e6 / HIGHEST_POWER_W), MS);
    return 0;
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
    const char *problem = "is readable by root alone";
    if (zone->status != UV_EACCES)
        problem = scratch_format("cannot be opened: %s", os_error_text(zone->status));
    const char *reason = scratch_format("%s/energy_uj %s", zone->folder, problem);
    discovery_add_absence(discovery, component, subject, reason, advice_for(zone->status));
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

static void discover(struct discovery *discovery) {
    char **folders = sysfs_find(discovery, "/sys/class/powercap", "intel-rapl:");
    if (!*folders) // a second view of the same hardware
        folders = sysfs_find(discovery, "/sys/class/powercap", "intel-rapl-mmio:");

    struct {
        ARRAY_OF(struct zone);
    } refused = {0};
    bool has_package = false;

    for (char **folder = folders; *folder; folder++) {
        struct zone zone = name_zone(discovery, *folder);
        zone.status = add_zone(discovery, &zone, folder == folders);
        has_package |= zone.status == 0 && string_equal(zone.domain, "package");
        if (zone.status < 0)
            ARRAY_PUSH(&refused, zone);
    }

    if (has_package) {
        for (size_t i = 0; i < refused.count; i++)
            explain_lone_refusal(discovery, &refused.items[i]);
    } else if (!rapl_discover_perf(discovery)) {
        if (refused.count)
            explain_refusal(discovery, refused.items, COMPONENT_CPU, SUBJECT_CPU_ENERGY);
        else if (!discovery_found_any(discovery))
            explain_no_zone(discovery);
    }
    free(refused.items);
}

const struct source source_rapl = {"rapl", SOURCE_DEVICE, discover};
