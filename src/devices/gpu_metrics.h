// The binary table that amdgpu shows as gpu_metrics. Only version 3.0 is read, that of Strix Point
// and Strix Halo: the units of the earlier ones differ with the firmware.
#pragma once

#include <stddef.h>

enum { GPU_METRICS_BYTES = 264 };

// NaN where the table does not say.
struct gpu_metrics {
    double power_w;  // of the whole processor, without a graphics card that shares its budget
    double filter_s; // the time constant of the filter that the power has passed
};

struct gpu_metrics gpu_metrics_parse(const char *bytes, size_t size);
