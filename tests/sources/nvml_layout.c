// Compiled only by .ci/nvml-header, which fetches NVIDIA's header.
#include <nvml.h>
#include <stddef.h>

#include "sources/nvml_library.h"

#define SAME(ours, theirs) _Static_assert((long)(ours) == (long)(theirs), #ours)
#define SAME_PLACE(ours, member, theirs, their_member)                                             \
    SAME(offsetof(struct ours, member), offsetof(theirs, their_member))

SAME(sizeof(struct nvml_field), sizeof(nvmlFieldValue_t));
SAME_PLACE(nvml_field, type, nvmlFieldValue_t, valueType);
SAME_PLACE(nvml_field, status, nvmlFieldValue_t, nvmlReturn);
SAME_PLACE(nvml_field, value, nvmlFieldValue_t, value);
SAME(sizeof(struct nvml_temperature) | 1 << 24, nvmlTemperature_v1);
SAME_PLACE(nvml_temperature, celsius, nvmlTemperature_t, temperature);
SAME(sizeof(struct nvml_utilization), sizeof(nvmlUtilization_t));
SAME(sizeof(struct nvml_memory), sizeof(nvmlMemory_t));
SAME_PLACE(nvml_memory, used_bytes, nvmlMemory_t, used);
SAME(sizeof(struct nvml_memory_v2) | 2 << 24, nvmlMemory_v2);
SAME_PLACE(nvml_memory_v2, used_bytes, nvmlMemory_v2_t, used);
SAME(sizeof(struct nvml_process_load), sizeof(nvmlProcessUtilizationSample_t));
SAME_PLACE(nvml_process_load, gpu_pct, nvmlProcessUtilizationSample_t, smUtil);
SAME(sizeof(struct nvml_process), sizeof(nvmlProcessInfo_v2_t));
SAME_PLACE(nvml_process, used_bytes, nvmlProcessInfo_v2_t, usedGpuMemory);

SAME(NVML_NOT_SUPPORTED, NVML_ERROR_NOT_SUPPORTED);
SAME(NVML_NO_PERMISSION, NVML_ERROR_NO_PERMISSION);
SAME(NVML_NOT_FOUND, NVML_ERROR_NOT_FOUND);
SAME(NVML_DRIVER_NOT_LOADED, NVML_ERROR_DRIVER_NOT_LOADED);
SAME(NVML_VERSION_MISMATCH, NVML_ERROR_LIB_RM_VERSION_MISMATCH);
SAME(NVML_FIELD_POWER_CAP_NS, NVML_FI_DEV_CLOCKS_EVENT_REASON_SW_POWER_CAP);
SAME(NVML_FIELD_AVERAGE_MW, NVML_FI_DEV_POWER_AVERAGE);
SAME(NVML_FIELD_INSTANT_MW, NVML_FI_DEV_POWER_INSTANT);
SAME(NVML_FIELD_SLOWDOWN_NS, NVML_FI_DEV_CLOCKS_EVENT_REASON_SW_THERM_SLOWDOWN);
SAME(NVML_FIELD_SLOWDOWN_NS + 1, NVML_FI_DEV_CLOCKS_EVENT_REASON_HW_THERM_SLOWDOWN);
SAME(NVML_FIELD_SLOWDOWN_NS + 2, NVML_FI_DEV_CLOCKS_EVENT_REASON_HW_POWER_BRAKE_SLOWDOWN);
SAME(NVML_GPU_SCOPE, NVML_POWER_SCOPE_GPU);
SAME(NVML_MODULE_SCOPE, NVML_POWER_SCOPE_MODULE);
SAME(NVML_AMPERE, NVML_DEVICE_ARCH_AMPERE);
SAME(NVML_GRAPHICS_DOMAIN, NVML_CLOCK_GRAPHICS);
SAME(NVML_MEMORY_DOMAIN, NVML_CLOCK_MEM);
