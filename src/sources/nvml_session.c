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

static void close_reader(struct probe *probe) {
    nvml_session_release(((struct nvml_reader *)probe->state)->session);
}

struct probe *nvml_add_probe(struct discovery *discovery, struct nvml_session *session, size_t gpu,
                             struct probe probe) {
    struct nvml_reader *reader = probe.state = alloc_bytes(sizeof *reader);
    *reader = (struct nvml_reader){session, gpu};
    session->users++;
    probe.close = close_reader;
    return discovery_add_probe(discovery, probe);
}

// Starting NVML would wake a laptop's sleeping GPU, so then that waits until the command wakes it.
static int start(struct nvml_session *session, char **bus_folders) {
    unsigned on_bus = 0, asleep = 0;
    for (; bus_folders[on_bus]; on_bus++)
        asleep += string_starts(sysfs_read(bus_folders[on_bus], "power/runtime_status"), "suspend");

    unsigned count = on_bus;
    if (on_bus == 0 || asleep < on_bus) {
        int status = session->api.init();
        session->is_started = status == NVML_OK;
        if (!session->is_started || (status = session->api.count(&count)) != NVML_OK)
            return status;
    }

    session->count = count;
    session->gpus = alloc_zeroed(count, sizeof *session->gpus);
    for (size_t i = 0; i < count; i++) { // NVML counts in the order of the bus
        const char *folder = count == on_bus ? bus_folders[i] : "";
        session->gpus[i].sleep_fd = os_open_read(sysfs_path(folder, "power/runtime_status"));
    }
    return NVML_OK;
}

static const char *explain(int status) {
    if (status == NVML_VERSION_MISMATCH)
        return "NVIDIA's library and the loaded driver differ in version";
    if (status == NVML_DRIVER_NOT_LOADED)
        return "NVIDIA's driver is not loaded";
    if (status == NVML_OK)
        return "NVIDIA's library lists no GPU";
    return scratch_format("NVIDIA's library did not start (error %d)", status);
}

static void add_absence(struct discovery *discovery, bool has_gpu, const char *reason,
                        const char *fix) {
    discovery_add_absence(discovery, has_gpu ? COMPONENT_GPU : COMPONENT_NONE, "NVIDIA GPU", reason,
                          fix);
}

struct nvml_session *nvml_session_open(struct discovery *discovery) {
    const char *path = discovery->options.nvml_path;
    if (!path && *discovery->options.sysroot)
        return NULL;

    struct nvml_session *session = alloc_zeroed(1, sizeof *session);
    uv_mutex_init(&session->lock);
    session->users = 1;

    char **bus_folders = sysfs_find(discovery, "/sys/bus/pci/drivers/nvidia", "0");
    struct error error;

    if (nvml_load(path, &session->api, &error)) {
        int status = start(session, bus_folders);
        if (session->count)
            return session;
        add_absence(discovery, *bus_folders || (path && status != NVML_OK), explain(status),
                    status == NVML_VERSION_MISMATCH ? "reboot" : OS_NVML_ADVICE);
    } else if (path) {
        error_set(&discovery->refusal, "--nvml: %s", error.message);
    } else {
        add_absence(discovery, *bus_folders, scratch_format("%s is not installed", OS_NVML_LIBRARY),
                    "if there is one, install NVIDIA's driver, or name the library with --nvml");
    }

    nvml_session_release(session);
    return NULL;
}
