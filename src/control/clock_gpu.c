// Locks and unlocks the clocks of NVIDIA GPUs.
#include <math.h>

#include "base/stats.h"
#include "base/units.h"
#include "control/clock_lock.h"
#include "sources/nvml_library.h"

enum { MOST_CLOCKS = 512 };

static const struct nvml *start(const struct clock_settings *settings, struct error *error) {
    static struct nvml api;
    static bool is_started;
    if (!settings->nvml_path && *settings->sysroot)
        error_set(error, "under --sysroot, NVIDIA's library must be named with --nvml");
    else if (!is_started && nvml_load(settings->nvml_path, &api, error))
        is_started = api.init() == NVML_OK || FAIL(error, "NVIDIA's driver does not answer");
    if (!is_started)
        return NULL;

    if (api.lock_clocks && api.reset_clocks && api.uuid && api.by_uuid && api.max_clock_mhz)
        return &api;
    error_set(error, "this NVIDIA driver cannot lock clocks");
    return NULL;
}

static double nearest_mhz(const struct nvml *api, nvml_device device, double wanted_mhz) {
    unsigned top_mhz = 0, memory_mhz = 0, count = MOST_CLOCKS, clocks[MOST_CLOCKS];
    if (api->max_clock_mhz(device, NVML_GRAPHICS_DOMAIN, &top_mhz) != NVML_OK)
        return NAN;

    wanted_mhz = fmin(wanted_mhz, top_mhz);
    if (!api->graphics_clocks ||
        api->max_clock_mhz(device, NVML_MEMORY_DOMAIN, &memory_mhz) != NVML_OK ||
        api->graphics_clocks(device, memory_mhz, &count, clocks) != NVML_OK || count == 0)
        return round(wanted_mhz);

    double steps[MOST_CLOCKS];
    for (unsigned i = 0; i < count; i++)
        steps[i] = clocks[i];
    return numbers_nearest(&(struct numbers){steps, count}, wanted_mhz);
}

static bool plan_one(struct clock_settings *settings, const struct clock_target *target,
                     unsigned index, struct error *error) {
    const struct nvml *api = start(settings, error);
    nvml_device device;
    char uuid[96];
    if (!api)
        return false;
    if (api->by_index(index, &device) != NVML_OK || api->uuid(device, uuid, sizeof uuid) != NVML_OK)
        return FAIL(error, "there is no such NVIDIA GPU");

    double mhz = nearest_mhz(api, device, target->hz / 1e6);
    if (!(mhz > 0))
        return FAIL(error, "its driver does not tell which clocks it has");

    ARRAY_PUSH(settings,
               (struct clock_setting){CLOCK_GPU, string_copy(target->name), string_copy(uuid),
                                      .wanted = string_format("%.0f", mhz), .locked_mhz = mhz});
    clock_spec_note_snap(&settings->notes, target->name, target->hz, mhz);
    strings_add_owned(&settings->notes,
                      string_format("%s will end with no lock at all, because its driver cannot "
                                    "tell whether it had one before",
                                    target->name));
    return true;
}

bool clock_gpu_plan(struct clock_spec *spec, struct clock_settings *settings, struct error *error) {
    for (size_t i = 0; i < spec->count; i++) {
        struct clock_target *target = &spec->items[i];
        const char *number = string_after(target->name, "gpu");
        double index;
        if (target->is_used || !number || !parse_count(number, &index))
            continue;
        target->is_used = true;
        if (!plan_one(settings, target, (unsigned)fmin(index, 1e6), error))
            return FAIL(error, "%s: %s", target->name, error->message);
    }
    return true;
}

bool clock_gpu_set_locked(const struct clock_settings *settings, const struct clock_setting *gpu,
                          bool is_locked, struct error *error) {
    const struct nvml *api = start(settings, error);
    nvml_device device;
    if (!api)
        return false;
    int status = api->by_uuid(gpu->path, &device);
    unsigned mhz = (unsigned)gpu->locked_mhz;
    if (status == NVML_OK)
        status = is_locked ? api->lock_clocks(device, mhz, mhz) : api->reset_clocks(device);

    const char *cause = "the driver refused";
    if (status == NVML_NO_PERMISSION)
        cause = "only root may change its clocks, so use sudo";
    else if (status == NVML_NOT_SUPPORTED)
        cause = "this GPU cannot lock its clocks";
    return status == NVML_OK || FAIL(error, "%s (NVML error %d)", cause, status);
}
