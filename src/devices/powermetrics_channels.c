// Describes powermetrics' quantities as channels.
#include "devices/powermetrics.h"

#include <math.h>
#include <stdlib.h>

static const struct channel CHANNELS[] = {
    [POWERMETRICS_CPU_W] = {"cpu.power_w", CHANNEL_MEAN, COMPONENT_CPU, .rail = "cpu"},
    [POWERMETRICS_GPU_W] = {"gpu.power_w", CHANNEL_MEAN, COMPONENT_GPU, .rail = "gpu",
                            .may_rest = true},
    [POWERMETRICS_ANE_W] = {"ane.power_w", CHANNEL_MEAN, COMPONENT_NPU, .rail = "ane",
                            .may_rest = true},
    [POWERMETRICS_DRAM_W] = {"dram.power_w", CHANNEL_MEAN, COMPONENT_DRAM, .rail = "dram"},
    [POWERMETRICS_INTEL_PACKAGE_W] = {"package.power_w", CHANNEL_MEAN, COMPONENT_CPU,
                                      .rail = "package"},
    [POWERMETRICS_INTEL_CLOCK_MHZ] = {"cpu.clock_mhz", CHANNEL_MEAN, COMPONENT_CPU},
    [POWERMETRICS_GPU_CLOCK_MHZ] = {"gpu.clock_mhz", CHANNEL_MEAN, COMPONENT_GPU},
    [POWERMETRICS_GPU_LOAD_PCT] = {"gpu.load_pct", CHANNEL_MEAN, COMPONENT_GPU},
    [POWERMETRICS_PRESSURE] = {"chip.thermal_pressure_mask", CHANNEL_MASK, .bits = "macos"},
};

static struct channel cluster_channel(const char *cluster) {
    char *device = string_slug(cluster, '-');
    struct channel channel = {string_format("%s.clock_mhz", device), CHANNEL_MEAN, COMPONENT_CPU};
    free(device);
    return channel;
}

void powermetrics_add_channels(const struct powermetrics_parser *parser, const char *origin,
                               struct channels *channels, struct powermetrics_columns *columns) {
    for (size_t i = 0; i < POWERMETRICS_QUANTITIES; i++) {
        if (!parser->has_seen[i])
            continue;
        struct channel channel =
            i < COUNT_OF(CHANNELS)
                ? channel_copy(&CHANNELS[i])
                : cluster_channel(parser->clusters[i - POWERMETRICS_CLUSTER_MHZ]);
        channel.origin = string_copy(origin);
        ARRAY_PUSH(channels, channel);
        columns->quantities[columns->count++] = (enum powermetrics_quantity)i;
    }
}

void powermetrics_fill_row(const struct powermetrics_columns *columns,
                           const struct powermetrics_block *block, double *values) {
    for (size_t i = 0; i < columns->count; i++)
        values[i] = block ? block->values[columns->quantities[i]] : NAN;
}
