// The binary table that amdgpu shows as gpu_metrics. Only version 3.0 is read, that of Strix Point
// and Strix Halo: the units of the earlier ones differ with the firmware.
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { GPU_METRICS_BYTES = 264 };

enum apu_part {
    APU_GPU_W,
    APU_CORES_W,
    APU_NPU_W,
    APU_NPU_LOAD_PCT,
    APU_READ_BYTES_PER_S, // of the memory. These two wrap at 65.5 GB/s
    APU_WRITE_BYTES_PER_S,
    APU_PARTS,
};

// NaN where the table does not say.
struct gpu_metrics {
    double power_w;  // of the whole processor, without a graphics card that shares its budget
    double filter_s; // the time constant of the filter that all the values have passed
    double parts[APU_PARTS];
    bool is_quiet; // too little is at work for the memory's traffic to have wrapped
};

struct gpu_metrics gpu_metrics_parse(const char *bytes, size_t size);
// Adds the wraps to the memory's traffic, or makes it NaN where their number cannot be known.
// `before` is an earlier result.
void gpu_metrics_unwrap(struct gpu_metrics *metrics, const struct gpu_metrics *before,
                        double elapsed_s);
