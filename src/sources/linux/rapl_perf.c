// RAPL through perf events, which CAP_PERFMON or a low perf_event_paranoid opens to a user.
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "base/units.h"
#include "os/file.h"
#include "os/linux/perf.h"
#include "sources/rapl_domains.h"
#include "sources/sysfs.h"

struct counter {
    int fd;
    double uj_per_count;
};

struct counters {
    ARRAY_OF(struct counter);
};

static bool read_counters(void *state, double *values) {
    const struct counters *counters = state;
    for (size_t i = 0; i < counters->count; i++) {
        uint64_t count;
        if (os_perf_read(counters->items[i].fd, &count))
            values[i] = floor((double)count * counters->items[i].uj_per_count);
    }
    return true;
}

static void close_counters(void *state) {
    struct counters *counters = state;
    for (size_t i = 0; i < counters->count; i++)
        os_close(counters->items[i].fd);
    free(counters->items);
    free(counters);
}

// As powercap would name it: "0", or "0-die-1" where a package's dies are counted apart.
static char *socket_of(const struct discovery *discovery, int cpu, int position, bool by_die) {
    struct sysfs_text cpus = sysfs_root(discovery, "/sys/devices/system/cpu");
    double package =
        sysfs_parse(sysfs_read(cpus.text, "cpu%d/topology/physical_package_id", cpu).text);
    double die = sysfs_parse(sysfs_read(cpus.text, "cpu%d/topology/die_id", cpu).text);
    package = package >= 0 ? package : position;
    return by_die && die >= 0 ? string_format("%.0f-die-%.0f", package, die)
                              : string_format("%.0f", package);
}

static int add_socket(struct discovery *discovery, struct probe *probe, const char *pmu, int cpu,
                      const char *socket) {
    static const char *const events[][2] = {{"pkg", "package"},
                                            {"cores", "core"},
                                            {"gpu", "uncore"},
                                            {"ram", "dram"},
                                            {"psys", "psys"}};
    struct counters *counters = probe->state;
    double type = sysfs_parse(sysfs_read(pmu, "type").text);
    bool is_first = counters->count == 0;
    int status = UV_ENOENT;
    for (size_t i = 0; type >= 0 && type < UINT32_MAX && i < COUNT_OF(events); i++) {
        const char *event = events[i][0], *domain = events[i][1];
        struct sysfs_text config = sysfs_read(pmu, "events/energy-%s", event);
        double joules = strtod(sysfs_read(pmu, "events/energy-%s.scale", event).text, NULL);
        bool is_platform = string_equal(domain, "psys"); // the same counter on every socket
        if (!string_starts(config.text, "event=") || !(joules > 0) || (is_platform && !is_first))
            continue;
        int fd =
            os_perf_open((uint32_t)type, strtoull(config.text + strlen("event="), NULL, 0), cpu);
        status = status == 0 || fd >= 0 ? 0 : fd;
        char *device = rapl_device(domain, is_platform ? "" : socket);
        if (fd < 0 || discovery_find_rail(discovery, device)) { // powercap may have given it
            os_close(fd);
            free(device);
            continue;
        }
        ARRAY_PUSH(counters, (struct counter){fd, joules * 1e6});
        struct sysfs_text origin = sysfs_path(pmu, "events/energy-%s", event);
        rapl_describe(discovery_add_channel(discovery, probe, device, "energy_uj", origin.text),
                      domain, socket);
        free(device);
    }
    return status;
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

int rapl_discover_perf(struct discovery *discovery) {
    struct sysfs_text pmu = sysfs_root(discovery, "/sys/bus/event_source/devices/power");
    int cpus[64], status = UV_ENOENT;
    size_t count = parse_cpu_list(sysfs_read(pmu.text, "cpumask").text, cpus, COUNT_OF(cpus));
    struct strings packages = {0};
    bool by_die = false;
    for (size_t i = 0; i < count; i++) {
        char *package = socket_of(discovery, cpus[i], (int)i, false);
        by_die |= strings_contain(&packages, package);
        strings_add_owned(&packages, package);
    }
    strings_free(&packages);

    struct probe *probe = discovery_add_probe(discovery, "rapl-perf");
    probe->reads_at_edges = true;
    probe->state = alloc_zeroed(1, sizeof(struct counters));
    probe->read = read_counters;
    probe->close = close_counters;
    for (size_t i = 0; i < count; i++) {
        char *socket = socket_of(discovery, cpus[i], (int)i, by_die);
        status = add_socket(discovery, probe, pmu.text, cpus[i], socket);
        free(socket);
    }
    return probe->channels.count ? 0 : status;
}
