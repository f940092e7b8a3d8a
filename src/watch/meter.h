// A watch's sensors: the energy of the rails in scope, added up as it is read, and a few gauges.
#pragma once

#include "sources/source.h"
#include "watch/tick.h"

struct meter;

// Starts the sampler, whose readings fall on multiples of the interval after `origin_ns`. `rails`
// names a channel for each rail to add up.
struct meter *meter_start(const struct discovery *discovery, const struct strings *rails,
                          int64_t origin_ns, struct error *error);
// Reads now, for the first and the last tick.
void meter_read_and_wait(struct meter *meter);
// Sets the tick's energy and CPU time since the last call, and its gauges.
void meter_take(struct meter *meter, struct tick *tick);
// Adds the rails and the limits, as of the last meter_take.
void meter_describe(struct meter *meter, struct live_snapshot *snapshot);
// The latest value of a counter of CPU time, or NaN. For any thread.
double meter_cpu_s(struct meter *meter, bool is_of_machine);
// Whether the process that was followed has ended.
bool meter_has_lost_process(struct meter *meter);
void meter_stop(struct meter *meter);
