#include "sources/nvml_session.h"

#include <stdlib.h>

#include "base/units.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/system.h"
#include "sources/sysfs.h"

bool nvml_session_is_asleep(const struct nvml_session *session, size_t index) {
    return sysfs_is_asleep(session->gpus[index].sleep_fd);
}

// Indexes can change with a reload, so a GPU that we have seen is looked for by its UUID.
static nvml_device look_up(const struct nvml *api, struct nvml_gpu *gpu, size_t index) {
    nvml_device handle = NULL;
    char uuid[sizeof gpu->uuid] = "";
    if (*gpu->uuid && api->by_uuid)
        return api->by_uuid(gpu->uuid, &handle) == NVML_OK ? handle : NULL;
    if (api->by_index((unsigned)index, &handle) != NVML_OK)
        return NULL;
    if (api->uuid && api->uuid(handle, *gpu->uuid ? uuid : gpu->uuid, sizeof uuid) != NVML_OK)
        return *gpu->uuid ? NULL : handle;
    return !*uuid || string_equal(uuid, gpu->uuid) ? handle : NULL;
}

nvml_device nvml_session_device(struct nvml_session *session, size_t index) {
    struct nvml_gpu *gpu = &session->gpus[index];
    if (nvml_session_is_asleep(session, index))
        return NULL;
    uv_mutex_lock(&session->lock);
    if (!gpu->handle && os_now_ns() >= gpu->retry_ns) {
        gpu->retry_ns = os_now_ns() + 250 * MS;
        gpu->handle = session->is_started ? look_up(&session->api, gpu, index) : NULL;
        if (!gpu->handle && session->api.init() == NVML_OK) { // it may be called again and again
            session->is_started = true;
            gpu->handle = look_up(&session->api, gpu, index);
        }
    }
    nvml_device handle = gpu->handle;
    uv_mutex_unlock(&session->lock);
    return handle;
}

void nvml_session_lost(struct nvml_session *session, size_t index) {
    uv_mutex_lock(&session->lock);
    session->gpus[index].handle = NULL;
    uv_mutex_unlock(&session->lock);
}

void nvml_session_release(struct nvml_session *session) {
    if (--session->users > 0)
        return;
    if (session->is_started && session->api.shutdown)
        session->api.shutdown();
    for (size_t i = 0; i < session->count; i++)
        os_close(session->gpus[i].sleep_fd);
    uv_mutex_destroy(&session->lock);
    free(session->gpus);
    free(session);
}

static void set_count(struct nvml_session *session, size_t count,
                      const struct strings *bus_folders) {
    session->count = count;
    session->gpus = alloc_zeroed(count, sizeof *session->gpus);
    for (size_t i = 0; i < count; i++) // NVML counts in the order of the bus
        session->gpus[i].sleep_fd =
            count == bus_folders->count
                ? os_open_read(sysfs_path(bus_folders->items[i], "power/runtime_status").text)
                : -1;
}

static bool all_asleep(const struct strings *bus_folders) {
    for (size_t i = 0; i < bus_folders->count; i++)
        if (!string_starts(sysfs_read(bus_folders->items[i], "power/runtime_status").text,
                           "suspend"))
            return false;
    return bus_folders->count > 0;
}

// Starting NVML would wake a laptop's sleeping GPU, so then that waits until the command wakes it.
static int start(struct nvml_session *session, const struct strings *bus_folders) {
    unsigned count = (unsigned)bus_folders->count;
    int status = NVML_OK;
    if (!all_asleep(bus_folders)) {
        session->is_started = (status = session->api.init()) == NVML_OK;
        status = session->is_started ? session->api.count(&count) : status;
    }
    set_count(session, status == NVML_OK ? count : 0, bus_folders);
    return status;
}

static void explain_failure(struct discovery *discovery, int status, bool has_gpu) {
    char *reason = status == NVML_VERSION_MISMATCH
                       ? string_copy("NVIDIA's library and the loaded driver differ in version")
                   : status == NVML_DRIVER_NOT_LOADED ? string_copy("NVIDIA's driver is not loaded")
                   : status == NVML_OK
                       ? string_copy("NVIDIA's library lists no GPU")
                       : string_format("NVIDIA's library did not start (error %d)", status);
    discovery_add_absence(discovery, has_gpu ? COMPONENT_GPU : COMPONENT_NONE, "NVIDIA GPU", reason,
                          status == NVML_VERSION_MISMATCH ? "reboot" : OS_NVML_ADVICE);
    free(reason);
}

struct nvml_session *nvml_session_open(struct discovery *discovery) {
    const char *path = discovery->options.nvml_path;
    if (!path && *discovery->options.sysroot)
        return NULL;
    struct nvml_session *session = alloc_zeroed(1, sizeof *session);
    struct strings bus_folders = {0};
    struct error error;
    uv_mutex_init(&session->lock);
    session->users = 1;
    sysfs_list(sysfs_root(discovery, "/sys/bus/pci/drivers/nvidia").text, "0", &bus_folders);
    if (nvml_load(path, &session->api, &error)) {
        int status = start(session, &bus_folders);
        if (session->count == 0)
            explain_failure(discovery, status, bus_folders.count || (path && status != NVML_OK));
    } else if (path) {
        DISCOVERY_REFUSE(discovery, "--nvml: %s", error.message);
    } else {
        error_set(&error, "%s is not installed", OS_NVML_LIBRARY);
        discovery_add_absence(
            discovery, bus_folders.count ? COMPONENT_GPU : COMPONENT_NONE, "NVIDIA GPU",
            error.message,
            "if there is one, install NVIDIA's driver, or name the library with --nvml");
    }
    strings_free(&bus_folders);
    if (session->count)
        return session;
    nvml_session_release(session);
    return NULL;
}
