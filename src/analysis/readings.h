// What the channels other than energy say about some windows. NaN when they say nothing.
#pragma once

#include "analysis/summary.h"

struct channel_figures {
    const char *name;
    double min, median, max;
    size_t readings;
};

struct channel_ranges {
    ARRAY_OF(struct channel_figures);
};

double windows_length_s(const struct windows *windows);

// Of a process counter, which is 0 at the command's start and final at its exit.
double readings_gain(const struct summary *summary, const char *channel,
                     const struct windows *windows);
// Of any other counter. Falls, as at a reset, are left out.
double readings_rise(const struct series *series, const struct windows *windows);
double readings_peak(const struct summary *summary, const char *channel,
                     const struct windows *windows);
// Just before the command started.
double readings_at_start(const struct summary *summary, const char *channel);
double readings_at_end(const struct summary *summary, const char *channel,
                       const struct windows *windows);
// Of the processors if their sensors are known, else of any sensor.
double readings_peak_temperature_c(const struct summary *summary, const struct windows *windows);
// The minimum, median and maximum of one channel.
struct channel_figures readings_range(const struct series *series, const struct windows *windows);
// Adds the minimum, median and maximum of every channel but the counters.
void readings_describe(const struct summary *summary, const struct windows *windows,
                       struct channel_ranges *ranges);
