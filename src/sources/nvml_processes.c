#include "sources/nvml_processes.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/units.h"
#include "os/process.h"
#include "subject/subject.h"

enum { MOST_PROCESSES = 256 };

// The columns of each GPU, which follow the one for the memory on all of them.
enum { ALL_PROCESSES, OUR_PROCESSES, OUR_LOAD, COLUMNS };

struct reader {
    struct nvml_session *session;
    struct subject *subject;
};

static bool is_ours(const struct reader *reader, unsigned pid) {
    return subject_contains(reader->subject, (int)pid);
}

// A process that both computes and draws is in both lists, with the same memory. The memory stays
// unknown without a match: in a container the driver reports the host's process ids.
static void read_processes(const struct reader *reader, nvml_device device, double *columns,
                           double *our_bytes) {
    const struct nvml *api = &reader->session->api;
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
        if (is_repeated || !is_ours(reader, processes[i].pid))
            continue;
        columns[OUR_PROCESSES]++;
        if (processes[i].used_bytes != ~0ULL)
            *our_bytes = fmax(0, *our_bytes) + (double)processes[i].used_bytes;
    }
}

// The highest load of one of our processes in the last second. The driver lists only active ones.
static double read_our_load_pct(const struct reader *reader, nvml_device device) {
    const struct nvml *api = &reader->session->api;
    struct nvml_process_load loads[MOST_PROCESSES] = {0};
    unsigned count = MOST_PROCESSES;
    uv_timeval64_t now;
    if (!api->process_loads || uv_gettimeofday(&now) != 0)
        return NAN;
    int64_t since_us = (now.tv_sec - 1) * 1000000 + now.tv_usec;
    int status = api->process_loads(device, loads, &count, (unsigned long long)since_us);
    if (status != NVML_OK)
        return status == NVML_NOT_FOUND ? 0 : NAN;

    double load_pct = 0;
    for (unsigned i = 0; i < count && i < MOST_PROCESSES; i++)
        if (loads[i].gpu_pct <= 100 && is_ours(reader, loads[i].pid))
            load_pct = fmax(load_pct, loads[i].gpu_pct);
    return load_pct;
}

static bool read_gpus(void *state, double *values) {
    const struct reader *reader = state;
    for (size_t gpu = 0; gpu < reader->session->count; gpu++) {
        nvml_device device = nvml_session_device(reader->session, gpu);
        double *columns = &values[1 + gpu * COLUMNS];
        if (!device)
            continue;
        read_processes(reader, device, columns, &values[0]);
        if (columns[OUR_PROCESSES] > 0)
            columns[OUR_LOAD] = read_our_load_pct(reader, device);
    }
    return true;
}

static void take_snapshot(void *state, const char *moment, struct snapshots *snapshots) {
    const struct reader *reader = state;
    for (size_t gpu = 0; gpu < reader->session->count; gpu++)
        if (nvml_session_is_asleep(reader->session, gpu))
            return;
    struct strings arguments = {0}, environment = {0};
    struct text output = {0};
    strings_add_split(&arguments, "nvidia-smi -q", " ");
    os_environment(&environment);
    if (os_capture(&arguments, &environment, 15 * SECOND, &output) >= 0)
        ARRAY_PUSH(snapshots,
                   (struct snapshot){string_format("nvidia-smi-%s.txt", moment), output});
    else
        free(output.data);
    strings_free(&arguments);
    strings_free(&environment);
}

static void close_reader(void *state) {
    nvml_session_release(((struct reader *)state)->session);
    free(state);
}

void nvml_add_processes(struct discovery *discovery, struct nvml_session *session) {
    struct reader *reader = alloc_zeroed(1, sizeof *reader);
    *reader = (struct reader){session, discovery->options.subject};
    session->users++;
    struct probe *probe = discovery_add_probe(discovery, "gpu-memory");
    probe->shortest_period_ns = 100 * MS;
    probe->rest_factor = 100;
    probe->state = reader;
    probe->read = read_gpus;
    probe->snapshot = take_snapshot;
    probe->close = close_reader;

    discovery_add_channel(discovery, probe, "process", "gpu_memory_bytes", "NVML");
    for (size_t gpu = 0; gpu < session->count; gpu++) {
        char name[32], processes[48], load[48];
        snprintf(name, sizeof name, "gpu%zu", gpu);
        snprintf(processes, sizeof processes, "%s_processes", name);
        snprintf(load, sizeof load, "%s_share_pct", name);
        discovery_add_channel(discovery, probe, name, "processes", "NVML");
        discovery_add_channel(discovery, probe, "process", processes, "NVML");
        discovery_add_channel(discovery, probe, "process", load, "NVML");
    }
}
