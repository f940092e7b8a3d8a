#include "sources/linux/amd_apu.h"

#include <math.h>

#include "base/units.h"
#include "os/clock.h"
#include "os/file.h"

static const struct {
    const char *device, *quantity;
    enum component component;
} COLUMNS[APU_PARTS] = {
    [APU_GPU_W] = {"apu-gpu", "power_w", COMPONENT_GPU},
    [APU_CORES_W] = {"apu-cores", "power_w", COMPONENT_CPU},
    [APU_NPU_W] = {"apu-npu", "power_w", COMPONENT_NPU},
    [APU_NPU_LOAD_PCT] = {"npu0", "load_pct", COMPONENT_NPU},
    [APU_READ_BYTES_PER_S] = {"dram", "read_bytes_per_s", COMPONENT_DRAM},
    [APU_WRITE_BYTES_PER_S] = {"dram", "write_bytes_per_s", COMPONENT_DRAM},
};

struct apu {
    enum apu_part parts[APU_PARTS]; // of each channel
    struct gpu_metrics last;
    int64_t last_ns;
};

struct gpu_metrics amd_apu_read(int fd) {
    char bytes[GPU_METRICS_BYTES];
    int size = os_read_at(fd, bytes, sizeof bytes, 0);
    return gpu_metrics_parse(bytes, size > 0 ? (size_t)size : 0);
}

static bool read_parts(struct probe *probe, double *values) {
    struct apu *apu = probe->state;
    struct gpu_metrics metrics = amd_apu_read(probe->fds.items[0]);
    int64_t now_ns = os_now_ns();
    gpu_metrics_unwrap(&metrics, &apu->last, seconds_of(now_ns - apu->last_ns));
    apu->last = metrics;
    apu->last_ns = now_ns;

    for (size_t i = 0; i < probe->channels.count; i++)
        values[i] = metrics.parts[apu->parts[i]];
    return true;
}

void amd_apu_add(struct discovery *discovery, const struct drm_card *card,
                 const struct gpu_metrics *metrics) {
    // Only frequent readings can follow the memory's traffic through its wraps.
    struct apu *apu = alloc_zeroed(1, sizeof *apu);
    apu->last = gpu_metrics_parse("", 0);
    struct probe *probe = discovery_add_probe(
        discovery, (struct probe){scratch_format("%s-parts", card->name), 50 * MS, 50 * MS,
                                  .state = apu, .read = read_parts});
    const char *path = sysfs_path(card->device, "gpu_metrics");
    probe_open(probe, path);

    for (enum apu_part part = 0; part < APU_PARTS; part++) {
        if (isnan(metrics->parts[part]))
            continue;

        apu->parts[probe->channels.count] = part;
        struct channel *channel = probe_add_channel(
            probe, COLUMNS[part].device, COLUMNS[part].quantity, COLUMNS[part].component, path);
        channel->window_ns = ns_of(metrics->filter_s);
        channel->decays = true;
        if (part > APU_NPU_W)
            continue;

        // Together they still lack the rest of the chip, so they never stand in for it.
        channel_make_rail(channel);
        channel->within = string_copy(card->name);
        channel->on_request = channel->may_rest = true;
    }
}
