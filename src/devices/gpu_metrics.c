// Reads the power from amdgpu's gpu_metrics.
#include "devices/gpu_metrics.h"

#include <math.h>
#include <stdint.h>

// Offsets in the kernel's struct gpu_metrics_v3_0.
enum { FORMAT = 2, REVISION = 3, SOCKET_MW = 112, CARD_MW = 128, FILTER_US = 256 };

// Little-endian. The driver leaves all ones in a field that the firmware does not fill.
static double field_at(const char *bytes, size_t offset) {
    uint32_t value = 0;
    for (size_t i = 0; i < 4; i++)
        value |= (uint32_t)(unsigned char)bytes[offset + i] << (8 * i);
    return value == UINT32_MAX ? NAN : (double)value;
}

struct gpu_metrics gpu_metrics_parse(const char *bytes, size_t size) {
    if (size < FILTER_US + 4 || bytes[FORMAT] != 3 || bytes[REVISION] != 0)
        return (struct gpu_metrics){NAN, NAN};

    double power_mw = field_at(bytes, SOCKET_MW) - fmax(0, field_at(bytes, CARD_MW));
    return (struct gpu_metrics){power_mw >= 0 ? power_mw / 1e3 : NAN,
                                field_at(bytes, FILTER_US) / 1e6};
}
