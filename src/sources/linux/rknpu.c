// The load of each core of Rockchip's NPU. Its clock, and the GPU's and memory's, are in devfreq.
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "base/units.h"
#include "os/file.h"
#include "sources/sysfs.h"

enum { MOST_CORES = 8 };

struct npu {
    int fd;
    size_t cores;
};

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

static bool read_npu(void *state, double *values) {
    const struct npu *npu = state;
    read_loads(npu->fd, values, npu->cores);
    return true;
}

static void close_npu(void *state) {
    os_close(((struct npu *)state)->fd);
    free(state);
}

static bool has_npu(const struct discovery *discovery) {
    struct strings devices = {0};
    sysfs_list(sysfs_root(discovery, "/sys/class/devfreq").text, "", &devices);
    bool found = false;
    for (size_t i = 0; i < devices.count; i++)
        found |= string_ends(devices.items[i], ".npu");
    strings_free(&devices);
    return found;
}

static void discover(struct discovery *discovery) {
    struct sysfs_text path = sysfs_root(discovery, "/sys/kernel/debug/rknpu/load");
    if (!*discovery->options.sysroot && os_exists("/proc/rknpu/load"))
        path = sysfs_path("/proc", "rknpu/load");
    int fd = os_open_read(path.text);
    if (fd < 0 && has_npu(discovery))
        discovery_add_absence(
            discovery, COMPONENT_NONE, "NPU load",
            fd == UV_EACCES ? "/sys/kernel/debug/rknpu/load is readable by root alone"
                            : "/sys/kernel/debug/rknpu/load is not there",
            fd == UV_EACCES
                ? "run infermeter under sudo (the command still runs as you)"
                : "with Rockchip's kernel, run: sudo mount -t debugfs none /sys/kernel/debug");
    double loads[MOST_CORES];
    struct npu *npu = alloc_zeroed(1, sizeof *npu);
    *npu = (struct npu){fd, read_loads(fd, loads, MOST_CORES)}; // a cached figure: it wakes nothing
    struct probe *probe = discovery_add_probe(discovery, "rknpu");
    probe->shortest_period_ns = 250 * MS; // the driver averages over a second
    probe->state = npu;
    probe->read = read_npu;
    probe->close = close_npu;
    for (size_t core = 0; core < npu->cores; core++) {
        char *device = string_format("npu%zu", core);
        discovery_add_channel(discovery, probe, device, "load_pct", path.text)->component =
            COMPONENT_NPU;
        free(device);
    }
}

const struct source source_rknpu = {"rknpu", SOURCE_DEVICE, discover};
