// A stand-in for NVIDIA's library, whose GPUs follow the simulated load. It steps every 100 ms and
// its average trails by a second, as the captured cards do. Variables change it:
//
//   NVML_GPUS       how many; each after the first idles at 20 W
//   NVML_INIT       what initialising returns
//   NVML_LACKS      queries that are not supported, among: energy fields power clock temperature
//                   load memory reasons lock bus
//   NVML_REASONS    the clock event bits, while the load is above 50 W
//   NVML_COUNTED    the share of the energy that the counter sees
//   NVML_SLOW_S     how long the temperature takes
//   NVML_CALLS      a file that gets a line for each initialising, lock and reset
//   NVML_PID_FILE   holds the id of a process with 3 GiB on each GPU
//   NVML_PID_GPU    the only GPU that this process is on
//   NVML_NAME, NVML_DRIVER, NVML_ARCHITECTURE, NVML_CAPABILITY (as 86)    what it says of itself
//   NVML_SLOWDOWN   the first field of the slowdown counters; other fields near it give nonsense
//   NVML_RESERVED   MiB of the used memory that are the driver's; else only version 1 is there
//   NVML_LOST_FILE  while it exists the GPUs are lost; they return in reverse order, reset
//
// It lacks the newer temperature call and the fan's, as old drivers do.
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

#include "load.h"
#include "sources/nvml_library.h"

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

enum { GPU_LOST = 15 };
static const double STEP_S = 0.1;

struct nvml_device {
    int number;
};

static struct nvml_device devices[] = {{0}, {1}, {2}};
static _Atomic double reloaded_s;

static double setting(const char *name, double usual) {
    const char *text = getenv(name);
    return text ? strtod(text, NULL) : usual;
}

static int status_of(const char *query) {
    const char *lost = getenv("NVML_LOST_FILE"), *lacks = getenv("NVML_LACKS");
    if (lost && access(lost, F_OK) == 0) {
        reloaded_s = last_step_s(STEP_S);
        return GPU_LOST;
    }
    return lacks && strstr(lacks, query) ? NVML_NOT_SUPPORTED : NVML_OK;
}

static struct load load_of(nvml_device device, double t_s) {
    return device->number == 0 ? load_at(t_s) : (struct load){20 + sin(t_s * 99) / 10, 20 * t_s};
}

static double average_w(nvml_device device) {
    double t_s = last_step_s(STEP_S);
    return load_of(device, t_s).joules - load_of(device, t_s - 1).joules;
}

static bool is_busy(nvml_device device) {
    return load_of(device, monotonic_s()).watts > 50;
}

static void note_call(const char *call, unsigned mhz) {
    const char *path = getenv("NVML_CALLS");
    FILE *calls = path ? fopen(path, "ae") : NULL;
    if (calls) {
        fprintf(calls, "%s %u\n", call, mhz);
        fclose(calls);
    }
}

int nvmlInit_v2(void) {
    note_call("init", 0);
    return (int)setting("NVML_INIT", NVML_OK);
}

int nvmlDeviceGetCount_v2(unsigned *count) {
    *count = (unsigned)setting("NVML_GPUS", 1);
    return NVML_OK;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, nvml_device *device) {
    *device = &devices[reloaded_s > 0 ? (unsigned)setting("NVML_GPUS", 1) - 1 - index : index];
    return status_of("handle");
}

int nvmlDeviceGetHandleByUUID(const char *uuid, nvml_device *device) {
    *device = &devices[uuid[strlen(uuid) - 1] - '0'];
    return status_of("handle");
}

int nvmlDeviceGetUUID(nvml_device device, char *text, unsigned size) {
    snprintf(text, size, "GPU-fake-%d", device->number);
    return NVML_OK;
}

static int copy_setting(const char *variable, char *text, unsigned size) {
    const char *value = getenv(variable);
    snprintf(text, size, "%s", value ? value : "");
    return value ? NVML_OK : NVML_NOT_SUPPORTED;
}

int nvmlDeviceGetName(nvml_device device, char *text, unsigned size) {
    return device ? copy_setting("NVML_NAME", text, size) : GPU_LOST;
}

int nvmlSystemGetDriverVersion(char *text, unsigned size) {
    return copy_setting("NVML_DRIVER", text, size);
}

int nvmlDeviceGetArchitecture(nvml_device device, unsigned *architecture) {
    *architecture = (unsigned)setting("NVML_ARCHITECTURE", 0);
    return device ? NVML_OK : GPU_LOST;
}

int nvmlDeviceGetCudaComputeCapability(nvml_device device, int *major, int *minor) {
    *major = (int)setting("NVML_CAPABILITY", 0) / 10;
    *minor = (int)setting("NVML_CAPABILITY", 0) % 10;
    return device ? NVML_OK : GPU_LOST;
}

int nvmlDeviceGetMemoryInfo_v2(nvml_device device, struct nvml_memory_v2 *memory) {
    if (!device || !getenv("NVML_RESERVED") || memory->version != (sizeof *memory | 2 << 24))
        return NVML_NOT_SUPPORTED;
    memory->used_bytes = (5ULL << 30) - ((unsigned long long)setting("NVML_RESERVED", 0) << 20);
    return NVML_OK;
}

int nvmlDeviceGetTotalEnergyConsumption(nvml_device device, unsigned long long *energy_mj) {
    double joules = load_of(device, last_step_s(STEP_S)).joules;
    joules += reloaded_s > 0 ? -load_of(device, reloaded_s).joules : 5000;
    *energy_mj = (unsigned long long)fmax(0, joules * 1e3 * setting("NVML_COUNTED", 1));
    return status_of("energy");
}

