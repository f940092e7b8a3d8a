// CPU load and memory of the whole machine.
#include <math.h>
#include <stdlib.h>

#include "base/units.h"
#include "os/file.h"
#include "os/system.h"
#include "sources/source.h"

enum { CPU, LOAD, AVAILABLE, CACHED, SWAP, COLUMNS };

struct system_probe {
    struct os_system *system;
    struct os_system_load mark; // where the current load interval began
    double shortest_interval_s, load_pct;
};

static void update_load(struct system_probe *probe, const struct os_system_load *now) {
    double busy_s = now->cpu_busy_s - probe->mark.cpu_busy_s;
    double all_s = busy_s + now->cpu_idle_s - probe->mark.cpu_idle_s;
    if (all_s >= 0 && all_s < probe->shortest_interval_s)
        return;
    probe->load_pct = all_s > 0 ? round(1000 * busy_s / all_s) / 10 : NAN;
    probe->mark = *now;
}

static bool read_system(void *state, double *values) {
    struct system_probe *probe = state;
    struct os_system_load load;
    os_system_read(probe->system, &load);
    update_load(probe, &load);
    values[CPU] = load.cpu_busy_s;
    values[LOAD] = probe->load_pct;
    values[AVAILABLE] = load.available_bytes;
    values[CACHED] = load.cached_bytes;
    values[SWAP] = load.swap_used_bytes;
    return true;
}

static void close_system(void *state) {
    struct system_probe *probe = state;
    os_system_close(probe->system);
    free(probe);
}

static void discover(struct discovery *discovery) {
    static const char *const quantities[COLUMNS] = {"cpu_s", "load_pct", "available_bytes",
                                                    "cached_bytes", "swap_used_bytes"};
    int status;
    struct os_system *system = os_system_open(&status);
    if (!system) {
        discovery_add_absence(discovery, COMPONENT_NONE, "system load and memory",
                              os_error_text(status), "mount /proc: sudo mount -t proc proc /proc");
        return;
    }
    struct system_probe *state = alloc_zeroed(1, sizeof *state);
    // CPU time moves in 10 ms ticks, so the load over a shorter time would be only 0 or 100%.
    *state = (struct system_probe){system, {.cpu_busy_s = NAN}, 0.05 * os_cpu_count(), NAN};
    struct probe *probe = discovery_add_probe(discovery, "system");
    probe->shortest_period_ns = 500 * MS; // the figures of a phase come from its edges
    probe->reads_at_edges = true;
    probe->rest_factor = 100;
    probe->state = state;
    probe->read = read_system;
    probe->close = close_system;
    for (size_t i = 0; i < COLUMNS; i++)
        discovery_add_channel(discovery, probe, "system", quantities[i], "the kernel");
    probe->channels.items[CPU].kind = CHANNEL_COUNTER;
}

const struct source source_system = {"system", SOURCE_DEVICE, discover};
