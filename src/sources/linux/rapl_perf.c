// RAPL through perf events, which CAP_PERFMON or a low perf_event_paranoid opens to a user.
#include <linux/perf_event.h>
#include <math.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sources/rapl_domains.h"
#include "sources/sysfs.h"

// The probe has a descriptor for each channel, and its state is the microjoules a count of each.
static bool read_counters(struct probe *probe, double *values) {
    const double *uj_per_count = probe->state;
    for (size_t i = 0; i < probe->fds.count; i++) {
        uint64_t count;
        if (read(probe->fds.items[i], &count, sizeof count) == sizeof count)
            values[i] = floor((double)count * uj_per_count[i]);
    }
    return true;
}

static bool open_counter(struct probe *probe, const char *pmu, const char *event, int cpu) {
    double type = sysfs_parse(sysfs_read(pmu, "type"));
    const char *config = string_after(sysfs_read(pmu, "%s", event), "event=");
    double joules = strtod(sysfs_read(pmu, "%s.scale", event), NULL);
    if (!(type >= 0 && type < UINT32_MAX && config && joules > 0))
        return false;

    // The energy PMU refuses every exclude_* bit and any sampling.
    struct perf_event_attr request = {
        .type = (uint32_t)type, .size = sizeof request, .config = strtoull(config, NULL, 0)};
    int fd = (int)syscall(SYS_perf_event_open, &request, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0)
        return false;

    ARRAY_PUSH(&probe->fds, fd);
    double *uj_per_count = probe->state =
        alloc_resize(probe->state, probe->fds.count, sizeof(double));
    uj_per_count[probe->fds.count - 1] = joules * 1e6;
    return true;
}

static void add_socket(struct probe *probe, const char *pmu, int cpu, const char *socket) {
    static const char *const events[][2] = {{"pkg", "package"},
                                            {"cores", "core"},
                                            {"gpu", "uncore"},
                                            {"ram", "dram"},
                                            {"psys", "psys"}};

    for (size_t i = 0; i < COUNT_OF(events); i++) {
        const char *event = scratch_format("events/energy-%s", events[i][0]),
                   *domain = events[i][1];
        const char *device = rapl_device(domain, string_equal(domain, "psys") ? "" : socket);
        // Powercap may have given the rail already, and psys is the same on every socket.
        if (discovery_find_rail(probe->discovery, device) || !open_counter(probe, pmu, event, cpu))
            continue;

        const char *origin = sysfs_path(pmu, "%s", event);
        rapl_describe(probe_add_channel(probe, device, "energy_uj", COMPONENT_CPU, origin), domain,
                      socket);
    }
}

// As powercap would name it: "0", or "0-die-1" where a package's dies are counted apart.
static const char *socket_of(const struct discovery *discovery, int cpu, size_t position,
                             bool by_die) {
    const char *cpus = sysfs_root(discovery, "/sys/devices/system/cpu");
    double package = sysfs_parse(sysfs_read(cpus, "cpu%d/topology/physical_package_id", cpu));
    double die = sysfs_parse(sysfs_read(cpus, "cpu%d/topology/die_id", cpu));

    const char *socket = scratch_format("%.0f", package >= 0 ? package : (double)position);
    return by_die && die >= 0 ? scratch_format("%s-die-%.0f", socket, die) : socket;
}

// "0,32" or "0-1": one CPU for each package.
static size_t parse_cpu_list(const char *list, int *cpus, size_t capacity) {
    size_t count = 0;
    for (char *end; *list >= '0' && *list <= '9'; list = end + (*end == ',')) {
        long first = strtol(list, &end, 10), last = *end == '-' ? strtol(end + 1, &end, 10) : first;
        for (long cpu = first; cpu <= last && count < capacity; cpu++)
            cpus[count++] = (int)cpu;
    }
    return count;
}

bool rapl_discover_perf(struct discovery *discovery) {
    const char *pmu = sysfs_root(discovery, "/sys/bus/event_source/devices/power");
    int cpus[64];
    size_t count = parse_cpu_list(sysfs_read(pmu, "cpumask"), cpus, COUNT_OF(cpus));

    struct strings packages = {0};
    for (size_t i = 0; i < count; i++)
        strings_add_once(&packages, socket_of(discovery, cpus[i], i, false));
    bool by_die = packages.count < count;
    strings_free(&packages);

    struct probe *probe = discovery_add_probe(
        discovery, (struct probe){"rapl-perf", .reads_at_edges = true, .read = read_counters});
    for (size_t i = 0; i < count; i++)
        add_socket(probe, pmu, cpus[i], socket_of(discovery, cpus[i], i, by_die));
    return probe->channels.count > 0;
}