int nvmlDeviceGetPowerUsage(nvml_device device, unsigned *power_mw) {
    *power_mw = (unsigned)(average_w(device) * 1e3);
    return status_of("power");
}

int nvmlDeviceGetFieldValues(nvml_device device, int count, struct nvml_field *fields) {
    for (int i = 0; i < count; i++) {
        double watts =
            fields[i].id == 185 ? average_w(device) : load_of(device, last_step_s(STEP_S)).watts;
        fields[i].type = 1;
        fields[i].value.u32 = (unsigned)(watts * 1e3);
        fields[i].status =
            fields[i].id == 185 || fields[i].id == 186 ? NVML_OK : NVML_NOT_SUPPORTED;
        if (fields[i].scope == NVML_MODULE_SCOPE)
            fields[i].value.u32 += 100000;
        if (fields[i].id > 250 && getenv("NVML_SLOWDOWN")) {
            unsigned nth = fields[i].id - (unsigned)setting("NVML_SLOWDOWN", 0);
            fields[i].value.u32 = nth < 3 ? (nth + 1) * 1000000000 : 77;
            fields[i].status = NVML_OK;
        }
    }
    return status_of("fields");
}

int nvmlDeviceGetClockInfo(nvml_device device, int domain, unsigned *mhz) {
    *mhz = domain == 2 ? 10501 : is_busy(device) ? 2805 : 210;
    return status_of("clock");
}

int nvmlDeviceGetTemperature(nvml_device device, int sensor, unsigned *celsius) {
    sleep_s(setting("NVML_SLOW_S", 0));
    *celsius = 60 + (unsigned)(device->number + sensor);
    return status_of("temperature");
}

int nvmlDeviceGetUtilizationRates(nvml_device device, struct nvml_utilization *load) {
    *load = (struct nvml_utilization){is_busy(device) ? 99 : 1, 0};
    return status_of("load");
}

int nvmlDeviceGetMemoryInfo(nvml_device device, struct nvml_memory *memory) {
    *memory = (struct nvml_memory){16ULL << 30, 0, (5ULL << 30) + (unsigned)device->number};
    return status_of("memory");
}

int nvmlDeviceGetCurrentClocksThrottleReasons(nvml_device device, unsigned long long *reasons) {
    *reasons = is_busy(device) ? (unsigned long long)setting("NVML_REASONS", 0) : 1;
    return status_of("reasons");
}

static unsigned pid_on(nvml_device device) {
    char text[32] = "0";
    const char *path = getenv("NVML_PID_FILE");
    bool is_here = (int)setting("NVML_PID_GPU", device->number) == device->number;
    FILE *file = path && is_here ? fopen(path, "re") : NULL;
    if (file && !fgets(text, sizeof text, file))
        text[0] = '\0';
    if (file)
        fclose(file);
    return (unsigned)strtoul(text, NULL, 10);
}

int nvmlDeviceGetComputeRunningProcesses_v2(nvml_device device, unsigned *count,
                                            struct nvml_process *processes) {
    processes[0] = (struct nvml_process){1, 1ULL << 30};
    processes[1] = (struct nvml_process){pid_on(device), 3ULL << 30};
    *count = 2;
    return status_of("memory");
}

// With the longer record of the first 535 drivers.
int nvmlDeviceGetComputeRunningProcesses_v3(nvml_device device, unsigned *count, void *records) {
    struct {
        struct nvml_process process;
        unsigned long long protected_bytes;
    } *processes = records;
    processes[0].process = (struct nvml_process){1, 1ULL << 30};
    processes[0].protected_bytes = 0;
    processes[1].process = (struct nvml_process){pid_on(device), 3ULL << 30};
    *count = 2;
    return status_of("memory");
}

int nvmlDeviceGetProcessUtilization(nvml_device device, struct nvml_process_load *loads,
                                    unsigned *count, unsigned long long since_us) {
    loads[0] = (struct nvml_process_load){pid_on(device), since_us + 1, .gpu_pct = 40};
    *count = 1;
    return getenv("NVML_PID_GPU") ? NVML_OK : NVML_NOT_FOUND;
}

int nvmlDeviceGetMemoryBusWidth(nvml_device device, unsigned *bits) {
    *bits = 384;
    return device ? status_of("bus") : GPU_LOST;
}

int nvmlDeviceGetMaxClockInfo(nvml_device device, int domain, unsigned *mhz) {
    *mhz = domain == 2 ? 10501 : 3090;
    return device ? NVML_OK : GPU_LOST;
}

int nvmlDeviceGetSupportedGraphicsClocks(nvml_device device, unsigned memory_mhz, unsigned *count,
                                         unsigned *mhz) {
    *count = 0;
    for (unsigned clock = 3090; clock >= 210; clock -= 15)
        mhz[(*count)++] = clock;
    return device && memory_mhz == 10501 ? NVML_OK : NVML_NOT_SUPPORTED;
}

int nvmlDeviceSetGpuLockedClocks(nvml_device device, unsigned min_mhz, unsigned max_mhz) {
    if (status_of("lock") == NVML_OK && device && min_mhz == max_mhz)
        note_call("lock", max_mhz);
    return status_of("lock");
}

int nvmlDeviceResetGpuLockedClocks(nvml_device device) {
    note_call("reset", (unsigned)device->number);
    return NVML_OK;
}
