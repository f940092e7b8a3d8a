// The NVIDIA GPUs of a run: shared by their probes, started only once a GPU is awake, and found
// again by UUID after a driver reload.
#pragma once

#include <uv.h>

#include "sources/nvml_library.h"
#include "sources/source.h"

struct nvml_gpu {
    nvml_device handle; // NULL while it cannot be reached
    char uuid[96];
    int sleep_fd;
    int64_t retry_ns;
};

struct nvml_session {
    struct nvml api;
    size_t count, users;
    struct nvml_gpu *gpus;
    uv_mutex_t lock; // guards the handles and `is_started`
    bool is_started;
};

// NULL, with an absence or a refusal if one is due, when there is no GPU to read.
struct nvml_session *nvml_session_open(struct discovery *discovery);
bool nvml_session_is_asleep(const struct nvml_session *session, size_t index);
// NULL while the GPU sleeps or is lost.
nvml_device nvml_session_device(struct nvml_session *session, size_t index);
// Tells that the GPU answered nothing, so that its handle is looked up again.
void nvml_session_lost(struct nvml_session *session, size_t index);
void nvml_session_release(struct nvml_session *session);

// The state of each NVML probe. It reads `metrics` of one GPU, or the processes on all of them.
struct nvml_reader {
    struct nvml_session *session;
    size_t gpu, count;
    enum nvml_metric metrics[NVML_METRICS];
};

// Gives the probe its state, which keeps the session open.
struct probe *nvml_add_probe(struct discovery *discovery, struct nvml_session *session, size_t gpu,
                             struct probe probe);
// Adds the probe of what the subject's processes do on each GPU.
void nvml_add_processes(struct discovery *discovery, struct nvml_session *session);
