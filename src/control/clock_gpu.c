#include "control/clock_gpu.h"

#include <math.h>
#include <stdlib.h>

#include "base/stats.h"
#include "base/units.h"
#include "sources/nvml_library.h"

enum { MOST_CLOCKS = 512 };

static const struct nvml *start(const struct clock_settings *settings, struct error *error) {
    static struct nvml api;
    static bool is_started;
    if (!settings->nvml_path && *settings->sysroot)
        error_set(error, "under --sysroot, NVIDIA's library must be named with --nvml");
    else if (!is_started && nvml_load(settings->nvml_path, &api, error))
        is_started = api.init() == NVML_OK || FAIL(error, "NVIDIA's driver does not answer");
    if (is_started &&
        (!api.lock_clocks || !api.reset_clocks || !api.uuid || !api.by_uuid || !api.max_clock_mhz))
        error_set(error, "this NVIDIA driver cannot lock clocks");
    else if (is_started)
        return &api;
    return NULL;
}

static double nearest_mhz(const struct nvml *api, nvml_device device, double wanted_mhz) {
    unsigned top_mhz = 0, memory_mhz = 0, count = MOST_CLOCKS, clocks[MOST_CLOCKS];
    if (api->max_clock_mhz(device, NVML_GRAPHICS_DOMAIN, &top_mhz) != NVML_OK)
        return NAN;
    if (!api->graphics_clocks ||
        api->max_clock_mhz(device, NVML_MEMORY_DOMAIN, &memory_mhz) != NVML_OK ||
        api->graphics_clocks(device, memory_mhz, &count, clocks) != NVML_OK)
        count = 0;
    struct numbers table = {0};
    for (unsigned i = 0; i < count; i++)
        ARRAY_PUSH(&table, clocks[i]);
    double mhz = count ? numbers_nearest(&table, fmin(wanted_mhz, top_mhz))
                       : round(fmin(wanted_mhz, top_mhz));
    free(table.items);
    return mhz;
}

static bool plan_one(struct clock_settings *settings, const struct clock_wish *wish, unsigned index,
                     struct error *error) {
    const struct nvml *api = start(settings, error);
    nvml_device device;
    char uuid[96];
    if (!api)
        return false;
    if (api->by_index(index, &device) != NVML_OK || api->uuid(device, uuid, sizeof uuid) != NVML_OK)
        return FAIL(error, "there is no such NVIDIA GPU");
    double mhz = nearest_mhz(api, device, wish->hz / 1e6);
    if (!(mhz > 0))
        return FAIL(error, "its driver does not tell which clocks it has");
    ARRAY_PUSH(settings,
               (struct clock_setting){CLOCK_GPU, string_copy(wish->name), string_copy(uuid),
                                      .wanted = string_format("%.0f", mhz), .locked_mhz = mhz});
    clock_spec_note_snap(&settings->notes, wish->name, wish->hz, mhz);
    strings_add_owned(
        &settings->notes,
        string_format("%s ends with no lock at all, since an earlier one cannot be read back",
                      wish->name));
    return true;
}

bool clock_gpu_plan(struct clock_spec *spec, struct clock_settings *settings, struct error *error) {
    for (size_t i = 0; i < spec->count; i++) {
        struct clock_wish *wish = &spec->items[i];
        const char *number = string_after(wish->name, "gpu");
        double index;
        if (wish->is_used || !number || !parse_count(number, &index))
            continue;
        wish->is_used = true;
        if (!plan_one(settings, wish, (unsigned)fmin(index, 1e6), error))
            return FAIL(error, "%s: %s", wish->name, error->message);
    }
    return true;
}

static bool change(const struct clock_settings *settings, const struct clock_setting *gpu,
                   bool locks, struct error *error) {
    const struct nvml *api = start(settings, error);
    nvml_device device;
    if (!api)
        return false;
    int status = api->by_uuid(gpu->path, &device);
    unsigned mhz = (unsigned)gpu->locked_mhz;
    if (status == NVML_OK)
        status = locks ? api->lock_clocks(device, mhz, mhz) : api->reset_clocks(device);
    return status == NVML_OK ||
           FAIL(error, "%s (NVML error %d)",
                status == NVML_NO_PERMISSION   ? "it takes root; use sudo"
                : status == NVML_NOT_SUPPORTED ? "this GPU cannot lock its clocks"
                                               : "the driver refused",
                status);
}

bool clock_gpu_lock(const struct clock_settings *settings, const struct clock_setting *gpu,
                    struct error *error) {
    return change(settings, gpu, true, error);
}

bool clock_gpu_reset(const struct clock_settings *settings, const struct clock_setting *gpu,
                     struct error *error) {
    return change(settings, gpu, false, error);
}
