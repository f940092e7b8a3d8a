#include "session/snapshot.h"

#include <uv.h>

#include "base/units.h"
#include "os/clock.h"
#include "recorder/sampler.h"

static const int64_t LONGEST_WAIT_NS = 5 * SECOND;

// Each thread adds to its own table.
static void store_row(void *context, size_t probe_index, int64_t t_ns, const double *values) {
    struct recording *recording = context;
    table_add_row(&recording->tables.items[probe_index], t_ns, values);
}

// Returns the time of the latest row.
static int64_t await_row(struct sampler *sampler, const struct probe *probe, int64_t after_ns,
                         int64_t deadline_ns) {
    int64_t t_ns;
    while ((t_ns = sampler_latest(sampler, probe->channels.items).t_ns) <= after_ns &&
           os_now_ns() < deadline_ns)
        uv_sleep(10);
    return t_ns;
}

bool sensors_snapshot(const struct discovery *discovery, int64_t look_ns,
                      struct recording *recording, struct error *error) {
    const struct sampler_plan plan = {discovery, os_now_ns(), 50 * MS, store_row, recording};
    for (size_t i = 0; i < discovery->probes.count; i++) {
        const struct probe *probe = discovery->probes.items[i];
        recording_add_table(recording, probe->name, sampler_period_ns(probe, plan.interval_ns),
                            &probe->channels);
    }
    struct sampler *sampler = sampler_start(&plan, error);
    if (!sampler)
        return false;
    uv_sleep((unsigned)(look_ns / MS));
    for (size_t i = 0; i < discovery->probes.count; i++) {
        const struct probe *probe = discovery->probes.items[i];
        if (!probe->is_stream)
            continue;
        int64_t first_ns = await_row(sampler, probe, 0, plan.origin_ns + LONGEST_WAIT_NS);
        if (probe->channels.items->kind == CHANNEL_MEAN) // its first row only marks a start
            await_row(sampler, probe, first_ns, plan.origin_ns + LONGEST_WAIT_NS);
    }
    sampler_stop(sampler);
    return true;
}
