// NVIDIA GPUs. Each has a probe for its energy, so that no other query can delay that, and one for
// the rest.
#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "sources/nvml_session.h"

static const struct {
    const char *quantity;
    enum channel_kind kind;
} METRICS[NVML_METRICS] = {
    [NVML_ENERGY] = {"energy_mj", CHANNEL_COUNTER},
    [NVML_INSTANT_POWER] = {"power_w"},
    [NVML_AVERAGE_POWER] = {"average_power_w"},
    [NVML_POWER] = {"power_w"},
    [NVML_MODULE_POWER] = {"power_w"},
    [NVML_MODULE_AVERAGE_POWER] = {"average_power_w"},
    [NVML_CLOCK] = {"clock_mhz"},
    [NVML_MEMORY_CLOCK] = {"memory_clock_mhz"},
    [NVML_TEMPERATURE] = {"temperature_c"},
    [NVML_FAN] = {"fan_pct"},
    [NVML_LOAD] = {"load_pct"},
    [NVML_MEMORY_USED] = {"memory_used_bytes"},
    [NVML_POWER_LIMIT] = {"power_limit_w"},
    [NVML_REASONS] = {"throttle_mask", CHANNEL_MASK},
    [NVML_POWER_CAP_TIME] = {"power_cap_s", CHANNEL_COUNTER},
    [NVML_THERMAL_TIME] = {"thermal_slowdown_s", CHANNEL_COUNTER},
    [NVML_HARDWARE_THERMAL_TIME] = {"hardware_thermal_slowdown_s", CHANNEL_COUNTER},
    [NVML_POWER_BRAKE_TIME] = {"power_brake_s", CHANNEL_COUNTER},
};

static bool read_metrics(struct probe *probe, double *values) {
    const struct nvml_reader *reader = probe->state;
    nvml_device device = nvml_session_device(reader->session, reader->gpu);
    bool has_answered = false;
    for (size_t i = 0; device && i < reader->count; i++) {
        int status = nvml_read(&reader->session->api, device, reader->metrics[i], &values[i]);
        has_answered |= status == NVML_OK || status == NVML_NOT_SUPPORTED;
    }
    if (device && !has_answered)
        nvml_session_lost(reader->session, reader->gpu);

    if (probe->channels.count > reader->count) // the last one tells whether it is awake
        values[reader->count] = device || !nvml_session_is_asleep(reader->session, reader->gpu);
    return true;
}

// A sleeping GPU cannot be asked what it supports, so it gets every column.
static bool add_metric(struct probe *probe, const char *name, enum nvml_metric metric) {
    struct nvml_reader *reader = probe->state;
    nvml_device device = nvml_session_device(reader->session, reader->gpu);
    double value;
    if (device ? nvml_read(&reader->session->api, device, metric, &value) != NVML_OK
               : !nvml_session_is_asleep(reader->session, reader->gpu))
        return false;
    reader->metrics[reader->count++] = metric;

    bool is_module = metric == NVML_MODULE_POWER || metric == NVML_MODULE_AVERAGE_POWER;
    bool is_averaged =
        metric == NVML_AVERAGE_POWER || metric == NVML_MODULE_AVERAGE_POWER ||
        (metric == NVML_POWER && device && nvml_averages_power(&reader->session->api, device));

    struct channel *channel = probe_add_channel(
        probe, name, METRICS[metric].quantity, is_module ? COMPONENT_BOARD : COMPONENT_GPU, "NVML");
    channel->kind = METRICS[metric].kind;
    channel->rail = metric < NVML_CLOCK ? string_copy(name) : NULL;
    channel->window_ns = is_averaged ? SECOND : 0;
    channel->bits = metric == NVML_REASONS ? string_copy("nvidia") : NULL;
    return true;
}

static void add_sleep(struct probe *probe) {
    struct nvml_reader *reader = probe->state;
    if (reader->count && reader->session->gpus[reader->gpu].sleep_fd >= 0)
        probe_add_channel(probe, probe->name, QUANTITY_AWAKE, COMPONENT_NONE,
                          "power/runtime_status");
}

