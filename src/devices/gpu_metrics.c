// Reads amdgpu's gpu_metrics.
#include "devices/gpu_metrics.h"

#include <math.h>
#include <stdint.h>

// Offsets in the kernel's struct gpu_metrics_v3_0. The last four are 32 bits wide, as is SOCKET_MW.
enum {
    FORMAT = 2,
    REVISION = 3,
    GPU_PCT = 42,
    NPU_COLUMNS_PCT = 46,
    CORES_PCT = 62,
    READ_MB_PER_S = 94,
    WRITE_MB_PER_S = 96,
    SOCKET_MW = 112,
    NPU_MW = 116,
    GPU_MW = 124,
    CARD_MW = 128,
    CORES_MW = 132,
    FILTER_US = 256,
};
enum { NPU_COLUMNS = 8, CORES = 16 };

// The most is a Strix Halo's, with its fastest memory.
static const double WRAP_BYTES_PER_S = 65536e6, MOST_BYTES_PER_S = 273e9;

// Little-endian. The driver leaves all ones in a field that the firmware does not fill.
static double field_at(const char *bytes, size_t offset, size_t size) {
    uint32_t value = 0;
    for (size_t i = 0; i < size; i++)
        value |= (uint32_t)(unsigned char)bytes[offset + i] << (8 * i);
    return value == UINT32_MAX >> (32 - 8 * size) ? NAN : (double)value;
}

struct loads {
    double sum_pct, count;
};

static struct loads loads_at(const char *bytes, size_t offset, size_t count) {
    struct loads loads = {0};
    for (size_t i = 0; i < count; i++) {
        double load_pct = field_at(bytes, offset + 2 * i, 2);
        if (!isnan(load_pct))
            loads = (struct loads){loads.sum_pct + load_pct, loads.count + 1};
    }
    return loads;
}

struct gpu_metrics gpu_metrics_parse(const char *bytes, size_t size) {
    if (size < FILTER_US + 4 || bytes[FORMAT] != 3 || bytes[REVISION] != 0)
        return (struct gpu_metrics){NAN, NAN, {NAN, NAN, NAN, NAN, NAN, NAN}};

    double power_mw = field_at(bytes, SOCKET_MW, 4) - fmax(0, field_at(bytes, CARD_MW, 4));
    double filter_us = field_at(bytes, FILTER_US, 4);
    struct loads npu = loads_at(bytes, NPU_COLUMNS_PCT, NPU_COLUMNS);
    double npu_pct = npu.count > 0 ? npu.sum_pct / npu.count : NAN;

    return (struct gpu_metrics){
        .power_w = power_mw >= 0 ? power_mw / 1e3 : NAN,
        .filter_s = filter_us > 0 ? filter_us / 1e6 : 1,
        .parts = {[APU_GPU_W] = field_at(bytes, GPU_MW, 4) / 1e3,
                  [APU_CORES_W] = field_at(bytes, CORES_MW, 4) / 1e3,
                  [APU_NPU_W] = field_at(bytes, NPU_MW, 2) / 1e3,
                  [APU_NPU_LOAD_PCT] = npu_pct <= 100 ? npu_pct : NAN,
                  [APU_READ_BYTES_PER_S] = field_at(bytes, READ_MB_PER_S, 2) * 1e6,
                  [APU_WRITE_BYTES_PER_S] = field_at(bytes, WRITE_MB_PER_S, 2) * 1e6},
        .is_quiet = field_at(bytes, GPU_PCT, 2) < 10 && !(npu_pct >= 10) &&
                    loads_at(bytes, CORES_PCT, CORES).sum_pct < 60};
}

// The filter lets a value move only so far in so long. Just one number of wraps fits that.
void gpu_metrics_unwrap(struct gpu_metrics *metrics, const struct gpu_metrics *before,
                        double elapsed_s) {
    double kept = exp(-elapsed_s / metrics->filter_s), reach = MOST_BYTES_PER_S * (1 - kept);
    for (size_t i = APU_READ_BYTES_PER_S; !metrics->is_quiet && i < APU_PARTS; i++) {
        double likeliest = before->parts[i] * kept + reach / 2;
        double wraps = round((likeliest - metrics->parts[i]) / WRAP_BYTES_PER_S);
        bool is_known = reach < 0.75 * WRAP_BYTES_PER_S && wraps >= 0;
        metrics->parts[i] += is_known ? wraps * WRAP_BYTES_PER_S : NAN;
    }
}
