#include "sources/nvml_library.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "base/alloc.h"
#include "os/system.h"

#define AT(member) offsetof(struct nvml, member)

// The header hides these suffixes behind macros. The first that the library has is used.
static const struct {
    size_t offset;
    const char *names[2];
} SYMBOLS[] = {
    {AT(init), {"nvmlInit_v2", "nvmlInit"}},
    {AT(shutdown), {"nvmlShutdown"}},
    {AT(count), {"nvmlDeviceGetCount_v2", "nvmlDeviceGetCount"}},
    {AT(by_index), {"nvmlDeviceGetHandleByIndex_v2", "nvmlDeviceGetHandleByIndex"}},
    {AT(by_uuid), {"nvmlDeviceGetHandleByUUID"}},
    {AT(driver_version), {"nvmlSystemGetDriverVersion"}},
    {AT(name), {"nvmlDeviceGetName"}},
    {AT(uuid), {"nvmlDeviceGetUUID"}},
    {AT(energy_mj), {"nvmlDeviceGetTotalEnergyConsumption"}},
    {AT(power_mw), {"nvmlDeviceGetPowerUsage"}},
    {AT(power_limit_mw), {"nvmlDeviceGetEnforcedPowerLimit", "nvmlDeviceGetPowerManagementLimit"}},
    {AT(fields), {"nvmlDeviceGetFieldValues"}},
    {AT(clock_mhz), {"nvmlDeviceGetClockInfo"}},
    {AT(temperature), {"nvmlDeviceGetTemperatureV"}},
    {AT(old_temperature), {"nvmlDeviceGetTemperature"}},
    {AT(fan_pct), {"nvmlDeviceGetFanSpeed"}},
    {AT(utilization), {"nvmlDeviceGetUtilizationRates"}},
    {AT(memory), {"nvmlDeviceGetMemoryInfo_v2"}},
    {AT(old_memory), {"nvmlDeviceGetMemoryInfo"}},
    {AT(process_loads), {"nvmlDeviceGetProcessUtilization"}},
    {AT(architecture), {"nvmlDeviceGetArchitecture"}},
    {AT(compute_capability), {"nvmlDeviceGetCudaComputeCapability"}},
    {AT(memory_bus_bits), {"nvmlDeviceGetMemoryBusWidth"}},
    {AT(most_mig_devices), {"nvmlDeviceGetMaxMigDeviceCount"}},
    {AT(mig_device), {"nvmlDeviceGetMigDeviceHandleByIndex"}},
    {AT(reasons),
     {"nvmlDeviceGetCurrentClocksEventReasons", "nvmlDeviceGetCurrentClocksThrottleReasons"}},
    {AT(max_clock_mhz), {"nvmlDeviceGetMaxClockInfo"}},
    {AT(graphics_clocks), {"nvmlDeviceGetSupportedGraphicsClocks"}},
    {AT(lock_clocks), {"nvmlDeviceSetGpuLockedClocks"}},
    {AT(reset_clocks), {"nvmlDeviceResetGpuLockedClocks"}},
    // The record of _v2 has one size in every driver. That of _v3 was longer in the first 535s.
    {AT(compute_processes),
     {"nvmlDeviceGetComputeRunningProcesses_v2", "nvmlDeviceGetComputeRunningProcesses_v3"}},
    {AT(graphics_processes),
     {"nvmlDeviceGetGraphicsRunningProcesses_v2", "nvmlDeviceGetGraphicsRunningProcesses_v3"}},
};

bool nvml_load(const char *path, struct nvml *nvml, struct error *error) {
    uv_lib_t library;
    if (uv_dlopen(path ? path : OS_NVML_LIBRARY, &library) != 0) {
        error_set(error, "%s", uv_dlerror(&library));
        uv_dlclose(&library);
        return false;
    }

    for (size_t i = 0; i < COUNT_OF(SYMBOLS); i++) {
        void *address = NULL;
        for (size_t j = 0; j < 2 && SYMBOLS[i].names[j] && !address; j++)
            uv_dlsym(&library, SYMBOLS[i].names[j], &address);
        memcpy((char *)nvml + SYMBOLS[i].offset, &address, sizeof address);
    }

    library.handle = NULL; // so that this frees only libuv's last message
    uv_dlclose(&library);
    return (nvml->init && nvml->count && nvml->by_index) ||
           FAIL(error, "%s is not NVIDIA's management library", path ? path : OS_NVML_LIBRARY);
}

#define CALL(function, ...) ((function) ? (function)(__VA_ARGS__) : NVML_FUNCTION_NOT_FOUND)

static int deliver(int status, double reading, double *value) {
    if (status == NVML_OK)
        *value = reading;
    return status;
}

static int read_field(const struct nvml *nvml, nvml_device device, unsigned id, unsigned scope,
                      double scale, double *value) {
    struct nvml_field field = {.id = id, .scope = scope, .status = NVML_NOT_SUPPORTED};
    int status = CALL(nvml->fields, device, 1, &field);
    if (status != NVML_OK)
        return status;

    const double readings[] = {
        field.value.real,        field.value.u32,         (double)field.value.ulong,
        (double)field.value.u64, (double)field.value.i64, field.value.i32,
        field.value.u16};
    if ((size_t)field.type >= COUNT_OF(readings))
        return field.status == NVML_OK ? NVML_NOT_SUPPORTED : field.status;
    return deliver(field.status, readings[field.type] * scale, value);
}

static int read_u32(int (*function)(nvml_device, unsigned *), nvml_device device, double scale,
                    double *value) {
    unsigned reading = 0;
    int status = CALL(function, device, &reading);
    return deliver(status, reading * scale, value);
}

