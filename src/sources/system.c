// CPU load and memory of the whole machine.
#include <math.h>

#include "base/units.h"
#include "os/file.h"
#include "os/system.h"
#include "sources/source.h"

enum { CPU, LOAD, AVAILABLE, CACHED, SWAP, COLUMNS };

struct reader {
    struct os_system_load mark; // where the current load interval began
    double shortest_interval_s, load_pct;
};

static void update_load(struct reader *reader, const struct os_system_load *now) {
    double busy_s = now->cpu_busy_s - reader->mark.cpu_busy_s;
    double all_s = busy_s + now->cpu_idle_s - reader->mark.cpu_idle_s;
    if (all_s >= 0 && all_s < reader->shortest_interval_s)
        return;

    reader->load_pct = all_s > 0 ? round(1000 * busy_s / all_s) / 10 : NAN;
    reader->mark = *now;
}

static bool read_system(struct probe *probe, double *values) {
    struct reader *reader = probe->state;
    struct os_system_load load = {NAN, NAN, NAN, NAN, NAN};
    os_system_read(&load);
    update_load(reader, &load);

    values[CPU] = load.cpu_busy_s;
    values[LOAD] = reader->load_pct;
    values[AVAILABLE] = load.available_bytes;
    values[CACHED] = load.cached_bytes;
    values[SWAP] = load.swap_used_bytes;
    return true;
}

static void discover(struct discovery *discovery) {
    static const char *const quantities[COLUMNS] = {"cpu_s", "load_pct", "available_bytes",
                                                    "cached_bytes", "swap_used_bytes"};

    int status = os_system_open();
    if (status < 0) {
        discovery_add_absence(discovery, COMPONENT_NONE, "system load and memory",
                              os_error_text(status), "mount /proc: sudo mount -t proc proc /proc");
        return;
    }

    // CPU time moves in 10 ms ticks, so the load over a shorter time would be only 0 or 100%.
    struct reader *reader = alloc_bytes(sizeof *reader);
    *reader = (struct reader){{.cpu_busy_s = NAN}, 0.05 * os_cpu_count(), NAN};
    // The period can be long, because the figures of a phase come from its edges.
    struct probe *probe = discovery_add_probe(
        discovery, (struct probe){"system", .shortest_period_ns = 500 * MS, .reads_at_edges = true,
                                  .rest_factor = 100, .state = reader, .read = read_system});

    for (size_t i = 0; i < COLUMNS; i++)
        probe_add_channel(probe, "system", quantities[i], COMPONENT_NONE, "the kernel");
    probe->channels.items[CPU].kind = CHANNEL_COUNTER;
}

const struct source source_system = {"system", SOURCE_DEVICE, discover};
