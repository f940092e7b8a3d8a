// Adds up one rail's energy while it is read. A watch cannot keep its readings, so what
// analysis/energy decides afterwards is decided here at once, by simpler rules.
#pragma once

#include "recording/channel.h"

struct rail_sum {
    const struct channel *channel;
    int64_t patience_ns; // after so long without a sign of life, the sensor is taken for dead
    int64_t shortest_ns; // of a time that gives a counter's power
    double limit_w;      // of the device, or 0

    double previous; // a counter's last reading, or NaN
    bool has_moved;  // ever. A counter that has not may be dead
    int64_t previous_ns, alive_ns, until_ns;
    double power_w;  // NaN until it is known
    double energy_j; // not yet taken
    bool has_hole;   // in that
};

struct rail_sum rail_sum_start(const struct channel *channel, int64_t period_ns);
// A value of NaN is a failed reading.
void rail_sum_add(struct rail_sum *sum, int64_t t_ns, double value, bool is_asleep);
// The joules since the last call, or NaN if some are unknown.
double rail_sum_take(struct rail_sum *sum, int64_t t_ns);
