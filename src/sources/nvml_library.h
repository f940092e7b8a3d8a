// The part of NVIDIA's management library that we use, declared from its public reference
// (https://docs.nvidia.com/deploy/nvml-api/), so that building needs no SDK.
#pragma once

#include <stdint.h>

#include "base/error.h"

enum {
    NVML_OK = 0,
    NVML_NOT_SUPPORTED = 3,
    NVML_NO_PERMISSION = 4,
    NVML_NOT_FOUND = 6,
    NVML_DRIVER_NOT_LOADED = 9,
    NVML_FUNCTION_NOT_FOUND = 13,
    NVML_VERSION_MISMATCH = 18,
};

enum {
    NVML_FIELD_POWER_CAP_NS = 74,
    NVML_FIELD_AVERAGE_MW = 185,
    NVML_FIELD_INSTANT_MW = 186,
    // The first of three: thermal slowdown, hardware thermal slowdown and power brake.
    NVML_FIELD_SLOWDOWN_NS = 269,
    NVML_FIELD_EARLY_SLOWDOWN_NS = 251,
    NVML_GPU_SCOPE = 0,
    NVML_MODULE_SCOPE = 1,
    NVML_AMPERE = 7,
    NVML_GRAPHICS_DOMAIN = 0,
    NVML_MEMORY_DOMAIN = 2,
};

typedef struct nvml_device *nvml_device;

struct nvml_field {
    unsigned id, scope;
    long long timestamp_us, latency_us;
    int type, status;
    union {
        double real;
        unsigned u32;
        unsigned long ulong;
        unsigned long long u64;
        long long i64;
        int i32;
        unsigned short u16;
    } value; // in the order of `type`
};

struct nvml_temperature {
    unsigned version;
    int sensor, celsius;
};

struct nvml_utilization {
    unsigned gpu_pct, memory_pct;
};

struct nvml_memory {
    unsigned long long total_bytes, free_bytes, used_bytes;
};

// Unlike the older one, its `used_bytes` leaves out what the driver reserves.
struct nvml_memory_v2 {
    unsigned version;
    unsigned long long total_bytes, reserved_bytes, free_bytes, used_bytes;
};

struct nvml_process_load {
    unsigned pid;
    unsigned long long timestamp_us;
    unsigned gpu_pct, memory_pct, encoder_pct, decoder_pct;
};

struct nvml_process {
    unsigned pid;
    unsigned long long used_bytes; // all ones where the driver does not know
    unsigned gpu_instance, compute_instance;
};

// A function that the library lacks is NULL.
struct nvml {
    int (*init)(void);
    int (*shutdown)(void);
    int (*count)(unsigned *count);
    int (*by_index)(unsigned index, nvml_device *device);
    int (*by_uuid)(const char *uuid, nvml_device *device);
    int (*driver_version)(char *text, unsigned size);
    int (*name)(nvml_device, char *text, unsigned size);
    int (*uuid)(nvml_device, char *text, unsigned size);
    int (*energy_mj)(nvml_device, unsigned long long *);
    int (*power_mw)(nvml_device, unsigned *);
    int (*power_limit_mw)(nvml_device, unsigned *);
    int (*fields)(nvml_device, int count, struct nvml_field *);
    int (*clock_mhz)(nvml_device, int domain, unsigned *);
    int (*temperature)(nvml_device, struct nvml_temperature *);
    int (*old_temperature)(nvml_device, int sensor, unsigned *);
    int (*fan_pct)(nvml_device, unsigned *);
    int (*utilization)(nvml_device, struct nvml_utilization *);
    int (*memory)(nvml_device, struct nvml_memory_v2 *);
    int (*old_memory)(nvml_device, struct nvml_memory *);
    int (*reasons)(nvml_device, unsigned long long *);
    int (*compute_processes)(nvml_device, unsigned *count, struct nvml_process *);
    int (*graphics_processes)(nvml_device, unsigned *count, struct nvml_process *);
    int (*process_loads)(nvml_device, struct nvml_process_load *, unsigned *count,
                         unsigned long long since_us);
    int (*architecture)(nvml_device, unsigned *);
    int (*compute_capability)(nvml_device, int *major, int *minor);
    int (*memory_bus_bits)(nvml_device, unsigned *);
    int (*most_mig_devices)(nvml_device, unsigned *count);
    int (*mig_device)(nvml_device, unsigned index, nvml_device *slice);
    // For the guardian alone.
    int (*max_clock_mhz)(nvml_device, int domain, unsigned *);
    int (*graphics_clocks)(nvml_device, unsigned memory_mhz, unsigned *count, unsigned *mhz);
    int (*lock_clocks)(nvml_device, unsigned min_mhz, unsigned max_mhz);
    int (*reset_clocks)(nvml_device);
};

// `path` may be NULL. The library stays loaded: a stuck thread may still be inside it.
bool nvml_load(const char *path, struct nvml *nvml, struct error *error);

enum nvml_metric {
    NVML_ENERGY,
    NVML_INSTANT_POWER,
    NVML_AVERAGE_POWER,
    NVML_POWER,        // one or the other, by model and driver
    NVML_MODULE_POWER, // of a Grace Hopper module: its GPU, its CPU and their memory
    NVML_MODULE_AVERAGE_POWER,
    NVML_CLOCK,
    NVML_MEMORY_CLOCK,
    NVML_TEMPERATURE,
    NVML_FAN,
    NVML_LOAD,
    NVML_MEMORY_USED,
    NVML_POWER_LIMIT,
    NVML_REASONS,
    NVML_POWER_CAP_TIME,
    NVML_THERMAL_TIME,
    NVML_HARDWARE_THERMAL_TIME,
    NVML_POWER_BRAKE_TIME,
    NVML_METRICS,
};

// Sets `value`, in the unit of the metric's channel, only when it returns NVML_OK.
int nvml_read(const struct nvml *nvml, nvml_device device, enum nvml_metric metric, double *value);
// Whether this GPU's NVML_POWER is a mean over a second.
bool nvml_averages_power(const struct nvml *nvml, nvml_device device);
