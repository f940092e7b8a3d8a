// What the subject's processes do on each NVIDIA GPU.
#include <math.h>
#include <stdlib.h>

#include "base/units.h"
#include "os/clock.h"
#include "os/process.h"
#include "sources/nvml_session.h"
#include "subject/subject.h"

enum { MOST_PROCESSES = 256 };

// The columns of each GPU, which follow the one for the memory on all of them.
enum { ALL_PROCESSES, OUR_PROCESSES, OUR_LOAD, COLUMNS };

static bool is_ours(const struct probe *probe, unsigned pid) {
    return subject_contains(probe->discovery->options.subject, (int)pid);
}

// A process that both computes and draws is in both lists, with the same memory. The memory stays
// unknown without a match: in a container the driver reports the host's process ids.
static void read_processes(const struct probe *probe, const struct nvml *api, nvml_device device,
                           double *columns, double *our_bytes) {
    struct nvml_process processes[2 * MOST_PROCESSES];
    unsigned computing = MOST_PROCESSES, drawing = MOST_PROCESSES;
    if (api->compute_processes && api->compute_processes(device, &computing, processes) == NVML_OK)
        columns[ALL_PROCESSES] = columns[OUR_PROCESSES] = 0;
    else
        computing = 0;
    if (!api->graphics_processes ||
        api->graphics_processes(device, &drawing, processes + computing) != NVML_OK)
        drawing = 0;

    for (unsigned i = 0; i < computing + drawing; i++) {
        bool is_repeated = false;
        for (unsigned j = 0; j < i; j++)
            is_repeated |= processes[j].pid == processes[i].pid;
        columns[ALL_PROCESSES] += !is_repeated;
        if (is_repeated || !is_ours(probe, processes[i].pid))
            continue;
        columns[OUR_PROCESSES]++;
        if (processes[i].used_bytes != ~0ULL)
            *our_bytes = fmax(0, *our_bytes) + (double)processes[i].used_bytes;
    }
}

// The highest load of one of our processes in the last second. The driver lists only active ones.
static double read_our_load_pct(const struct probe *probe, const struct nvml *api,
                                nvml_device device) {
    struct nvml_process_load loads[MOST_PROCESSES] = {0};
    unsigned count = MOST_PROCESSES;
    if (!api->process_loads)
        return NAN;

    int64_t since_us = (os_wall_ns() - SECOND) / US;
    int status = api->process_loads(device, loads, &count, (unsigned long long)since_us);
    if (status != NVML_OK)
        return status == NVML_NOT_FOUND ? 0 : NAN;

    double load_pct = 0;
    for (unsigned i = 0; i < count && i < MOST_PROCESSES; i++)
        if (loads[i].gpu_pct <= 100 && is_ours(probe, loads[i].pid))
            load_pct = fmax(load_pct, loads[i].gpu_pct);
    return load_pct;
}

static bool read_gpus(struct probe *probe, double *values) {
    struct nvml_session *session = ((struct nvml_reader *)probe->state)->session;
    for (size_t gpu = 0; gpu < session->count; gpu++) {
        nvml_device device = nvml_session_device(session, gpu);
        if (!device)
            continue;

        double *columns = &values[1 + gpu * COLUMNS];
        read_processes(probe, &session->api, device, columns, &values[0]);
        if (columns[OUR_PROCESSES] > 0)
            columns[OUR_LOAD] = read_our_load_pct(probe, &session->api, device);
    }
    return true;
}

static void take_snapshot(struct probe *probe, const char *moment, struct snapshots *snapshots) {
    const struct nvml_session *session = ((struct nvml_reader *)probe->state)->session;
    for (size_t gpu = 0; gpu < session->count; gpu++)
        if (nvml_session_is_asleep(session, gpu))
            return;

    const struct strings arguments = {(char *[]){"nvidia-smi", "-q", NULL}, 2};
    struct text output = {0};
    if (os_capture(&arguments, NULL, 15 * SECOND, &output) >= 0)
        *snapshots_add(snapshots, string_format("nvidia-smi-%s.txt", moment)) = output;
    else
        free(output.data);
}

void nvml_add_processes(struct discovery *discovery, struct nvml_session *session) {
    struct probe *probe = nvml_add_probe(
        discovery, session, 0,
        (struct probe){"gpu-memory", .shortest_period_ns = 100 * MS, .rest_factor = 100,
                       .read = read_gpus, .snapshot = take_snapshot});

    probe_add_channel(probe, "process", "gpu_memory_bytes", COMPONENT_NONE, "NVML");
    for (size_t gpu = 0; gpu < session->count; gpu++) {
        const char *name = scratch_format("gpu%zu", gpu);
        probe_add_channel(probe, name, "processes", COMPONENT_NONE, "NVML");
        probe_add_channel(probe, "process", scratch_format("%s_processes", name), COMPONENT_NONE,
                          "NVML");
        probe_add_channel(probe, "process", scratch_format("%s_share_pct", name), COMPONENT_NONE,
                          "NVML");
    }
}
