// The load of each core of Rockchip's NPU. Its clock, and the GPU's and memory's, are in devfreq.
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "base/units.h"
#include "os/file.h"
#include "sources/sysfs.h"

enum { MOST_CORES = 8 };

// "NPU load:  Core0: 38%, Core1:  0%, Core2:  0%," or, with one core, "NPU load:  0%".
static size_t read_loads(int fd, double *loads, size_t capacity) {
    char text[256], *end;
    size_t count = 0;
    os_read_text(fd, text, sizeof text);
    for (const char *colon = strchr(text, ':'); colon && count < capacity;
         colon = strchr(end, ':')) {
        long percent = strtol(colon + 1, &end, 10);
        if (*end == '%' && end > colon + 1)
            loads[count++] = (double)percent;
    }
    return count;
}

static bool read_npu(struct probe *probe, double *values) {
    read_loads(probe->fds.items[0], values, probe->channels.count);
    return true;
}

static bool has_npu(const struct discovery *discovery) {
    for (char **device = sysfs_find(discovery, "/sys/class/devfreq", ""); *device; device++)
        if (string_ends(*device, ".npu"))
            return true;
    return false;
}

static void discover(struct discovery *discovery) {
    const char *path = sysfs_root(discovery, "/sys/kernel/debug/rknpu/load");
    if (!*discovery->options.sysroot && os_exists("/proc/rknpu/load"))
        path = "/proc/rknpu/load";

    // The driver averages over a second. A read takes its last figure, and wakes nothing.
    struct probe *probe = discovery_add_probe(
        discovery, (struct probe){"rknpu", .shortest_period_ns = 250 * MS, .read = read_npu});
    int fd = probe_open(probe, path);
    size_t cores = read_loads(fd, (double[MOST_CORES]){0}, MOST_CORES);
    for (size_t core = 0; core < cores; core++)
        probe_add_channel(probe, scratch_format("npu%zu", core), "load_pct", COMPONENT_NPU, path);

    if (fd == UV_EACCES && has_npu(discovery))
        discovery_add_absence(discovery, COMPONENT_NONE, "NPU load",
                              "/sys/kernel/debug/rknpu/load is readable by root alone",
                              "run infermeter under sudo (the command still runs as you)");
    else if (fd < 0 && has_npu(discovery))
        discovery_add_absence(
            discovery, COMPONENT_NONE, "NPU load", "/sys/kernel/debug/rknpu/load is not there",
            "with Rockchip's kernel, run: sudo mount -t debugfs none /sys/kernel/debug");
}

const struct source source_rknpu = {"rknpu", SOURCE_DEVICE, discover};