// CUDA_VISIBLE_DEVICES names a slice of a GPU by a UUID of its own.
static void describe_mig(struct discovery *discovery, const struct nvml *api, nvml_device device,
                         const char *name) {
    unsigned most = 0;
    if (!device || !api->most_mig_devices || !api->mig_device || !api->uuid ||
        api->most_mig_devices(device, &most) != NVML_OK)
        return;

    struct text uuids = {0};
    for (unsigned i = 0; i < most; i++) {
        nvml_device slice;
        char uuid[96];
        if (api->mig_device(device, i, &slice) == NVML_OK &&
            api->uuid(slice, uuid, sizeof uuid) == NVML_OK)
            text_add_item(&uuids, ",", uuid);
    }

    if (uuids.length)
        discovery_describe(discovery, name, "mig_uuids", uuids.data);
    free(uuids.data);
}

// A GH200 is a GPU and a CPU on one module. The GPUs of later modules share theirs, so that it
// would be summed twice.
static void add_module(struct discovery *discovery, struct probe *energy, struct probe *rest,
                       const char *name) {
    const char *model = json_text_at(json_object_get(discovery->devices, name), "model");
    if (!model || !strstr(model, "GH200"))
        return;

    const char *module = scratch_format("%s-module", name);
    size_t own_count = rest->channels.count;
    if (add_metric(rest, module, NVML_MODULE_POWER) ||
        add_metric(rest, module, NVML_MODULE_AVERAGE_POWER)) {
        for (size_t i = 0; i < energy->channels.count; i++)
            energy->channels.items[i].within = string_copy(module);
        for (size_t i = 0; i < own_count; i++)
            rest->channels.items[i].within = string_copy(module);
    }
}

static void describe_gpu(struct discovery *discovery, struct nvml_session *session, size_t gpu,
                         const char *name) {
    nvml_device device = nvml_session_device(session, gpu);
    char model[96] = "", driver[96] = "";
    if (device && session->api.name)
        session->api.name(device, model, sizeof model);
    if (device && session->api.driver_version)
        session->api.driver_version(driver, sizeof driver);

    discovery_describe(discovery, name, "model", model);
    discovery_describe(discovery, name, "uuid", session->gpus[gpu].uuid);
    discovery_describe(discovery, name, "driver", driver);
    describe_mig(discovery, &session->api, device, name);

    unsigned bits = 0;
    if (device && session->api.memory_bus_bits)
        session->api.memory_bus_bits(device, &bits);
    if (bits)
        json_put_number(json_object_get(discovery->devices, name), "memory_bus_bits", bits);
}

static void add_gpu(struct discovery *discovery, struct nvml_session *session, size_t gpu) {
    const char *name = scratch_format("gpu%zu", gpu),
               *energy_name = scratch_format("%s-energy", name);
    struct probe *energy =
        nvml_add_probe(discovery, session, gpu,
                       (struct probe){energy_name, .reads_at_edges = true, .read = read_metrics});
    struct probe *rest =
        nvml_add_probe(discovery, session, gpu, (struct probe){name, .read = read_metrics});
    describe_gpu(discovery, session, gpu, name);

    add_metric(energy, name, NVML_ENERGY);
    if (!add_metric(rest, name, NVML_INSTANT_POWER))
        add_metric(rest, name, NVML_POWER);
    add_metric(rest, name, NVML_AVERAGE_POWER);
    add_module(discovery, energy, rest, name);

    // A Jetson lists its GPU here and answers nothing, but its rails have it covered.
    if (!discovery_find_rail(discovery, name))
        discovery_add_absence(
            discovery,
            json_object_get(discovery->devices, "jetson") ? COMPONENT_NONE : COMPONENT_GPU, name,
            "NVIDIA's driver gives no power reading for it", "measure at the wall with --meter");

    for (enum nvml_metric metric = NVML_CLOCK; metric < NVML_METRICS; metric++)
        add_metric(rest, name, metric);
    add_sleep(energy);
    add_sleep(rest);
}

static void discover(struct discovery *discovery) {
    struct nvml_session *session = nvml_session_open(discovery);
    if (!session)
        return;
    for (size_t gpu = 0; gpu < session->count; gpu++)
        add_gpu(discovery, session, gpu);
    if (discovery->options.subject)
        nvml_add_processes(discovery, session);
    nvml_session_release(session);
}

const struct source source_nvml = {"nvml", SOURCE_DEVICE, discover};
