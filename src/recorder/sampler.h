// Reads the probes on time, and so that a slow or stuck sensor delays no other.
#pragma once

#include "sources/source.h"

struct sampler;

struct sampler_plan {
    const struct discovery *discovery;
    int64_t origin_ns; // t = 0 on os_now_ns's clock; every other time here counts from it
    int64_t interval_ns;
    // Called on the sampler's threads: for several probes at once, but never twice at once for one.
    void (*store)(void *context, size_t probe_index, int64_t t_ns, const double *values);
    void *context;
};

struct latest_reading {
    int64_t t_ns;             // 0 before the first reading
    double value;             // NaN before the first reading and after a failed one
    int64_t changed_after_ns; // when the reading before the last change was taken
    double changes;           // of the value, since the first reading
};

int64_t sampler_period_ns(const struct probe *probe, int64_t interval_ns);

struct sampler *sampler_start(const struct sampler_plan *plan, struct error *error);
// Has the probes that read at phase edges read now. From any thread; it does not wait.
void sampler_edge(struct sampler *sampler);
// Has those probes read, rested or not, and waits for them while they seem to be alive.
void sampler_read_and_wait(struct sampler *sampler);
// `channel` may be NULL.
struct latest_reading sampler_latest(struct sampler *sampler, const struct channel *channel);
// Of the hottest processor if their sensors are known, else of any sensor; NaN without one.
double sampler_temperature_c(struct sampler *sampler);
// Stops and frees it, and returns how many ticks were late. Marks the probes that are stuck.
uint64_t sampler_stop(struct sampler *sampler);
