// The load of Intel's NPU.
#include <math.h>

#include "base/units.h"
#include "os/clock.h"
#include "sources/sysfs.h"

struct npu {
    double busy_us;
    int64_t read_ns;
};

static bool read_load(struct probe *probe, double *values) {
    struct npu *last = probe->state;
    const struct npu now = {sysfs_read_number(probe->fds.items[0]), os_now_ns()};
    double share = (now.busy_us - last->busy_us) * US / (double)(now.read_ns - last->read_ns);
    if (share >= 0)
        values[0] = round(1000 * fmin(share, 1)) / 10;
    *last = now;
    return true;
}

static void discover(struct discovery *discovery) {
    for (char **device = sysfs_find(discovery, "/sys/class/accel", "accel"); *device; device++) {
        // The driver warns that reading it more often can delay the NPU's jobs.
        struct npu *npu = alloc_bytes(sizeof *npu);
        struct probe *probe = discovery_add_probe(
            discovery, (struct probe){"intel-npu", SECOND, .state = npu, .read = read_load});
        const char *path = sysfs_path(*device, "device/npu_busy_time_us");
        int fd = probe_open(probe, path);
        if (fd < 0)
            continue;

        *npu = (struct npu){sysfs_read_number(fd), os_now_ns()}; // this wakes nothing
        probe_add_channel(probe, "npu0", "load_pct", COMPONENT_NPU, path)->kind = CHANNEL_MEAN;
    }
}

const struct source source_intel_npu = {"intel-npu", SOURCE_DEVICE, discover};