static int read_u64(int (*function)(nvml_device, unsigned long long *), nvml_device device,
                    double *value) {
    unsigned long long reading = 0;
    int status = CALL(function, device, &reading);
    return deliver(status, (double)reading, value);
}

static int read_selected(int (*function)(nvml_device, int, unsigned *), nvml_device device,
                         int which, double *value) {
    unsigned reading = 0;
    int status = CALL(function, device, which, &reading);
    return deliver(status, reading, value);
}

static int read_temperature(const struct nvml *nvml, nvml_device device, double *value) {
    struct nvml_temperature reading = {.version = sizeof reading | 1 << 24};
    int status = CALL(nvml->temperature, device, &reading);
    return status == NVML_OK ? deliver(status, reading.celsius, value)
                             : read_selected(nvml->old_temperature, device, 0, value);
}

static int read_load(const struct nvml *nvml, nvml_device device, double *value) {
    struct nvml_utilization reading = {0};
    int status = CALL(nvml->utilization, device, &reading);
    return deliver(status, reading.gpu_pct, value);
}

static int read_memory(const struct nvml *nvml, nvml_device device, double *value) {
    struct nvml_memory_v2 reading = {.version = sizeof reading | 2 << 24};
    if (CALL(nvml->memory, device, &reading) == NVML_OK)
        return deliver(NVML_OK, (double)reading.used_bytes, value);

    struct nvml_memory old = {0};
    int status = CALL(nvml->old_memory, device, &old);
    return deliver(status, (double)old.used_bytes, value);
}

// "580.65.06" on Linux, and "580.88" on Windows. Zeros where the library does not say.
struct driver_version {
    unsigned long major, minor;
    bool is_windows;
};

static struct driver_version driver_version(const struct nvml *nvml) {
    char text[96] = "", *end;
    CALL(nvml->driver_version, text, sizeof text);
    struct driver_version version = {.major = strtoul(text, &end, 10)};
    version.minor = *end == '.' ? strtoul(end + 1, &end, 10) : 0;
    version.is_windows = *end != '.';
    return version;
}

// These counters came with driver 575, and NVIDIA gave them other numbers after the first 580. The
// numbers that a driver does not use for them belong to other things.
static int read_slowdown(const struct nvml *nvml, nvml_device device, unsigned nth, double *value) {
    struct driver_version version = driver_version(nvml);
    if (version.major > 0 && version.major < 575)
        return NVML_NOT_SUPPORTED;

    bool is_first_580 = version.major == 580 && (version.is_windows || version.minor < 82);
    bool is_early = version.major > 0 && (version.major < 580 || is_first_580);
    unsigned first = is_early ? NVML_FIELD_EARLY_SLOWDOWN_NS : NVML_FIELD_SLOWDOWN_NS;
    return read_field(nvml, device, first + nth, NVML_GPU_SCOPE, 1e-9, value);
}

// From Ampere on, except for GA100, which is the only chip of capability 8.0. Logs of driver 530
// show no such mean.
bool nvml_averages_power(const struct nvml *nvml, nvml_device device) {
    unsigned architecture = 0;
    int major = 0, minor = 0;
    CALL(nvml->architecture, device, &architecture);
    CALL(nvml->compute_capability, device, &major, &minor);
    return architecture >= NVML_AMPERE && !(major == 8 && minor == 0) &&
           driver_version(nvml).major != 530;
}

int nvml_read(const struct nvml *nvml, nvml_device device, enum nvml_metric metric, double *value) {
    switch (metric) {
    case NVML_ENERGY:
        return read_u64(nvml->energy_mj, device, value);
    case NVML_INSTANT_POWER:
        return read_field(nvml, device, NVML_FIELD_INSTANT_MW, NVML_GPU_SCOPE, 1e-3, value);
    case NVML_AVERAGE_POWER:
        return read_field(nvml, device, NVML_FIELD_AVERAGE_MW, NVML_GPU_SCOPE, 1e-3, value);
    case NVML_POWER:
        return read_u32(nvml->power_mw, device, 1e-3, value);

    case NVML_MODULE_POWER:
        return read_field(nvml, device, NVML_FIELD_INSTANT_MW, NVML_MODULE_SCOPE, 1e-3, value);
    case NVML_MODULE_AVERAGE_POWER:
        return read_field(nvml, device, NVML_FIELD_AVERAGE_MW, NVML_MODULE_SCOPE, 1e-3, value);

    case NVML_CLOCK:
        return read_selected(nvml->clock_mhz, device, NVML_GRAPHICS_DOMAIN, value);
    case NVML_MEMORY_CLOCK:
        return read_selected(nvml->clock_mhz, device, NVML_MEMORY_DOMAIN, value);
    case NVML_TEMPERATURE:
        return read_temperature(nvml, device, value);
    case NVML_FAN:
        return read_u32(nvml->fan_pct, device, 1, value);

    case NVML_LOAD:
        return read_load(nvml, device, value);
    case NVML_MEMORY_USED:
        return read_memory(nvml, device, value);
    case NVML_POWER_LIMIT:
        return read_u32(nvml->power_limit_mw, device, 1e-3, value);

    case NVML_REASONS:
        return read_u64(nvml->reasons, device, value);
    case NVML_POWER_CAP_TIME:
        return read_field(nvml, device, NVML_FIELD_POWER_CAP_NS, NVML_GPU_SCOPE, 1e-9, value);

    case NVML_THERMAL_TIME:
        return read_slowdown(nvml, device, 0, value);
    case NVML_HARDWARE_THERMAL_TIME:
        return read_slowdown(nvml, device, 1, value);
    case NVML_POWER_BRAKE_TIME:
        return read_slowdown(nvml, device, 2, value);
    default:
        return NVML_NOT_SUPPORTED;
    }
}
